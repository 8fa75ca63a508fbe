"""Matrix products. They are computed in float32, as in the cube unit, and so run in BLAS.

A weight that is stored more narrowly is widened a block of columns at a time. The block then stays
in the CPU's cache until it is multiplied, and the whole weight is never copied.
"""

from collections.abc import Callable

import numpy as np

from ..address_space import Array
from ..conversion import converted

BLOCK_ELEMENTS = 1 << 17
"""The size of a block of a weight, if the other operand has few rows."""

_BYTES = np.arange(256, dtype=np.uint8).view(np.int8)
_INT4_PAIRS = np.stack((_BYTES << 4 >> 4, _BYTES >> 4), axis=-1).astype(np.float32)
"""The two 4-bit integers in each byte. The first is in the low bits."""


def matmul(x: Array, y: Array, *rest: Array, transpose_x: bool, transpose_y: bool) -> None:
    *bias, out = rest
    x, y = x.swapaxes(-1, -2) if transpose_x else x, y.swapaxes(-1, -2) if transpose_y else y
    _multiply(x, y, out)
    if bias and bias[0] is not None:
        out += bias[0].reshape(out.shape[-1:])


def addmm(addend: Array, x: Array, y: Array, out: Array, beta: float, alpha: float) -> None:
    """With a beta of 0 the addend is not read, so that a NaN in it stays out."""
    _multiply(x, y, out)
    out *= alpha
    if beta:
        out += beta * addend


def dequantised_matmul(
    x: Array,
    weight: Array,
    scale: Array,
    offset: Array | None,
    bias: Array | None,
    out: Array,
    group_size: int,
) -> None:
    """Multiplies by `(weight + offset) * scale`. A weight of uint8 holds pairs of int4."""
    rows, columns = x.shape[-1], out.shape[-1]
    groups = -(-rows // group_size)

    def dequantised(span: slice) -> Array:
        block = _integers(weight, rows, span)
        for ufunc, factors in ((np.add, offset), (np.multiply, scale)):
            if factors is not None:
                by_column = np.broadcast_to(factors.reshape(groups, -1), (groups, columns))
                _apply_by_group(ufunc, block, by_column[:, span], group_size)
        return block

    _multiply_by_blocks(x, dequantised, out)
    if bias is not None:
        out += bias.reshape(columns)


def _multiply(x: Array, y: Array, out: Array) -> None:
    if x.ndim > y.ndim == 2 and x.flags.c_contiguous and out.flags.c_contiguous and x.size:
        # One large product is faster than a stack of them.
        x, out = x.reshape(-1, x.shape[-1]), out.reshape(-1, out.shape[-1])
    if y.dtype == x.dtype:
        np.matmul(_for_blas(x), _for_blas(y), out)
    elif y.ndim == 1:
        np.matmul(_for_blas(x), converted(y, "float32"), out)
    else:
        _multiply_by_blocks(x, lambda span: converted(y[..., span], "float32"), out)


def _multiply_by_blocks(x: Array, block_at: Callable[[slice], Array], out: Array) -> None:
    """BLAS repacks `x` for each block, so a larger `x` gets larger blocks."""
    x = _for_blas(x)
    width = max(BLOCK_ELEMENTS, 16 * x.size) // max(x.shape[-1], 1)
    width = max(width - width % 64, 64)
    for start in range(0, out.shape[-1], width):
        span = slice(start, start + width)
        np.matmul(x, _for_blas(block_at(span)), out[..., span])


def _integers(weight: Array, rows: int, span: slice) -> Array:
    """Some columns of a quantised weight, as float32. The span starts at an even column."""
    if weight.dtype == np.int8:
        return converted(weight[..., span], "float32")
    if weight.shape[-2] == rows:
        return _unpacked(weight[..., span.start // 2 : span.stop // 2])
    return _unpacked(weight[..., span].swapaxes(-1, -2)).swapaxes(-1, -2)


def _unpacked(pairs: Array) -> Array:
    return _INT4_PAIRS.take(pairs, axis=0).reshape(*pairs.shape[:-1], -1)


def _apply_by_group(ufunc: np.ufunc, block: Array, factors: Array, group_size: int) -> None:
    """Combines each group of rows with its row of `factors`, in place. The last may be short."""
    *batch, rows, columns = block.shape
    whole = rows // group_size
    head, tail = block[..., : whole * group_size, :], block[..., whole * group_size :, :]
    head = head.reshape(*batch, whole, group_size, columns)
    ufunc(head, factors[:whole, None], head)
    ufunc(tail, factors[-1], tail)


def _for_blas(x: Array) -> Array:
    """BLAS needs rows or columns to be dense, and NumPy's own loop is a hundred times slower."""
    return x if x.ndim < 2 or x.itemsize in x.strides[-2:] else np.ascontiguousarray(x)


FUNCTIONS: dict[str, Callable[..., object]] = {
    each.__name__: each for each in (matmul, addmm, dequantised_matmul)
}
