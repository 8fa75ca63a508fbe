"""Applies an operator's chip rules to a call, to find why the chip would refuse it."""

from collections.abc import Iterator
from functools import reduce
from math import prod

from npumux_protocol.chip import Architecture
from npumux_protocol.codes import AclnnCode
from npumux_protocol.dtypes import ELEMENTS, INTEGERS, REALS, converts, promote
from npumux_protocol.enums import DataType, Format
from npumux_protocol.operators import chip_rule as rules
from npumux_protocol.operators.chip_rule import CHANNELS_FIRST, NEGATIVE_EXPONENT, ChipRule

from .chip_attention import attention_refusals
from .chip_call import ChipCall, Refusal, wrong_dtype
from .tensors import Tensor

_LOWERING_MATH_TYPES = (1, 2)
"""The values of `cubeMathType` that allow float32 to be multiplied as float16."""


def first_refusal(chip_rules: tuple[ChipRule, ...], call: ChipCall) -> Refusal | None:
    """The first rule that the call breaks, but a fatal refusal comes before any other."""
    operands = call.inputs or call.outputs
    # Many operators return at once if there is nothing to compute, before any check.
    if operands and not all(operands[0].dims):
        return None
    refusals = [*_bfloat16(call), *(each for rule in chip_rules for each in _apply(rule, call))]
    return max(refusals, key=lambda each: each.is_fatal, default=None)


def _apply(rule: ChipRule, call: ChipCall) -> Iterator[Refusal]:
    is_310p = call.chip.architecture is Architecture.ASCEND_310P
    match rule:
        case rules.Promoted():
            yield from _promoted(rule, call)
        case rules.Dtypes():
            accepted = rule.on(call.chip.architecture)
            for each in call.filled(rule.operands):
                if each.dtype not in accepted:
                    yield Refusal(wrong_dtype(each.name, each.dtype, accepted))
                    break
        case rules.SameDtype():
            tensors = call.filled(rule.operands)
            if len({each.dtype for each in tensors}) > 1:
                found = ", ".join(map(_described, tensors))
                yield Refusal(f"the dtypes must be the same, but {found}")
        case rules.SameShape():
            yield from _same_shape(rule, call)
        case rules.Holds():
            for output in call.filled(rule.output):
                for each in call.filled(rule.inputs):
                    if not converts(each.dtype, output.dtype):
                        yield Refusal(f"{_described(output)}, and cannot hold {each.layout.dtype}")
        case rules.Rank():
            for each in call.tensors(rule.operands):
                if len(each.dims) < rule.least:
                    reason = f"{each.name} has fewer than {rule.least} dimensions"
                    yield Refusal(reason, is_fatal=True)
                if len(each.dims) > rule.most:
                    yield Refusal(f"{each.name} has more than {rule.most} dimensions")
        case rules.ChannelsFirst():
            for each in call.tensors(rule.operands):
                rank = len(each.dims)
                if rank in rule.ranks and each.format != (wanted := CHANNELS_FIRST[rank]):
                    found = Format(each.format).name
                    yield Refusal(f"{each.name} has format {found}, and must have {wanted.name}")
        case rules.OnCube() if is_310p:
            is_float32 = any(each.dtype is DataType.FLOAT for each in call.filled(rule.operands))
            if is_float32 and call.attributes["cubeMathType"] not in _LOWERING_MATH_TYPES:
                yield Refusal("it multiplies float32 only as float16, with cubeMathType 1 or 2")
        case rules.Required() if rule.attribute not in call.given:
            yield Refusal(f"attribute {rule.attribute} is missing")
        case rules.Undilated():
            if any(each != 1 for each in call.attributes["dilation"]):
                yield Refusal("dilation must be 1")
        case rules.NaturalExponent():
            if NEGATIVE_EXPONENT in call.attributes and call.inputs[0].dtype in INTEGERS:
                yield Refusal("integers cannot be raised to a negative power")
        case rules.NotOn310P() if is_310p:
            yield Refusal("the chip has no kernel for it", AclnnCode.ERR_INNER_NULLPTR)
        case rules.Attention():
            yield from attention_refusals(rule, call)


def _bfloat16(call: ChipCall) -> Iterator[Refusal]:
    if not call.chip.has_bfloat16:
        for each in (*call.inputs, *call.outputs):
            if each.dtype is DataType.BF16:
                yield Refusal(f"{_described(each)}, which the chip does not have")
                return


def _promoted(rule: rules.Promoted, call: ChipCall) -> Iterator[Refusal]:
    names = rule.operands.split()
    given: list[int] = [each.dtype for each in call.tensors(rule.operands)]
    given += [dtype for name, dtype in call.scalar_dtypes.items() if name in names]
    if given and all(each in REALS for each in given):
        common, accepted = reduce(promote, map(DataType, given)), rule.on(call.chip.architecture)
        if common not in accepted:
            yield Refusal(wrong_dtype(f"the promotion of {' and '.join(names)}", common, accepted))


def _same_shape(rule: rules.SameShape, call: ChipCall) -> Iterator[Refusal]:
    tensors = call.tensors(rule.operands)
    if len({each.dims for each in tensors}) > 1:
        # With one input, the result has that input's shape in npumux too.
        is_unary = len(call.inputs) == len(call.outputs) == 1
        counts = {prod(each.dims) for each in tensors}
        names = " and ".join(each.name for each in tensors)
        is_fatal = is_unary and len(counts - {0}) > 1
        yield Refusal(f"{names} must have the same shape", is_fatal=is_fatal)


def _described(tensor: Tensor) -> str:
    return f"{tensor.name} is {ELEMENTS[tensor.dtype].name}"
