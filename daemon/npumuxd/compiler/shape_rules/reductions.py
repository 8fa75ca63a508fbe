"""Reductions, and the norms that are built on them."""

from collections.abc import Callable
from functools import partial

from ..shapes import Dims, Inference, axes_of, axis_of, check_shape, gives, show


def reduction(
    x: Dims,
    axes: int | Dims = (),
    keep_dims: bool = False,
    empty_is_none: bool = False,
    needs_elements: bool = False,
) -> Inference:
    axes = axes_of(x, range(len(x)) if axes == () and not empty_is_none else axes)
    if needs_elements and not all(x[axis] for axis in axes):
        raise ValueError(f"shape {show(x)} has no elements to choose from")
    return gives(_reduced(x, axes, keep_dims), axes=axes, keep_dims=bool(keep_dims))


def choice(x: Dims, axis: int, keep_dims: bool = False) -> Inference:
    (result,) = reduction(x, axis, keep_dims, needs_elements=True).outputs
    return gives(result, axis=axis_of(x, axis) if x else None, keep_dims=bool(keep_dims))


def softmax(x: Dims, axes: int | Dims) -> Inference:
    if axes == ():
        raise ValueError("no axis is named")
    return gives(x, axes=axes_of(x, axes))


def layer_norm(
    x: Dims,
    weight: Dims | None,
    bias: Dims | None,
    epsilon: float,
    shape: Dims | None = None,
    first_axis: int = 0,
    first_parameter_axis: int = 0,
    gives_variance: bool = False,
) -> Inference:
    if shape is None:
        axes = tuple(range(axis_of(x, first_axis), len(x)))
        shape = x[axis_of(x, first_parameter_axis) :]
    else:
        axes = _last_axes(x, "normalizedShape", shape)
    check_shape("the weight", weight, shape)
    check_shape("the bias", bias, shape)
    statistics = _reduced(x, axes, keep_dims=True)
    return gives(
        x, statistics, statistics, axes=axes, epsilon=epsilon, gives_variance=gives_variance
    )


def rms_norm(x: Dims, gamma: Dims, epsilon: float) -> Inference:
    axes = _last_axes(x, "gamma", gamma)
    return gives(x, _reduced(x, axes, keep_dims=True), axes=axes, epsilon=epsilon)


def _last_axes(x: Dims, name: str, shape: Dims) -> Dims:
    if not shape or x[-len(shape) :] != shape:
        raise ValueError(f"{name} is {show(shape)}, which is not the end of shape {show(x)}")
    return tuple(range(len(x) - len(shape), len(x)))


def _reduced(x: Dims, axes: Dims, keep_dims: bool) -> Dims:
    kept = (axis for axis in range(len(x)) if keep_dims or axis not in axes)
    return tuple(1 if axis in axes else x[axis] for axis in kept)


SHAPE_RULES: dict[str, Callable[..., Inference]] = {
    **dict.fromkeys(("sum", "mean", "prod"), reduction),
    **dict.fromkeys(("amax", "amin"), partial(reduction, needs_elements=True)),
    **dict.fromkeys(("argmax", "argmin"), choice),
    **dict.fromkeys(("softmax", "log_softmax"), softmax),
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
}
