"""The functions that move elements and compute nothing."""

from collections.abc import Callable
from math import prod

import numpy as np

from ..address_space import Array


def cast(x: Array, out: Array) -> None:
    """NaN becomes 0 in an integer dtype, as on the chip. A real dtype takes the real part."""
    x = x.real if out.dtype.kind not in "bc" and x.dtype.kind == "c" else x
    is_to_integer = out.dtype.kind in "iu" and x.dtype.kind not in "biu"
    out[...] = np.where(np.isnan(x), x.dtype.type(0), x) if is_to_integer else x


def assign(_: Array, source: Array, out: Array) -> None:
    cast(source, out)


def spread(value: Array, out: Array) -> None:
    out[...] = value.reshape(())


def transpose(x: Array, out: Array, order: tuple[int, ...]) -> None:
    out[...] = x.transpose(order)


def concat(*operands: Array, axis: int) -> None:
    *parts, out = operands
    np.concatenate([part for part in parts if part.size], axis, out=out)


def split(x: Array, *outs: Array, axis: int) -> None:
    ends = np.cumsum([out.shape[axis] for out in outs])
    for out, part in zip(outs, np.split(x, ends[:-1], axis), strict=True):
        out[...] = part


def box(x: Array, out: Array, starts: tuple[int, ...], steps: tuple[int, ...]) -> None:
    bounds = zip(starts, out.shape, steps, strict=True)
    out[...] = x[tuple(slice(start, start + size * step, step) for start, size, step in bounds)]


def take(x: Array, indices: Array, out: Array, axis: int, batch_dims: int, wraps: bool) -> None:
    x = np.atleast_1d(x)
    _check_indices(indices, x.shape[axis], wraps)
    if not batch_dims:
        out[...] = x.take(indices, axis).reshape(out.shape)
        return
    batches = prod(x.shape[:batch_dims])
    rows = x.reshape(batches, prod(x.shape[batch_dims:axis]), x.shape[axis], -1)
    out[...] = np.take_along_axis(rows, indices.reshape(batches, 1, -1, 1), 2).reshape(out.shape)


def gather(x: Array, index: Array, out: Array, axis: int) -> None:
    x, index = np.atleast_1d(x, index)
    _check_indices(index, x.shape[axis], wraps=True)
    reach = tuple(slice(None if each == axis else size) for each, size in enumerate(index.shape))
    out[...] = np.take_along_axis(x[reach], index, axis).reshape(out.shape)


def tile_weight(*_: Array) -> None:
    """npumux keeps a `FRACTAL_NZ` weight in row-major order, so no element moves."""


def _check_indices(indices: Array, size: int, wraps: bool) -> None:
    for index in (indices.min(), indices.max()):
        if not (-size if wraps else 0) <= index < size:
            raise IndexError(f"index {index} is outside an axis of size {size}")


FUNCTIONS: dict[str, Callable[..., object]] = {
    "narrow": box,
    **{
        each.__name__: each
        for each in (cast, assign, spread, transpose, concat, split, box, take, gather, tile_weight)
    },
}
