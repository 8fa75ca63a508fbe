"""What each collective computes, in real processes, against NumPy."""

import struct
from functools import reduce

import ml_dtypes
import numpy as np
import pytest

import acl
from rig.hccl import FP32, MAX, MIN, PROD, SUM, TYPES, hccl, in_processes, numbers
from rig.pyacl import H2D, Tensor, launch, ok, zeros

SMALL, LARGE = 5, 1_200_003
"""So many floats take several pieces, of which the last is not whole."""


def data(rank, count):
    """Its magnitudes differ so much that a sum in another order has other bits."""
    rng = np.random.default_rng(rank)
    return (rng.standard_normal(count) * 10.0 ** rng.integers(-3, 4, count)).astype(np.float32)


def total(size, count):
    return reduce(np.add, (data(each, count) for each in range(size)))


def check(rank, tensor, expected):
    assert rank.read(tensor).tobytes() == expected.tobytes()
    ok(acl.rt.free(tensor.address))


def run(daemon, size, program):
    for tenant in in_processes(daemon, size, program):
        tenant.result()


@pytest.mark.parametrize(("size", "count"), [(1, SMALL), (4, SMALL), (2, LARGE), (3, LARGE)])
def test_even_collectives(daemon, size, count):
    def program(rank):
        me, root = rank.number, size - 1
        everyone = [data(each, count) for each in range(size)]
        own, share = Tensor(everyone[me]), slice(me * count, (me + 1) * count)
        whole = Tensor(data(me, size * count))

        rank.call("AllReduce", own, out := zeros(count), count, FP32, SUM)
        check(rank, out, total(size, count))
        assert rank.all_reduce(everyone[me]).tobytes() == total(size, count).tobytes()
        rank.call("Reduce", own, out := zeros(count), count, FP32, SUM, root)
        check(rank, out, total(size, count) if me == root else np.zeros(count, np.float32))
        rank.call("Broadcast", out := Tensor(everyone[me]), count, FP32, root)
        check(rank, out, everyone[root])
        rank.call("Scatter", whole if me == root else 0, out := zeros(count), count, FP32, root)
        check(rank, out, data(root, size * count)[share])
        rank.call("AllGather", own, out := zeros(size * count), count, FP32)
        check(rank, out, np.concatenate(everyone))
        rank.call("ReduceScatter", whole, out := zeros(count), count, FP32, SUM)
        check(rank, out, total(size, size * count)[share])
        rank.call("Barrier")
        rank.call("AlltoAll", whole, count, FP32, out := zeros(size * count), count, FP32)
        check(rank, out, np.concatenate([data(each, size * count)[share] for each in range(size)]))

    run(daemon, size, program)


def test_uneven_collectives(daemon):
    """One pair sends so much that the others must go through its pieces with nothing to move."""
    matrix = numbers([[1, 0, 2], [400_000, 3, 0], [0, 5, 7]])
    counts, starts, length = numbers([3, 0, 600_000]), numbers([600_002, 0, 1]), 600_005

    def program(rank):
        me, mine = rank.number, int(counts[rank.number])
        rank.call(
            "AllGatherV", Tensor(data(me, mine)), mine, out := zeros(length), counts, starts, FP32
        )
        check(rank, out, np.concatenate([[0], data(2, 600_000), [0], data(0, 3)], dtype="f"))
        source = Tensor(data(me, length))
        rank.call("ReduceScatterV", source, counts, starts, out := zeros(mine), mine, FP32, SUM)
        check(rank, out, total(3, length)[starts[me] :][:mine])

        sends, takes = matrix[me].copy(), matrix[:, me].copy()
        send_starts, take_starts = np.cumsum(sends) - sends, np.cumsum(takes) - takes
        rows = [data(each, length)[matrix[each, :me].sum() :][: takes[each]] for each in range(3)]
        out = zeros(takes.sum())
        rank.call("AlltoAllV", source, sends, send_starts, FP32, out, takes, take_starts, FP32)
        check(rank, out, np.concatenate(rows))
        rank.call("AlltoAllVC", source, matrix, FP32, out := zeros(takes.sum()), FP32)
        check(rank, out, np.concatenate(rows))

    run(daemon, 3, program)


def test_dtypes_and_reductions(daemon):
    functions = {SUM: np.add, PROD: np.multiply, MAX: np.maximum, MIN: np.minimum}
    values = np.array([[100, -3, 7], [100, 5, -2], [-1, 2, 3]])

    def program(rank):
        for name in ("int8", "int16", "int32", "int64", "float16", "float32", ml_dtypes.bfloat16):
            typed = values.astype(name)
            for op, function in functions.items():
                if op != PROD or name not in ("int16", ml_dtypes.bfloat16):
                    result = rank.all_reduce(typed[rank.number], op)
                    assert result.tobytes() == reduce(function, typed).tobytes(), (name, op)
        for dtype, code in TYPES.items():
            rank.call(
                "Broadcast", out := Tensor(abs(values[rank.number]).astype(dtype)), 3, code, 1
            )
            check(rank, out, abs(values[1]).astype(dtype))

    run(daemon, 3, program)


def test_a_ring_of_batches_and_of_groups(daemon):
    """Every rank sends first, which would be a deadlock if the calls went one after another."""

    def program(rank):
        me, own = rank.number, Tensor(data(rank.number, LARGE))
        after, before, out, back = (me + 1) % 3, (me - 1) % 3, zeros(LARGE), zeros(SMALL)
        items = [(0, own, LARGE, after), (1, out, LARGE, before)]
        items += [(0, own, SMALL, me), (1, back, SMALL, me)]
        packed = [struct.pack("iQQiI", kind, it.address, n, FP32, to) for kind, it, n, to in items]
        rank.call("BatchSendRecv", b"".join(packed), len(items))
        check(rank, out, data(before, LARGE))
        check(rank, back, data(me, LARGE)[:SMALL])

        ok(hccl("GroupStart"))
        rank.call("Send", own, LARGE, FP32, before)
        rank.call("AllReduce", own, back := zeros(SMALL), SMALL, FP32, SUM)
        rank.call("Recv", out := zeros(LARGE), LARGE, FP32, after)
        ok(hccl("GroupEnd"))
        check(rank, out, data(after, LARGE))
        check(rank, back, total(3, LARGE)[:SMALL])

    run(daemon, 3, program)


def test_a_batch_goes_on_with_whichever_peer_is_ready(daemon):
    """What rank 0 receives comes back to it only once all of it has been sent."""

    def program(rank):
        me, out = rank.number, zeros(LARGE)
        if me == 0:
            ok(hccl("GroupStart"))
        rank.call("Recv", out, LARGE, FP32, (me - 1) % 3)
        rank.call("Send", out if me else Tensor(data(0, LARGE)), LARGE, FP32, (me + 1) % 3)
        if me == 0:
            ok(hccl("GroupEnd"))
        check(rank, out, data(0, LARGE))

    run(daemon, 3, program)


def test_a_captured_collective_runs_in_each_replay(daemon):
    def program(rank):
        x, y = zeros(4), zeros(4)
        ok(acl.mdl_ri.capture_begin(rank.stream, 0))
        ok(launch("Add", [x, x], [y], rank.stream))
        rank.call("AllReduce", y, y, 4, FP32, SUM)
        ok(launch("Add", [y, x], [y], rank.stream))
        model = ok(acl.mdl_ri.capture_end(rank.stream))
        assert not rank.read(y).any()
        for step in range(1, 4):
            own = np.full(4, step * (rank.number + 1), np.float32)
            ok(acl.rt.memcpy(x.address, 16, own.ctypes.data, 16, H2D))
            ok(acl.mdl_ri.execute_async(model, rank.stream))
            assert (rank.read(y) == 2 * (step + 2 * step) + own).all()

    run(daemon, 2, program)
