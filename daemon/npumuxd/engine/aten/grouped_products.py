"""Products with quantised factors, and products in which each group of rows has its own weights."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from .by_name import by_name
from .groups import GroupList, group_spans
from .quantisation import dequantised, to_integers, unpack_scale, unpacked, whole_offset
from .tensors import Functions, Tensor, widened

_NO_SPLIT, _SPLIT_ROWS, _SPLIT_INNER = -1, 0, 2
_INT4_CENTRE = 8
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": torch.relu,
    "gelu": partial(functional.gelu, approximate="tanh"),
    "exact gelu": functional.gelu,
    "fastgelu": lambda x: x * (1.702 * x).sigmoid(),
    "silu": functional.silu,
}
"""In the order of `actType`."""
_GATES = {"geglu": "gelu", "swiglu": "silu", "reglu": "relu"}


def product(
    x: Tensor,
    weight: Tensor,
    bias: Tensor = None,
    scale: Tensor = None,
    offset: Tensor = None,
    per_token_scale: Tensor = None,
    antiquant_scale: Tensor = None,
    antiquant_offset: Tensor = None,
    block: tuple[int, int, int] = (0, 0, 0),
) -> Tensor:
    """`x @ weight`, whichever of them is quantised, before the result is rounded.

    A scale with two axes has an element for each block of its factor. `block` is a block's size
    along M, N and K, or 0 where that follows from the shapes.
    """
    is_mixed = (x.dtype, weight.dtype) == (torch.int8, torch.int32)
    x = unpacked(x)
    weight = unpacked(weight, -1 if weight.shape[-2] == x.shape[-1] else -2)
    if x.is_floating_point():
        if scale is not None or offset is not None or per_token_scale is not None:
            raise ValueError("scale, offset and perTokenScale need an x of integers")
        y = widened(x) @ widened(_antiquantised(weight, antiquant_scale, antiquant_offset, x.dtype))
        return y if bias is None else y + bias
    if antiquant_scale is not None or weight.is_floating_point():
        raise ValueError("an x of integers needs a weight of integers, and no antiquantScale")
    # Float64 holds the sums exactly, and has a fast product on every processor.
    x, weight = x.double(), weight.double()
    scale, packed_offset = (None, None) if scale is None else unpack_scale(scale)
    if scale is not None and (is_mixed or (scale.dim() > 1 and scale.shape[-2] > 1)):
        weight, scale = weight * _stretched(scale, weight, block[2], block[1]), None
    if is_mixed:
        # The chip takes 8 from x to split it into two int4. The caller's bias makes up for that.
        y = (x - _INT4_CENTRE) @ weight
        y = y if offset is None else y + x @ _stretched(offset, weight).double().expand_as(weight)
        return dequantised(y if bias is None else y + bias, None, per_token_scale, None)
    if per_token_scale is not None and per_token_scale.dim() > 1 and per_token_scale.shape[-1] > 1:
        x, per_token_scale = x * _stretched(per_token_scale, x, block[0], block[2]), None
    y = dequantised(x @ weight, scale, per_token_scale, bias)
    offset = packed_offset if offset is None else whole_offset(offset)
    return y if offset is None else y + offset


def quant_matmul(
    x1: Tensor,
    x2: Tensor,
    x2_scale: Tensor,
    x2_offset: Tensor,
    bias: Tensor,
    transpose_x1: bool,
    transpose_x2: bool,
    out: Tensor,
    x1_scale: Tensor = None,
    y_offset: Tensor = None,
    group_size: int = 0,
) -> Tensor:
    """An int32 result is the plain sum, to which no scale applies."""
    x1, x2 = x1.mT if transpose_x1 else x1, x2.mT if transpose_x2 else x2
    if out.dtype == torch.int32:
        return product(x1, x2, bias)
    if x2_offset is not None and x2.dtype == torch.int32:
        raise ValueError("npumux does not support x2Offset with int4")
    if y_offset is not None and (
        bias is not None or (x1.dtype, x2.dtype) != (torch.int8, torch.int32)
    ):
        raise ValueError("yOffset needs int8 times int4, and no bias")
    if transpose_x2 and x2_scale.dim() > 1 and x2_scale.shape[-2] > 1:
        x2_scale = x2_scale.mT
    block = group_size >> 32 & 0xFFFF, group_size >> 16 & 0xFFFF, group_size & 0xFFFF
    bias = bias if y_offset is None else y_offset
    return _rounded(product(x1, x2, bias, x2_scale, x2_offset, x1_scale, block=block), out)


def grouped_matmul(
    x: list[Tensor],
    weight: list[Tensor],
    group_list: Tensor | Sequence[int],
    out: list[Tensor],
    per_token_scale: Sequence[Tensor] = (),
    group_type: int = _SPLIT_ROWS,
    group_list_type: int = GroupList.ENDS,
    act_type: int = 0,
    **by_expert: list[Tensor],
) -> list[Tensor]:
    """Each list has a tensor for each group, or one for all. Rows in no group give zeros."""
    if weight[0].dim() > 3:
        raise ValueError("npumux does not support a weight that has the shape of its NZ tiles")
    is_stacked = len(weight) == 1 and weight[0].dim() == 3
    parts = _parts(x, group_list, group_type, group_list_type)
    if group_type == _SPLIT_INNER:
        targets = out[0] if len(out) == 1 and out[0].dim() == 3 else out
    elif len(out) == len(parts):
        targets = out
    else:
        sizes = [len(part) for _, _, part in parts]
        *targets, rest = out[0].split([*sizes, len(out[0]) - sum(sizes)])
        rest.zero_()
    activate = [*_ACTIVATIONS.values()][act_type]
    for (expert, span, part), target in zip(parts, targets, strict=True):
        if group_type == _SPLIT_INNER and len(weight) == 1 and not is_stacked:
            factor = weight[0][span]
        else:
            factor = (weight[0] if is_stacked else weight)[expert]
        if len(out) == len(parts) == 1 and group_type != _SPLIT_INNER:
            target[len(part) :], target = 0, target[: len(part)]
        if not target.numel():
            continue
        more = {
            name: _expert_of(each, expert, is_stacked) for name, each in by_expert.items() if each
        }
        if per_token_scale:
            more["per_token_scale"] = per_token_scale[expert if len(x) > 1 else 0][span]
        if target.dtype == torch.int32:
            more = {"bias": more.get("bias")}
        target.copy_(_rounded(activate(product(part, factor, **more)), target))
    return out


def grouped_matmul_add(
    x: Tensor,
    weight: Tensor,
    group_list: Tensor,
    y: Tensor,
    transpose_x: bool,
    transpose_weight: bool,
    group_list_type: int = GroupList.ENDS,
) -> Tensor:
    """Accumulates each expert's gradient of its weights."""
    x, weight = x.mT if transpose_x else x, weight.mT if transpose_weight else weight
    totals = y.view(-1, len(x), weight.shape[1])
    for expert, span in group_spans(group_list, group_list_type, len(weight)):
        totals[expert] += product(x[:, span], weight[span])
    return y


def ffn(
    x: Tensor,
    expert_tokens: Any,
    tokens_index_flag: bool,
    activation: str,
    out: Tensor,
    **layers: Any,
) -> Tensor:
    rows, y = x.reshape(-1, x.shape[-1]), torch.zeros(out.shape)
    if expert_tokens is None or not len(expert_tokens):
        return _two_layers(rows, activation.lower(), **layers).view(out.shape)
    kind = GroupList.ENDS if tokens_index_flag else GroupList.SIZES
    for expert, span in group_spans(expert_tokens, kind, len(rows)):
        own = {name: each if each is None else each[expert] for name, each in layers.items()}
        y.view(len(rows), -1)[span] = _two_layers(rows[span], activation.lower(), **own)
    return y


def _two_layers(x: Tensor, activation: str, scale: Tensor, offset: Tensor, **layers: Any) -> Tensor:
    def layer(number: int, x: Tensor) -> Tensor:
        names = "weight", "bias", "deq_scale", "antiquant_scale", "antiquant_offset"
        weight, bias, scale, *antiquant = (layers[f"{name}{number}"] for name in names)
        return product(x, weight, bias, scale, None, None, *antiquant)

    hidden = layer(1, x)
    if activation in _GATES:
        linear, gate = hidden.chunk(2, -1)
        hidden = _ACTIVATIONS[_GATES[activation]](gate) * linear
    elif activation in _ACTIVATIONS:
        hidden = _ACTIVATIONS[activation](hidden)
    else:
        raise ValueError(f"there is no activation {activation!r:.40}")
    if scale is not None:
        # The chip quantises in float16, which decides on which side of a step a value falls.
        hidden = hidden.half() * scale.half() + (0 if offset is None else offset.half())
        hidden = to_integers(hidden.float(), torch.int8)
    return layer(2, hidden)


def _parts(
    x: list[Tensor], group_list: Any, group_type: int, kind: int
) -> list[tuple[int, slice, Tensor]]:
    """Each group's expert, its span of the axis that is split, and its part of x."""
    if len(x) > 1 or group_type == _NO_SPLIT or group_list is None or not len(group_list):
        return [(expert, slice(None), each) for expert, each in enumerate(x)]
    if group_type == _SPLIT_INNER:
        spans = group_spans(group_list, kind, x[0].shape[1])
        return [(expert, span, x[0][:, span]) for expert, span in spans]
    return [(expert, span, x[0][span]) for expert, span in group_spans(group_list, kind, len(x[0]))]


def _expert_of(tensors: list[Tensor], expert: int, is_stacked: bool) -> Tensor:
    return tensors[0][expert] if is_stacked and len(tensors) == 1 else tensors[expert]


def _antiquantised(weight: Tensor, scale: Tensor, offset: Tensor, dtype: Any) -> Tensor:
    """The chip rounds the weight to the dtype of its scale, before it multiplies."""
    weight = weight.to(dtype if scale is None else scale.dtype)
    weight = weight if offset is None else weight + _stretched(offset, weight)
    return weight if scale is None else weight * _stretched(scale, weight)


def _stretched(factor: Tensor, matrix: Tensor, height: int = 0, width: int = 0) -> Tensor:
    """Repeats the factor of each block of a matrix over that block's elements."""
    for axis, size in [(-1, width), (-2, height)][: factor.dim()]:
        count, full = factor.shape[axis], matrix.shape[axis]
        if count not in (1, full):
            if not size and full % count:
                raise ValueError(f"{count} scales do not divide an axis of {full} elements")
            factor = factor.repeat_interleave(size or full // count, axis).narrow(axis, 0, full)
    return factor


def _rounded(y: Tensor, out: Tensor) -> Tensor:
    return to_integers(y, torch.int8) if out.dtype == torch.int8 else y


FUNCTIONS: Functions = {
    **by_name(quant_matmul, "QuantMatmulV3 QuantMatmulV4 QuantMatmulV5 QuantMatmulWeightNz"),
    **by_name(
        grouped_matmul,
        """
        GroupedMatmul GroupedMatmulV2 GroupedMatmulV3 GroupedMatmulV4 GroupedMatmulV5
        GroupedMatmulWeightNz
        """,
    ),
    **by_name(grouped_matmul_add, "GroupedMatmulAdd GroupedMatmulAddV2"),
    **by_name(ffn, "FFNV2 FFNV3"),
}
