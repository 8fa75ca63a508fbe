"""Convolution, pooling and interpolation."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .tensors import Functions, Tensor, aten, gradients, named

_UPSAMPLINGS = {
    "Nearest1d": "upsample_nearest1d",
    "Nearest2d": "upsample_nearest2d",
    "Nearest3d": "upsample_nearest3d",
    "NearestExact1d": "_upsample_nearest_exact1d",
    "NearestExact2d": "_upsample_nearest_exact2d",
    "NearestExact3d": "_upsample_nearest_exact3d",
    "Linear1d": "upsample_linear1d",
    "Bilinear2d": "upsample_bilinear2d",
    "Bilinear2dAA": "_upsample_bilinear2d_aa",
    "Bicubic2d": "upsample_bicubic2d",
    "Bicubic2dAA": "_upsample_bicubic2d_aa",
    "Trilinear3d": "upsample_trilinear3d",
}
_LATER_NAMES = {
    "Nearest1dV2": "Nearest1d",
    "Nearest2dV2": "Nearest2d",
    "Bilinear2dBackwardV2": "Bilinear2dBackward",
    "Bicubic2dAAGrad": "Bicubic2dAABackward",
}


def even_padding(pads: Sequence[int]) -> Sequence[int]:
    """Turns pads that come in pairs, for the two sides of each axis, into one for each axis."""
    if pads[::2] != pads[1::2]:
        raise ValueError(f"npumux needs the same padding on both sides, and pads is {list(pads)}")
    return pads[::2]


def convolution(x: Tensor, weight: Tensor, bias: Tensor, *settings: Any) -> Tensor:
    return aten.convolution(x, weight, bias, *_window(x, *settings))


def convolution_backward(slope: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> Any:
    bias_sizes, *settings = rest
    return aten.convolution_backward(slope, x, weight, bias_sizes, *_window(x, *settings))


def _window(x: Tensor, stride: Any, padding: Sequence[int], *rest: Any) -> tuple[Any, ...]:
    """The vendor also takes an image's padding as top, bottom, left and right."""
    return stride, even_padding(padding) if x.dim() == len(padding) == 4 else padding, *rest


def _upsampling(function: Any) -> Callable[..., Tensor]:
    """Passes None for a scale that is not positive, which is how `aclnn` leaves one out."""
    return lambda *arguments: function.default(
        *(None if isinstance(each, float) and each <= 0 else each for each in arguments)
    )


def _averaging(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Passes None for a divisor of 0, which is how `aclnn` leaves it out."""
    return lambda *arguments: function(*arguments[:-1], arguments[-1] or None)


def _unpooling(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The vendor's indices may be int32, and come before the window."""
    return lambda slope, x, indices, *window: function(slope, x, *window, indices.long())


def pool_with_mask(x: Tensor, *window: Any) -> tuple[Tensor, None]:
    """Leaves the mask unwritten. Its layout is undocumented, and our backward pass needs none."""
    return aten.max_pool2d(x, *window), None


def unpool_with_mask(slope: Tensor, x: Tensor, _: Tensor, *window: Any) -> Tensor:
    indices = aten.max_pool2d_with_indices(x, *window)[1]
    return aten.max_pool2d_with_indices_backward(slope, x, *window, indices)


def depthwise(x: Tensor, weight: Tensor, bias: Tensor, *window: Sequence[int]) -> Tensor:
    return torch.conv2d(x, weight, bias, *window, x.shape[1])


def max_pool(
    x: Tensor,
    window: Sequence[int],
    strides: Sequence[int],
    pads: Sequence[int],
    dilations: Sequence[int],
    rounds_up: int,
) -> Tensor:
    """ONNX's form, in which each side has its own padding and the strides default to 1."""
    if any(each != 1 for each in dilations):
        raise ValueError(f"dilations is {list(dilations)}, and each must be 1")
    if len(pads) not in (0, 1, 2, 4):
        raise ValueError(f"pads has {len(pads)} items, not 0, 1, 2 or 4")
    top, left, bottom, right = ([*pads] * 4 or [0] * 4)[:4]
    row_step, column_step = ([*strides] * 2 or [1, 1])[:2]
    padded = torch.constant_pad_nd(x, (left, right, top, bottom), -torch.inf)
    pooled = torch.max_pool2d(padded, window, strides or 1, ceil_mode=bool(rounds_up))
    # A window that starts in the padding after the last row or column is dropped.
    rows = len(range(0, top + x.shape[-2], row_step))
    columns = len(range(0, left + x.shape[-1], column_step))
    return pooled[..., :rows, :columns]


def tbc_backward(slope: Tensor, x: Tensor, weight: Tensor, bias: Tensor, pad: int) -> Any:
    return gradients(lambda *tensors: torch.conv_tbc(*tensors, pad), slope, x, weight, bias)


_upsamplings = {
    f"{name}{phase}": _upsampling(getattr(aten, function + suffix))
    for name, function in _UPSAMPLINGS.items()
    for phase, suffix in (("", ""), ("Backward", "_backward"))
}
_upsamplings |= {later: _upsamplings[name] for later, name in _LATER_NAMES.items()}
del _upsamplings["Bicubic2dAABackward"]

FUNCTIONS: Functions = {
    **named(
        """
        ConvTbc AdaptiveAvgPool2d
        AdaptiveAvgPool2dBackward=_adaptive_avg_pool2d_backward AdaptiveAvgPool3d
        AdaptiveAvgPool3dBackward=_adaptive_avg_pool3d_backward AdaptiveMaxPool2d AdaptiveMaxPool3d
        MaxPool2dWithIndices MaxPool3dWithArgmax=max_pool3d_with_indices
        AffineGrid=affine_grid_generator GridSampler2D=grid_sampler_2d
        GridSampler2DBackward=grid_sampler_2d_backward GridSampler3D=grid_sampler_3d
        GridSampler3DBackward=grid_sampler_3d_backward
        """,
        aten,
    ),
    **{f"Upsample{name}": function for name, function in _upsamplings.items()},
    "Convolution": convolution,
    "ConvolutionBackward": convolution_backward,
    "ConvDepthwise2d": depthwise,
    "ConvTbcBackward": tbc_backward,
    "AvgPool2d": _averaging(aten.avg_pool2d),
    "AvgPool3d": _averaging(aten.avg_pool3d),
    "AvgPool2dBackward": _averaging(aten.avg_pool2d_backward),
    "AvgPool3dBackward": _averaging(aten.avg_pool3d_backward),
    "AdaptiveMaxPool2dBackward": _unpooling(aten.adaptive_max_pool2d_backward),
    "AdaptiveMaxPool3dBackward": _unpooling(aten.adaptive_max_pool3d_backward),
    "MaxPool2dWithIndicesBackward": _unpooling(aten.max_pool2d_with_indices_backward),
    "MaxPool3dWithArgmaxBackward": _unpooling(aten.max_pool3d_with_indices_backward),
    "MaxPool": max_pool,
    "MaxPool2dWithMask": pool_with_mask,
    "MaxPool2dWithMaskBackward": unpool_with_mask,
    "MaxUnpool2d": lambda x, indices, size: aten.max_unpool2d(x, indices.long(), size),
    "MaxUnpool3d": lambda x, indices, *window: aten.max_unpool3d(x, indices.long(), *window),
}
