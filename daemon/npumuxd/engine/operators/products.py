"""Matrix products. Half precision arrives as float32, as in the cube unit, and so runs in BLAS."""

from collections.abc import Callable

import numpy as np

from ..address_space import Array


def matmul(x: Array, y: Array, *rest: Array, transpose_x: bool, transpose_y: bool) -> None:
    *bias, out = rest
    x, y = x.swapaxes(-1, -2) if transpose_x else x, y.swapaxes(-1, -2) if transpose_y else y
    if x.ndim > y.ndim == 2 and x.flags.c_contiguous and out.flags.c_contiguous and x.size:
        # One large product is faster than a stack of them.
        x, out = x.reshape(-1, x.shape[-1]), out.reshape(-1, out.shape[-1])
    np.matmul(_for_blas(x), _for_blas(y), out)
    if bias and bias[0] is not None:
        out += bias[0].reshape(out.shape[-1:])


def addmm(addend: Array, x: Array, y: Array, out: Array, beta: float, alpha: float) -> None:
    """With a beta of 0 the addend is not read, so that a NaN in it stays out."""
    np.multiply(_for_blas(x) @ _for_blas(y), alpha, out)
    if beta:
        out += beta * addend


def _for_blas(x: Array) -> Array:
    """BLAS needs rows or columns to be dense, and NumPy's own loop is a hundred times slower."""
    return x if x.ndim < 2 or x.itemsize in x.strides[-2:] else np.ascontiguousarray(x)


FUNCTIONS: dict[str, Callable[..., object]] = {"matmul": matmul, "addmm": addmm}
