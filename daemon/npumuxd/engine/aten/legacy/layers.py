"""Convolution, pooling, interpolation and norms. Windows list a size for every axis."""

from collections.abc import Sequence
from typing import Any

import torch

from .. import images, norms
from ..tensors import Functions, Tensor, aten, by_channel, other_axes

Ints = Sequence[int]

_LAYER_NORM_EPSILON = 1e-12
"""`LayerNormGrad` is not told the forward pass's epsilon, and the chip adds this one."""


def _window(strides: Ints, pads: Ints, dilations: Ints) -> tuple[Ints, Ints, Ints]:
    return strides[2:], images.even_padding(pads), dilations[2 : len(strides)]


def convolve(x: Tensor, weight: Tensor, bias: Tensor, *settings: Any) -> Tensor:
    *window, groups = settings
    return aten.convolution(x, weight, bias, *_window(*window), False, [0], groups)


def _convolution_gradient(of: int, slope: Tensor, x: Tensor, weight: Tensor, *settings: Any) -> Any:
    *window, groups = settings
    wanted = [each == of for each in range(3)]
    arguments = slope, x, weight, None, *_window(*window), False, [0], groups, wanted
    return aten.convolution_backward(*arguments)[of]


def input_gradient(size: Ints, weight: Tensor, slope: Tensor, *settings: Any) -> Tensor:
    return _convolution_gradient(0, slope, slope.new_empty(size), weight, *settings)


def convolve_transposed(size: Ints, x: Tensor, weight: Tensor, bias: Tensor, *rest: Any) -> Tensor:
    """The result's size says what its extra padding is. torch_npu does not always repeat that."""
    result = input_gradient(size, weight, x, *rest[1:])
    return result if bias is None else result + bias.view(-1, *[1] * (x.dim() - 2))


def filter_gradient(x: Tensor, size: Ints, slope: Tensor, *settings: Any) -> Tensor:
    return _convolution_gradient(1, slope, x, slope.new_empty(size), *settings)


def _averaging(size: Ints, strides: Ints, pads: Ints, *rest: Any) -> tuple[Any, ...]:
    """When it rounds up, torch_npu trims the far pads to drop a last window, as ATen does."""
    rounds_up, leaves_out_pads, divisor = rest
    padding = pads[::2] if rounds_up else images.even_padding(pads)
    return size[2:], strides[2:], padding, rounds_up, not leaves_out_pads, divisor or None


def _maximising(size: Ints, strides: Ints, pads: Ints, rounds_up: bool, dilations: Ints) -> Any:
    """These windows have the channels last, whatever the tensor's format."""
    return size[1:3], strides[1:3], pads[1:3], dilations[1:3], rounds_up


def _aligns_corners(aligns: bool, has_half_pixels: bool) -> bool:
    if aligns == has_half_pixels:
        raise ValueError("npumux needs either align_corners or half_pixel_centers")
    return aligns


def batch_norm(x: Tensor, scale: Tensor, offset: Tensor, *rest: Any) -> Tensor:
    mean, variance, epsilon = rest
    return torch.native_batch_norm(x, scale, offset, mean, variance, False, 0, epsilon)[0]


def batch_norm_update(x: Tensor, total: Tensor, squares: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    scale, offset, running_mean, running_variance, factor, epsilon = rest
    count = x.numel() // x.shape[1]
    mean = total / count
    variance = (squares / count - mean.square()).clamp_min(0)
    return (
        batch_norm(x, scale, offset, mean, variance, epsilon),
        running_mean.lerp(mean, factor),
        running_variance.lerp(variance * count / max(count - 1, 1), factor),
        mean,
        variance,
    )


def _normalised(x: Tensor, mean: Tensor, variance: Tensor, epsilon: float) -> Tensor:
    return (x - by_channel(mean, x)) * by_channel(variance + epsilon, x).rsqrt()


def batch_norm_parameter_gradients(slope: Tensor, x: Tensor, *statistics: Any) -> Any:
    return (slope * _normalised(x, *statistics)).sum(other_axes(x)), slope.sum(other_axes(x))


def _scaled_slope(slope: Tensor, scale: Tensor, variance: Tensor, epsilon: float) -> Tensor:
    return slope * by_channel(scale * (variance + epsilon).rsqrt(), slope)


def batch_norm_input_gradient(slope: Tensor, x: Tensor, *rest: Any) -> Tensor:
    scale_slope, offset_slope, scale, mean, variance, epsilon = rest
    normal = _normalised(x, mean, variance, epsilon)
    shared = normal * by_channel(scale_slope, x) + by_channel(offset_slope, x)
    return _scaled_slope(slope - shared * x.shape[1] / x.numel(), scale, variance, epsilon)


def group_norm(x: Tensor, gamma: Tensor, beta: Tensor, *settings: Any) -> tuple[Tensor, ...]:
    groups, epsilon, activates = settings
    sizes = *x.shape[:2], x[0, 0].numel()
    y, mean, rstd = aten.native_group_norm(x, gamma, beta, *sizes, groups, epsilon)
    return aten.silu(y) if activates else y, mean, rstd


def layer_norm_gradients(slope: Tensor, x: Tensor, *rest: Tensor) -> Any:
    variance, mean, gamma = rest
    rstd = (variance + _LAYER_NORM_EPSILON).rsqrt()
    return norms.layer_norm_backward(slope, x, gamma.shape, mean, rstd, gamma, gamma, [True] * 3)


def _in_2d_and_3d(functions: Functions) -> Functions:
    return {name.format(rank): each for name, each in functions.items() for rank in (2, 3)}


_TRAINING: Functions = {
    "TrainingReduce": lambda x: (x.sum(other_axes(x)), x.square().sum(other_axes(x))),
    "TrainingUpdate": batch_norm_update,
    "TrainingUpdateGrad": batch_norm_parameter_gradients,
    "TrainingReduceGrad": batch_norm_input_gradient,
}

FUNCTIONS: Functions = {
    **_in_2d_and_3d(
        {
            "Conv{}D": convolve,
            "Conv{}DTranspose": convolve_transposed,
            "Conv{}DBackpropInput": input_gradient,
            "Conv{}DBackpropFilter": filter_gradient,
        }
    ),
    "AvgPoolV2": lambda x, *window: aten.avg_pool2d(x, *_averaging(*window)),
    "AvgPoolV2Grad": lambda size, slope, *window: aten.avg_pool2d_backward(
        slope, slope.new_empty(size), *_averaging(*window)
    ),
    "AdaptiveAvgPool2dGrad": lambda slope, size: aten._adaptive_avg_pool2d_backward(
        slope, slope.new_empty(size)
    ),
    "MaxPoolWithArgmaxV1": lambda x, *window: images.pool_with_mask(x, *_maximising(*window)),
    "MaxPoolGradWithArgmaxV1": lambda x, slope, mask, *window: images.unpool_with_mask(
        slope, x, mask, *_maximising(*window)
    ),
    "ResizeNearestNeighborV2": aten.upsample_nearest2d.default,
    "ResizeNearestNeighborV2Grad": lambda slope, size: aten.upsample_nearest2d_backward(
        slope, slope.shape[2:], [*slope.shape[:2], *size]
    ),
    "ResizeBilinearV2": lambda x, size, *how: aten.upsample_bilinear2d.default(
        x, size, _aligns_corners(*how)
    ),
    "ResizeBilinearV2Grad": lambda slope, x, *how: aten.upsample_bilinear2d_backward(
        slope, slope.shape[2:], x.shape, _aligns_corners(*how)
    ),
    **{prefix + name: each for name, each in _TRAINING.items() for prefix in ("BN", "BN3D")},
    "BNInfer": batch_norm,
    "BNInferGrad": _scaled_slope,
    "GroupNormSwish": group_norm,
    "LayerNormV3": lambda x, gamma, beta, axis, epsilon: torch.native_layer_norm(
        x, x.shape[axis:], gamma, beta, epsilon
    ),
    "LayerNormGrad": layer_norm_gradients,
}
