"""Arithmetic, comparisons and activations. Each writes its output last, and all at once."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..address_space import Array

# A minimax fit of atanh(erf(x)) / x in x², up to x = 4. Its error is below that of float32.
_ERF = (1.4189854e-7, -5.6691033e-6, 8.764026e-5, -6.197904e-4, -1.918262e-4, 0.10276905, 1.1283793)
_ERF_IS_ONE = 5
"""Far enough out that the tanh is exactly 1, which GELU of a large negative number needs."""


def as_number(scalar: float | Sequence[float]) -> Array:
    """A launch's scalar. A complex one comes as its two parts."""
    return np.asarray(complex(*scalar) if isinstance(scalar, list | tuple) else scalar)


def add(x: Array, y: Array, out: Array, alpha: float = 1) -> None:
    np.add(x, y if alpha == 1 else y * as_number(alpha).astype(y.dtype), out)


def subtract(x: Array, y: Array, out: Array, alpha: float = 1) -> None:
    np.subtract(x, y if alpha == 1 else y * as_number(alpha).astype(y.dtype), out)


def power(x: Array, y: Array, out: Array) -> None:
    if x.dtype.kind == "b":
        np.logical_or(x, ~y, out)
    elif x.dtype.kind == "i":
        # NumPy refuses a negative exponent. The result is a fraction, and so 0, unless x is ±1.
        out[...] = np.where(y < 0, (abs(x) == 1) * x ** (y & 1), x ** np.maximum(y, 0))
    elif not y.ndim and y == 3:
        # GELU cubes, and NumPy's power is a hundred times slower.
        np.multiply(x * x, x, out)
    elif x.dtype.kind == "f" and np.any(y == 0.5):
        # NumPy may take a square root, which differs from a power at minus infinity.
        np.power(np.where(np.isneginf(x) & (y == 0.5), -x, x), y, out)
    else:
        np.power(x, y, out)


def sign(x: Array, out: Array) -> None:
    np.copyto(out, x) if x.dtype.kind == "b" else np.sign(x, out)


def floor(x: Array, out: Array) -> None:
    np.floor(x, out) if x.dtype.kind == "f" else np.copyto(out, x)


def where(condition: Array, x: Array, y: Array, out: Array) -> None:
    out[...] = np.where(condition, x, y)


def exp(x: Array, out: Array, base: float | None, scale: float, shift: float) -> None:
    x = x if (scale, shift) == (1, 0) else x * scale + shift
    np.exp(x, out) if base is None else np.power(x.dtype.type(base), x, out)


def log(x: Array, out: Array, base: float | None, scale: float, shift: float) -> None:
    x = x if (scale, shift) == (1, 0) else x * scale + shift
    np.log(x, out) if base is None else np.divide(np.log(x), math.log(base), out)


def rsqrt(x: Array, out: Array) -> None:
    np.reciprocal(np.sqrt(x), out)


def erf(x: Array, out: Array) -> None:
    out[...] = _erf(x)


def relu(x: Array, out: Array) -> None:
    np.maximum(x, x.dtype.type(0), out=out)


def sigmoid(x: Array, out: Array) -> None:
    np.reciprocal(1 + np.exp(-x), out)


def swish(x: Array, out: Array, scale: float | None = None) -> None:
    np.divide(x, 1 + np.exp(-x if scale is None else x * -float(scale)), out)


def fast_gelu(x: Array, out: Array) -> None:
    swish(x, out, 1.702)


def gelu(x: Array, out: Array, is_exact: bool) -> None:
    if is_exact:
        gate = _erf(x * math.sqrt(0.5))
    else:
        gate = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))
    np.multiply(0.5 * x, 1 + gate, out)


def swiglu(x: Array, out: Array, axis: int) -> None:
    gate, value = np.split(x, 2, axis)
    np.multiply(gate / (1 + np.exp(-gate)), value, out)


def _erf(x: Array) -> Array:
    """NumPy has none. The C library's is exact, but slow enough to be kept for float64."""
    if x.dtype == np.float64:
        return np.fromiter(map(math.erf, x.ravel().data), x.dtype, x.size).reshape(x.shape)
    x = np.clip(x, -_ERF_IS_ONE, _ERF_IS_ONE)
    result: Array = np.tanh(x * np.polyval(np.array(_ERF, x.dtype), x * x))
    return result


_NUMPYS = """
    multiply divide equal not_equal less less_equal greater greater_equal
    logical_and logical_or logical_not negative absolute square sqrt reciprocal sin cos tanh ceil
"""
_OURS = (add, subtract, power, sign, floor, where, exp, log, rsqrt, erf)
_ACTIVATIONS = (relu, sigmoid, swish, fast_gelu, gelu, swiglu)


def _with_keyword(ufunc: np.ufunc) -> Callable[..., object]:
    return lambda x, y, out: ufunc(x, y, out=out)


FUNCTIONS: dict[str, Callable[..., object]] = {
    **{name: getattr(np, name) for name in _NUMPYS.split()},
    # These two alone take no positional output.
    **{each.__name__: _with_keyword(each) for each in (np.maximum, np.minimum)},
    **{each.__name__: each for each in (*_OURS, *_ACTIVATIONS)},
}
