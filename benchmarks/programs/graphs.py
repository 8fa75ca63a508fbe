"""The tenants of the fusion measures, and the decoder's baseline."""

from collections.abc import Callable
from functools import partial
from itertools import count, repeat
from typing import Any

import numpy as np
from examples import decoder

import npumux
from npumuxd.engine.operators import FUNCTIONS

from .serving import median_seconds, serve

OPERATORS = 100
NEW_SIZES = count(2)
ADD = npumux.Operator("Add")


def _additions() -> npumux.Graph:
    builder = npumux.GraphBuilder("additions", ["x", "one"], ["y"]).add(ADD, ["x", "one"], ["y"])
    for _ in range(OPERATORS - 1):
        builder.add(ADD, ["y", "one"], ["y"])
    return builder.build().fuse()


def tiny(is_fused: bool, runs_a_sync: int) -> float:
    x, y, one = npumux.zeros(8), npumux.zeros(8), npumux.tensor(np.ones(8, np.float32))
    fused, stream = _additions(), npumux.current_stream()

    def run() -> None:
        for _ in range(runs_a_sync):
            if is_fused:
                fused.run([x, one], [y])
            else:
                ADD.run([x, one], [y])
                for _ in range(OPERATORS - 1):
                    ADD.run([y, one], [y])
        stream.synchronize()

    seconds = median_seconds(run, 100 // runs_a_sync) / runs_a_sync
    np.testing.assert_array_equal(y.numpy(), OPERATORS)
    return seconds


def compiling(has_new_shapes: bool, has_new_graph: bool) -> float:
    """The decoder block. A batch size that no other trial uses makes each compilation real."""
    specs = [npumux.Spec(each.shape, "float32") for each in decoder.sample_inputs().values()]
    block, batches = decoder.decoder_block(), NEW_SIZES if has_new_shapes else repeat(1)

    def compile_block() -> None:
        x = npumux.Spec((next(batches), *specs[0].shape[1:]), "float32")
        (block.fuse() if has_new_graph else block).compile(x, *specs[1:])

    return median_seconds(compile_block, 15)


def block_on_device() -> float:
    inputs = [*map(npumux.tensor, decoder.sample_inputs().values())]
    block, stream = decoder.decoder_block().fuse(), npumux.current_stream()
    outputs = block.run(inputs)

    def run() -> None:
        block.run(inputs, outputs)
        stream.synchronize()

    return median_seconds(run, 15)


def block_in_numpy() -> float:
    """The very functions that an engine calls, on arrays that are allocated beforehand."""
    inputs = decoder.sample_inputs()
    x, cos, sin, norm1, norm2, wq, wk, wv, wo, w_gate_up, w_down = inputs.values()
    calls: list[Callable[[], object]] = []

    def call(name: str, shape: tuple[int, ...], *arguments: Any, **attributes: Any) -> Any:
        out = np.empty(shape, np.float32)
        rstd = [np.empty((*shape[:-1], 1), np.float32)] if name == "rms_norm" else []
        calls.append(partial(FUNCTIONS[name], *arguments, out, *rstd, **attributes))
        return out

    def linear(x: Any, weight: Any) -> Any:
        return call(
            "matmul", (*x.shape[:-1], len(weight)), x, weight, transpose_x=False, transpose_y=True
        )

    norm = partial(call, "rms_norm", x.shape, axes=(2,), epsilon=decoder.EPSILON)
    normed = norm(x, norm1)
    q, k, v = (linear(normed, w).reshape(*x.shape[:2], -1, decoder.HEAD) for w in (wq, wk, wv))
    q, k = (
        call("rotary", each.shape, each, cos, sin, distance=decoder.HEAD // 2) for each in (q, k)
    )
    attend = partial(call, "attention", heads=decoder.HEADS, key_heads=decoder.KEY_HEADS)
    heads = attend(
        q.shape, q, k, v, None, scale=decoder.HEAD**-0.5, layout="BSND", before=None, after=0
    )
    h = call("add", x.shape, x, linear(heads.reshape(x.shape), wo))
    gated = call("swiglu", (*x.shape[:2], decoder.INNER), linear(norm(h, norm2), w_gate_up), axis=2)
    y = call("add", x.shape, h, linear(gated, w_down))

    seconds = median_seconds(lambda: [each() for each in calls], 15)
    np.testing.assert_array_equal(y, decoder.decoder_block()(*inputs.values()).numpy())
    return seconds


if __name__ == "__main__":
    serve(tiny, compiling, block_on_device, block_in_numpy)
