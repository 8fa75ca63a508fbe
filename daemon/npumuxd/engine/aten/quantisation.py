"""Quantisation to int8 and int4. Eight int4 values share an int32, with the first one lowest."""

from typing import Any

import torch
from torch.nn import functional

from .by_name import by_name
from .groups import GroupList, for_each_row
from .tensors import Functions, Tensor, widened

_NIBBLE_SHIFTS = torch.arange(0, 32, 4, dtype=torch.int32)
_SCALE_BITS = 0xFFFFE000
"""The cube unit keeps 19 bits of a float32 scale."""
_OFFSET_SHIFT, _OFFSET_BITS, _SIGNED_FLAG = 37, 9, 1 << 46
_PLAIN, _CLAMPED_PAIRS, _CLAMPED_HALVES, _CLAMPED_AFTER = range(4)
"""The values of `swigluMode`."""


def limits(dtype: Any) -> tuple[int, int]:
    return (-8, 7) if dtype == torch.int32 else (-128, 127)


def to_integers(x: Tensor, dtype: Any) -> Tensor:
    """Rounds to even and saturates. An int32 result is packed int4, along the last axis."""
    x = x.round().clamp(*limits(dtype)).to(dtype)
    if dtype != torch.int32:
        return x
    return ((x.unflatten(-1, (-1, 8)) & 0xF) << _NIBBLE_SHIFTS).sum(-1, dtype=torch.int32)


def unpacked(x: Tensor, axis: int = -1) -> Tensor:
    """Gives each int4 of an int32 tensor an element of its own. Other dtypes pass through."""
    if x.dtype != torch.int32:
        return x
    nibbles = x.movedim(axis, -1)[..., None] << (28 - _NIBBLE_SHIFTS) >> 28
    return nibbles.to(torch.int8).flatten(-2).movedim(-1, axis)


def along(factor: Tensor, x: Tensor, axis: int) -> Tensor:
    """Shapes a factor for each index of one axis, or a single factor, to broadcast to `x`."""
    return widened(factor).reshape(-1, *[1] * (x.dim() - 1 - axis % x.dim()))


def whole_offset(offset: Tensor) -> Tensor:
    """An offset as the cube unit holds it."""
    half = 1 << _OFFSET_BITS - 1
    return offset.round().clamp(-half, half - 1).long()


def pack_scale(scale: Tensor, offset: Tensor, out: Tensor, round_mode: int = 0) -> Tensor:
    bits = scale.contiguous().view(torch.int32).long()
    if round_mode:
        bits += 0xFFF + (bits >> 13 & 1)
    packed = bits & _SCALE_BITS | _SIGNED_FLAG
    if offset is not None:
        packed = packed | whole_offset(offset) % (1 << _OFFSET_BITS) << _OFFSET_SHIFT
    return packed.expand(out.shape)


def unpack_scale(scale: Tensor) -> tuple[Tensor, Tensor]:
    """A scale as floats, and the offset that is packed with it, or None."""
    if scale.is_floating_point():
        return scale, None
    bits, above = scale.view(torch.int64), 64 - _OFFSET_SHIFT - _OFFSET_BITS
    return bits.int().view(torch.float32), bits << above >> 64 - _OFFSET_BITS


def dequantised(sums: Tensor, scale: Tensor, token_scale: Tensor, bias: Tensor) -> Tensor:
    """An integer bias is added before the scales, and a float one after them."""
    is_early = bias is not None and not bias.is_floating_point()
    x = sums.double() + bias if is_early else sums.double()
    x = x if scale is None else x * scale
    x = x if token_scale is None else x * token_scale.reshape(-1, 1)
    return x if bias is None or is_early else x + bias


def dynamic(x: Tensor, dtype: Any, dims: Any = -1) -> tuple[Tensor, Tensor]:
    """Quantises so that the largest magnitude becomes the largest integer, and gives the scale."""
    scale = x.abs().amax(dims, keepdim=True) / limits(dtype)[1]
    return to_integers((x / scale).where(scale != 0, 0), dtype), scale


def ascend_quant(
    x: Tensor,
    scale: Tensor,
    offset: Tensor,
    sqrt_mode: bool,
    round_mode: str,
    out: Tensor,
    axis: int = -1,
) -> Tensor:
    y = widened(x) * along(scale, x, axis) ** (1 + sqrt_mode)
    y = y if offset is None else y + along(offset, x, axis)
    return to_integers(getattr(torch, round_mode)(y), out.dtype)


def anti_quant(x: Tensor, scale: Tensor, offset: Tensor, sqrt_mode: bool) -> Tensor:
    x = unpacked(x).float()
    return (x if offset is None else x + offset) * widened(scale) ** (1 + sqrt_mode)


def quantize(x: Tensor, scales: Tensor, zero_points: Tensor, axis: int, out: Tensor) -> Tensor:
    """Here alone an int32 is a plain integer."""
    y = widened(x) / along(scales, x, axis)
    y = y if zero_points is None else y + along(zero_points, x, axis)
    return y.round().double().clamp(torch.iinfo(out.dtype).min, torch.iinfo(out.dtype).max)


def group_quant(
    x: Tensor, scale: Tensor, group_index: Tensor, offset: Tensor, out: Tensor
) -> Tensor:
    y = widened(x) * for_each_row(scale, group_index, GroupList.ENDS, len(x))
    return to_integers(y if offset is None else y + offset, out.dtype)


def dynamic_quant(
    x: Tensor,
    smooth_scales: Tensor,
    outputs: dict[str, Tensor],
    group_index: Tensor = None,
    is_symmetrical: bool | None = None,
    quant_mode: str = "pertoken",
    dst_type_max: float = 0,
) -> dict[str, Tensor]:
    """The version that has no `isSymmetrical` is symmetrical unless it is asked for offsets."""
    if dst_type_max:
        raise ValueError("npumux does not support dstTypeMax")
    dtype, x = outputs["y"].dtype, widened(x)
    if smooth_scales is not None and quant_mode == "perchannel":
        x = x * along(smooth_scales, x, -2)
    elif smooth_scales is not None:
        rows = x.reshape(-1, x.shape[-1])
        x = (rows * for_each_row(smooth_scales, group_index, GroupList.ENDS, len(rows))).view(
            x.shape
        )
    dims = {"pertoken": (-1,), "perchannel": (-2,), "pertensor": ()}[quant_mode]
    if outputs.get("offsetOut") is None if is_symmetrical is None else is_symmetrical:
        y, scale = dynamic(x, dtype, dims)
        return {"y": y, "scaleOut": scale, "offsetOut": None}
    (least, most), largest = limits(dtype), x.amax(dims, keepdim=True)
    scale = (largest - x.amin(dims, keepdim=True)) / (most - least)
    scale = scale.clamp_min(torch.finfo(torch.float32).eps)
    offset = most - largest / scale
    return {"y": to_integers(x / scale + offset, dtype), "scaleOut": scale, "offsetOut": offset}


def swiglu_quant(
    x: Tensor,
    smooth_scales: Tensor,
    offsets: Tensor,
    group_index: Tensor,
    activate_left: bool,
    quant_mode: str,
    group_list_type: int,
    out: Tensor,
) -> tuple[Tensor, Tensor]:
    """Unlike the others, this operator reports the factor that it multiplied by."""
    gate, linear = _halves(widened(x).reshape(-1, x.shape[-1]), activate_left)
    y = functional.silu(gate) * linear
    if smooth_scales is not None:
        y = y * for_each_row(smooth_scales, group_index, group_list_type, len(y))
    if quant_mode == "dynamic":
        y, scale = dynamic(y, out.dtype)
        return y.view(out.shape), scale.reciprocal().view(x.shape[:-1])
    if offsets is not None:
        y = y + for_each_row(offsets, group_index, group_list_type, len(y))
    return to_integers(y, out.dtype).view(out.shape), y.new_zeros(x.shape[:-1])


def dequant_swiglu_quant(
    x: Tensor,
    weight_scale: Tensor,
    activation_scale: Tensor,
    bias: Tensor,
    quant_scale: Tensor,
    quant_offset: Tensor,
    group_index: Tensor,
    activate_left: bool,
    quant_mode: str,
    out: Tensor,
    activate_dim: int = -1,
    **gating: Any,
) -> tuple[Tensor, Tensor]:
    if activate_dim % x.dim() != x.dim() - 1:
        raise ValueError(f"npumux does not support activateDim {activate_dim}")
    y = x.reshape(-1, x.shape[-1])
    weight_scale, bias, quant_scale, quant_offset = (
        None if each is None else for_each_row(each, group_index, GroupList.SIZES, len(y))
        for each in (weight_scale, bias, quant_scale, quant_offset)
    )
    y = y if y.is_floating_point() else dequantised(y, weight_scale, activation_scale, bias)
    y = _gated(y.float(), activate_left, **gating)
    if quant_mode == "dynamic":
        y, scale = dynamic(y if quant_scale is None else y * quant_scale, out.dtype)
        return y.view(out.shape), scale.view(x.shape[:-1])
    y = y if quant_scale is None else y / quant_scale
    y = y if quant_offset is None else y + quant_offset
    return to_integers(y, out.dtype).view(out.shape), y.new_zeros(x.shape[:-1])


def _gated(
    x: Tensor,
    activate_left: bool,
    swiglu_mode: int = _PLAIN,
    clamp_limit: float = 0,
    glu_alpha: float = 1,
    glu_bias: float = 0,
) -> Tensor:
    is_paired = swiglu_mode == _CLAMPED_PAIRS
    gate, linear = (x[:, ::2], x[:, 1::2]) if is_paired else _halves(x, activate_left)
    if swiglu_mode == _PLAIN:
        return functional.silu(gate) * linear
    linear = linear.clamp(-clamp_limit, clamp_limit)
    if swiglu_mode == _CLAMPED_AFTER:
        return functional.silu(gate).clamp_max(clamp_limit) * linear
    gate = gate.clamp_max(clamp_limit)
    return gate * (glu_alpha * gate).sigmoid() * (linear + glu_bias)


def _halves(x: Tensor, activate_left: bool) -> tuple[Tensor, Tensor]:
    """The half that is activated, and the other."""
    left, right = x.chunk(2, -1)
    return (left, right) if activate_left else (right, left)


FUNCTIONS: Functions = {
    **by_name(ascend_quant, "AscendQuant AscendQuantV3"),
    **by_name(anti_quant, "AscendAntiQuant"),
    **by_name(quantize, "Quantize"),
    **by_name(group_quant, "GroupQuant"),
    **by_name(dynamic_quant, "DynamicQuant DynamicQuantV2 DynamicQuantV3 DynamicQuantV4"),
    **by_name(pack_scale, "TransQuantParamV2 TransQuantParamV3"),
    "DequantBias": dequantised,
    **by_name(swiglu_quant, "SwiGluQuantV2"),
    **by_name(dequant_swiglu_quant, "DequantSwigluQuant DequantSwigluQuantV2"),
}
