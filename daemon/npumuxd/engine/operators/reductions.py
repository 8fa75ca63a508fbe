"""Reductions, and the norms that are built on them."""

from collections.abc import Callable
from functools import partial
from math import prod

import numpy as np

from ..address_space import Array

Axes = tuple[int, ...]


def reduce(ufunc: np.ufunc, x: Array, out: Array, axes: Axes, keep_dims: bool) -> None:
    out[...] = ufunc.reduce(x, axes, keepdims=keep_dims)


def total(x: Array, out: Array, axes: Axes, keep_dims: bool) -> None:
    out[...] = _total(x, axes, keep_dims)


def mean(x: Array, out: Array, axes: Axes, keep_dims: bool) -> None:
    out[...] = _total(x, axes, keep_dims) / prod(x.shape[axis] for axis in axes)


def choose(
    pick: Callable[..., Array], x: Array, out: Array, axis: int | None, keep_dims: bool
) -> None:
    out[...] = pick(x, axis, keepdims=keep_dims)


def softmax(x: Array, out: Array, axes: Axes) -> None:
    np.subtract(x, x.max(axes, keepdims=True), out)
    np.exp(out, out)
    out /= _total(out, axes, keep_dims=True).astype(out.dtype)


def log_softmax(x: Array, out: Array, axes: Axes) -> None:
    np.subtract(x, x.max(axes, keepdims=True), out)
    out -= np.log(_total(np.exp(out), axes, keep_dims=True)).astype(out.dtype)


def layer_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    out: Array,
    mean_out: Array | None,
    spread_out: Array | None,
    axes: Axes,
    epsilon: float,
    gives_variance: bool,
) -> None:
    centre = _mean(x, axes)
    np.subtract(x, centre, out)
    variance = _mean(out * out, axes)
    rstd = 1 / np.sqrt(variance + epsilon)
    out *= rstd
    if weight is not None:
        out *= weight
    if bias is not None:
        out += bias
    if mean_out is not None:
        mean_out[...] = centre
    if spread_out is not None:
        spread_out[...] = variance if gives_variance else rstd


def rms_norm(
    x: Array, gamma: Array, out: Array, rstd_out: Array | None, axes: Axes, epsilon: float
) -> None:
    rstd = 1 / np.sqrt(_mean(x * x, axes) + epsilon)
    if rstd_out is not None:
        rstd_out[...] = rstd
    np.multiply(x, rstd, out)
    out *= gamma


def _total(x: Array, axes: Axes, keep_dims: bool) -> Array:
    """NumPy adds pairwise only along the end of memory. Elsewhere float32 would drift."""
    is_pairwise = x.flags.c_contiguous and axes == tuple(range(x.ndim - len(axes), x.ndim))
    dtype = np.float64 if x.dtype == np.float32 and not is_pairwise else x.dtype
    return np.asarray(x.sum(axes, dtype, keepdims=keep_dims))


def _mean(x: Array, axes: Axes) -> Array:
    count = prod(x.shape[axis] for axis in axes)
    return (_total(x, axes, keep_dims=True) / count).astype(x.dtype, copy=False)


FUNCTIONS: dict[str, Callable[..., object]] = {
    "sum": total,
    "prod": partial(reduce, np.multiply),
    "amax": partial(reduce, np.maximum),
    "amin": partial(reduce, np.minimum),
    "argmax": partial(choose, np.argmax),
    "argmin": partial(choose, np.argmin),
    **{each.__name__: each for each in (mean, softmax, log_softmax, layer_norm, rms_norm)},
}
