"""A random graph gives the same bits however it is run."""

import os

import ml_dtypes
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import npumux
from npumux import Operator

SIDE = 96
OPERATORS = [
    *((Operator(name), 1) for name in ("Neg", "Tanh", "Gelu", "GeluV2", "Swish", "SoftmaxV2")),
    *((Operator(name), 2) for name in ("Add", "Sub", "Mul", "Maximum", "MatMul", "Linear")),
    (Operator("Transpose", perm=[1, 0]), 1),
    (Operator("Muls", value=0.1), 1),
    (Operator("RmsNorm"), 2),
    (Operator("RotaryPositionEmbedding"), 3),
]
NAMES = ["a", "b", "t", "u", "v", "w"]
NODES = st.lists(
    st.tuples(
        st.sampled_from(OPERATORS),
        st.lists(st.integers(0, 5), min_size=3, max_size=3),
        st.sampled_from(NAMES[2:]),
    ),
    min_size=1,
    max_size=24,
)


def wired(nodes):
    written = NAMES[:2]
    for (operator, count), picks, output in nodes:
        yield operator, [written[pick % len(written)] for pick in picks[:count]], output
        written = [*dict.fromkeys([*written, output])]


def eagerly(nodes, inputs):
    values = dict(zip(NAMES, inputs, strict=False))
    for operator, reads, output in nodes:
        values[output] = operator(*(values[name] for name in reads))
    return values[output]


def as_graph(nodes):
    builder = npumux.GraphBuilder("random", NAMES[:2], [nodes[-1][2]])
    for operator, reads, output in nodes:
        builder.add(operator, reads, [output])
    return builder.build()


def in_a_scope(nodes, inputs):
    with npumux.super_kernel():
        return eagerly(nodes, inputs)


def urgent(pipe):
    """Comes and goes, more often than most commands end, while it is told to."""
    npumux.current_stream()
    while pipe.recv():
        pipe.send(None)
        while not pipe.poll():
            npumux.run("Delay", [], microseconds=50)
            npumux.synchronize()
        pipe.recv()
        pipe.send(None)


def test_every_way_gives_the_same_bits(daemon):
    rival = daemon.tenant(urgent, priority=9)

    def toggle_rival():
        rival.send(True)
        rival.recv()

    @settings(max_examples=40)
    @given(NODES, st.sampled_from(["float32", "float16", ml_dtypes.bfloat16]))
    def check(nodes, dtype):
        nodes, random = [*wired(nodes)], np.random.default_rng(0)
        inputs = [npumux.tensor(random.normal(0, 0.3, (SIDE, SIDE)), dtype) for _ in range(2)]
        graph = as_graph(nodes)

        def results():
            ways = (
                eagerly(nodes, inputs),
                graph(*inputs),
                graph.fuse()(*inputs),
                in_a_scope(nodes, inputs),
            )
            return {each.numpy().tobytes() for each in ways}

        alone = results()
        toggle_rival()
        preempted = results()
        toggle_rival()
        assert len(alone | preempted) == 1

    def program(_):
        check()
        return daemon.tenants()[os.getpid()].preemptions

    assert daemon.tenant(program).result(within=100) >= 40
