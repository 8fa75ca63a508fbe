"""Gated activations, and norms that are fused with an addition or an activation."""

from typing import Any

import torch
from torch.nn import functional

from .norms import add_rms_norm, layer_norm_backward
from .tensors import Functions, Tensor, aten

_APPROXIMATIONS = ("none", "tanh")


def _halves(x: Tensor, dim: int) -> tuple[Tensor, ...]:
    if x.shape[dim] % 2:
        raise ValueError(f"dimension {dim} has size {x.shape[dim]}, which cannot be halved")
    return tuple(x.tensor_split(2, dim))


def _gate_and_value(x: Tensor, dim: int, gate_is_left: bool) -> tuple[Tensor, ...]:
    return _halves(x, dim)[:: 1 if gate_is_left else -1]


def geglu(x: Tensor, dim: int, how: int, gate_is_left: bool = False) -> tuple[Tensor, ...]:
    gate, value = _gate_and_value(x, dim, gate_is_left)
    gelu = functional.gelu(gate, approximate=_APPROXIMATIONS[how])
    return gelu * value, gelu


def geglu_backward(
    slope: Tensor, x: Tensor, gelu: Tensor, dim: int, how: int, gate_is_left: bool = False
) -> Tensor:
    gate, value = _gate_and_value(x, dim, gate_is_left)
    of_gate = aten.gelu_backward(slope * value, gate, approximate=_APPROXIMATIONS[how])
    return torch.cat([of_gate, slope * gelu][:: 1 if gate_is_left else -1], dim)


def clipped_swiglu(
    x: Tensor,
    groups: Tensor,
    dim: int,
    alpha: float,
    limit: float,
    bias: float,
    is_interleaved: bool,
) -> Tensor:
    """GPT-OSS's gate. The rows that no group counts are zero, and undefined on the chip."""
    shape, rows = _halves(x, dim)[0].shape, x.reshape(x.shape[:dim].numel(), -1)
    gate, value = (rows[:, ::2], rows[:, 1::2]) if is_interleaved else _halves(rows, 1)
    gate = gate.clamp(max=limit)
    result = gate * torch.sigmoid(alpha * gate) * (value.clamp(-limit, limit) + bias)
    if groups is not None:
        result[int(groups.sum()) :] = 0
    return result.reshape(shape)


def add_layer_norm(
    x: Tensor, y: Tensor, gamma: Tensor, beta: Tensor, bias: Tensor, epsilon: float, _: bool
) -> tuple[Tensor, ...]:
    total = x + y if bias is None else x + y + bias
    return *torch.native_layer_norm(total, gamma.shape, gamma, beta, epsilon), total


def add_layer_norm_backward(
    slope: Tensor, x: Tensor, y: Tensor, rstd: Tensor, mean: Tensor, gamma: Tensor, of_sum: Tensor
) -> tuple[Tensor, ...]:
    of_x, *of_weights = _layer_norm_gradients(slope, x + y, gamma, mean, rstd)
    return of_x if of_sum is None else of_x + of_sum, *of_weights


def add_rms_norm_cast(*arguments: Any) -> tuple[Tensor, ...]:
    normal, rstd, total = add_rms_norm(*arguments)
    return normal, normal, rstd, total


def deep_norm(
    x: Tensor, branch: Tensor, beta: Tensor, gamma: Tensor, alpha: float, epsilon: float
) -> tuple[Tensor, ...]:
    y, mean, rstd = torch.native_layer_norm(alpha * x + branch, gamma.shape, gamma, beta, epsilon)
    return mean, rstd, y


def deep_norm_backward(
    slope: Tensor,
    x: Tensor,
    branch: Tensor,
    gamma: Tensor,
    mean: Tensor,
    rstd: Tensor,
    alpha: float,
) -> tuple[Tensor, ...]:
    of_sum, of_gamma, of_beta = _layer_norm_gradients(slope, alpha * x + branch, gamma, mean, rstd)
    return alpha * of_sum, of_sum, of_beta, of_gamma


def _layer_norm_gradients(
    slope: Tensor, x: Tensor, gamma: Tensor, mean: Tensor, rstd: Tensor
) -> Any:
    """ATen trusts the sizes of the statistics, so they are reshaped here to check them."""
    mean, rstd = (each.reshape(x.shape[: -gamma.dim()]).contiguous() for each in (mean, rstd))
    return layer_norm_backward(slope, x, gamma.shape, mean, rstd, gamma, gamma, [True] * 3)


def group_norm_swish(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    groups: int,
    epsilon: float,
    activates: bool = True,
    scale: float = 1.0,
) -> tuple[Tensor, ...]:
    y, mean, rstd = aten.native_group_norm(x.contiguous(), gamma, beta, *_sizes(x), groups, epsilon)
    return y * torch.sigmoid(scale * y) if activates else y, mean, rstd


def group_norm_swish_backward(
    slope: Tensor,
    mean: Tensor,
    rstd: Tensor,
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    groups: int,
    scale: float,
    *wanted: bool,
) -> Any:
    batch, channels, _ = sizes = _sizes(x)
    mean, rstd = (each.reshape(batch, groups, 1).contiguous() for each in (mean, rstd))
    normal = ((x.reshape(batch, groups, -1) - mean) * rstd).reshape(batch, channels, -1)
    y = normal * gamma.reshape(-1, 1) + beta.reshape(-1, 1)
    of_y = aten.silu_backward(slope, scale * y.reshape(x.shape)).contiguous()
    return aten.native_group_norm_backward(
        of_y, x.contiguous(), mean[..., 0], rstd[..., 0], gamma, *sizes, groups, [True, *wanted]
    )


def _sizes(x: Tensor) -> tuple[int, int, int]:
    """The batch, the channels, and the elements in each channel."""
    return x.shape[0], x.shape[1], x.shape[2:].numel()


FUNCTIONS: Functions = {
    "GeGluV3": geglu,
    "GeGluV3Backward": geglu_backward,
    "GeluMul": lambda x, how: geglu(x, -1, how == "tanh", gate_is_left=True)[0],
    "ClippedSwiglu": clipped_swiglu,
    "AddLayerNorm": add_layer_norm,
    "AddLayerNormGrad": add_layer_norm_backward,
    "AddRmsNormCast": add_rms_norm_cast,
    "DeepNorm": deep_norm,
    "DeepNormGrad": deep_norm_backward,
    "GemmaRmsNorm": lambda x, gamma, epsilon: add_rms_norm(x, 0, 1 + gamma, epsilon)[:2],
    "GroupNormSwish": group_norm_swish,
    "GroupNormSwishGrad": group_norm_swish_backward,
}
