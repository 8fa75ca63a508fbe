"""Normalisation, and its backward passes."""

from typing import Any

import torch

from .tensors import Functions, Tensor, aten, other_axes


def batch_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    trains: bool,
    *rest: float,
) -> tuple[Tensor, ...]:
    """Despite its name, the chip's `saveInvstd` holds the batch's variance."""
    out, batch_mean, _ = torch.native_batch_norm(x, weight, bias, mean, variance, trains, *rest)
    if not trains:
        return None, None, out, None, None
    return mean, variance, out, batch_mean, x.var(other_axes(x), correction=0)


def batch_norm_backward(*arguments: Any) -> Any:
    *tensors, variance, trains, epsilon, wanted = arguments
    rstd = None if variance is None else (variance + epsilon).rsqrt()
    return aten.native_batch_norm_backward(*tensors, rstd, trains, epsilon, wanted)


def layer_norm_backward(
    slope: Tensor, x: Tensor, shape: Any, mean: Tensor, rstd: Tensor, *rest: Any
) -> Any:
    return aten.native_layer_norm_backward(
        slope, x, shape, mean.to(x.dtype), rstd.to(x.dtype), *rest
    )


def add_rms_norm(x: Tensor, y: Tensor, gamma: Tensor, epsilon: float) -> tuple[Tensor, ...]:
    total = x + y
    rstd = (total.square().mean(_last(gamma), keepdim=True) + epsilon).rsqrt()
    return total * rstd * gamma, rstd, total


def add_rms_norm_in_place(*arguments: Any) -> tuple[Tensor, ...]:
    out, rstd, total = add_rms_norm(*arguments)
    return out, total, rstd


def rms_norm_backward(slope: Tensor, x: Tensor, rstd: Tensor, gamma: Tensor) -> tuple[Tensor, ...]:
    rstd = rstd.reshape(*x.shape[: -gamma.dim()], *[1] * gamma.dim())
    normal, scaled = x * rstd, slope * gamma
    along = (scaled * normal).mean(_last(gamma), keepdim=True)
    return (scaled - normal * along) * rstd, (slope * normal).sum_to_size(gamma.shape)


def _last(gamma: Tensor) -> tuple[int, ...]:
    return tuple(range(-gamma.dim(), 0))


FUNCTIONS: Functions = {
    "BatchNorm": batch_norm,
    "BatchNormBackward": batch_norm_backward,
    "GroupNorm": lambda x, *rest: aten.native_group_norm(x.contiguous(), *rest),
    "GroupNormBackward": lambda slope, x, *rest: aten.native_group_norm_backward(
        slope.contiguous(), x.contiguous(), *rest
    ),
    "FastLayerNorm": torch.native_layer_norm,
    "LayerNormBackward": layer_norm_backward,
    "AddRmsNorm": add_rms_norm,
    "InplaceAddRmsNorm": add_rms_norm_in_place,
    "RmsNormGrad": rms_norm_backward,
}
