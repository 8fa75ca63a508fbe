"""Rope and SelfAttention, whose tensors hold the tokens of all sequences end to end."""

from itertools import accumulate
from math import prod

from npumux import ArgumentError
from npumux._operators.trace import Trace, Value

from ._lowering import Lowering, apply, lowering, refuse_changed, unsupported
from ._params import RopeParam, SelfAttentionParam


@lowering.register
def _rope(param: RopeParam) -> Lowering:
    refuse_changed(param, "cos_format")

    def lower(trace: Trace, q: Value, k: Value, cos: Value, sin: Value, _: Value) -> list[Value]:
        if len(cos.spec.shape) != 2:
            raise ArgumentError(f"cos is {cos.spec}, and must be tokens by head size")
        tokens, width = cos.spec.shape
        mode = {width: 1, 2: 0, 4: 2}.get(param.rotary_coeff)
        if mode is None:
            raise unsupported(f"rotary_coeff {param.rotary_coeff} (it has 2, 4 and the head size)")
        angles = [each.reshape((tokens, 1, width)) for each in (cos, sin)]

        def turn(x: Value) -> Value:
            if tokens not in (prod(x.spec.shape[:1]), prod(x.spec.shape[:2])):
                raise ArgumentError(f"{x.spec} does not have the {tokens} tokens of cos")
            heads = x.reshape((tokens, -1, width))
            turned = apply(trace, "RotaryPositionEmbedding", heads, *angles, mode=mode)
            return turned.reshape(x.spec.shape)

        return [turn(q), turn(k)]

    return Lowering(5, 2, lower)


@lowering.register
def _self_attention(param: SelfAttentionParam) -> Lowering:
    kinds, masks = SelfAttentionParam.CalcType, SelfAttentionParam.MaskType
    if param.calc_type != kinds.PA_ENCODER:
        raise unsupported(f"calc_type {kinds(param.calc_type).name} (it has PA_ENCODER)")
    if param.mask_type not in (masks.MASK_TYPE_UNDEFINED, masks.MASK_TYPE_NORM):
        raise unsupported(masks(param.mask_type).name)
    refuse_changed(param, "batch_run_status_enable", "clamp_type", "input_layout")
    refuse_changed(param, "out_data_type", "mla_v_head_size", "window_size")
    if param.head_num <= 0:
        raise ArgumentError(f"head_num is {param.head_num}, and must be positive")
    heads = (param.head_num, *[param.kv_head_num or param.head_num] * 2)
    scale = param.q_scale * param.qk_scale

    def lower(trace: Trace, *inputs: Value) -> list[Value]:
        *masked, seqlen = inputs[3:]
        lengths, shape = seqlen.elements, inputs[0].spec.shape
        if not lengths or seqlen.spec.dtype != "int32" or min(lengths) < 0:
            raise ArgumentError("seqlen must be an input that lists lengths as int32")
        tokens = sum(lengths)
        if len(shape) < 2 or tokens not in (shape[0], shape[0] * shape[1]):
            raise ArgumentError(
                f"seqlen adds up to {tokens} tokens, but the query is {inputs[0].spec}"
            )
        qkv = [x.reshape((1, tokens, count, -1)) for x, count in zip(inputs, heads, strict=False)]
        # The vendor marks a hidden key with 1 or with a large negative number, by dtype.
        mask = apply(trace, "Cast", masked[0], dst_type="bool") if masked else None
        parts = []
        for index, (end, length) in enumerate(zip(accumulate(lengths), lengths, strict=True)):
            own = [_part(trace, x, (0, end - length, 0, 0), (1, length, -1, -1)) for x in qkv]
            own_mask = mask and _mask_of(trace, mask, index, length)
            parts.append(apply(trace, "Attention", *own, own_mask, scale=scale))
        whole = apply(trace, "Concat", *parts, concat_dim=1) if len(parts) > 1 else parts[0]
        return [whole.reshape((*shape[:-1], -1))]

    count = 4 if param.mask_type == masks.MASK_TYPE_UNDEFINED else 5
    return Lowering(count, 1, lower, frozenset({count - 1}))


def _mask_of(trace: Trace, mask: Value, sequence: int, length: int) -> Value:
    mask = mask.reshape((-1, *mask.spec.shape[-2:]))
    return _part(trace, mask, (sequence * (mask.spec.shape[0] > 1), 0, 0), (1, length, length))


def _part(trace: Trace, x: Value, offsets: tuple[int, ...], size: tuple[int, ...]) -> Value:
    if not any(offsets) and all(a in (-1, b) for a, b in zip(size, x.spec.shape, strict=False)):
        return x
    return apply(trace, "Slice", x, offsets=offsets, size=size)
