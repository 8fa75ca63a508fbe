"""Finds the common mistakes in the shapes of ATen's operators, so that they fail at the call.

ATen's own rules are complete, but the daemon does not load PyTorch. These refuse only what ATen
would refuse too, and leave any other mistake to show at the next synchronisation.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from npumux_protocol.operators.aten import FAMILIES
from npumux_protocol.operators.signature import Access, Signature

from .arguments import Arguments
from .shapes import axis_of, broadcast, check_shape, check_stretches, show
from .tensors import Tensor


class _Call(NamedTuple):
    inputs: list[Tensor]
    """Those that were given, in the order of their parameters."""
    target: Tensor
    """The first tensor that is written."""
    attributes: Mapping[str, Any]


def check_shapes(signature: Signature, arguments: Arguments) -> None:
    """Raises `ValueError` with the cause, if the call is sure to fail."""
    if (rule := _RULES.get(signature.function)) is None:
        return
    operands = *arguments.inputs, *arguments.outputs
    written = [each for operand, each in operands if each and Access.WRITE in operand.access]
    # An engine skips a call that has nothing to write.
    if written and all(written[0].dims):
        inputs = [each for _, each in arguments.inputs if each]
        rule(_Call(inputs, written[0], arguments.attributes))


def _elementwise(call: _Call) -> None:
    """An engine lets the target differ from the result by axes of size 1."""
    result, target = broadcast(*(each.dims for each in call.inputs)), call.target
    if [each for each in result if each != 1] != [each for each in target.dims if each != 1]:
        check_shape(target.name, target.dims, result)


def _masked_fill(call: _Call) -> None:
    x, mask, *_ = call.inputs
    check_stretches(mask.name, mask.dims, x.dims)


def _product(ranks: tuple[int, int], call: _Call) -> None:
    """The last two inputs are the factors. Any axis before the last two is a batch."""
    left, right = call.inputs[-2:]
    if (len(left.dims), len(right.dims)) != ranks:
        raise ValueError(f"{left.name} and {right.name} must have ranks {ranks[0]} and {ranks[1]}")
    if left.dims[-1] != right.dims[-2:][0] or left.dims[:-2] != right.dims[:-2]:
        raise ValueError(f"shapes {show(left.dims)} and {show(right.dims)} cannot be multiplied")


def _stack(call: _Call) -> None:
    for index, each in enumerate(call.inputs):
        check_shape(f"tensor {index}", each.dims, call.inputs[0].dims)


def _scatter(call: _Call) -> None:
    x, index, *_ = call.inputs
    if all(index.dims) and len(index.dims or (1,)) != len(x.dims or (1,)):
        raise ValueError(f"{index.name} must have as many dimensions as {x.name}")


def _top_k(call: _Call) -> None:
    k, size = call.attributes["k"], _size_along_dim(call)
    if not 0 <= k <= size:
        raise ValueError(f"k is {k}, and must be from 0 to {size}")


def _glu(call: _Call) -> None:
    if (size := _size_along_dim(call)) % 2:
        raise ValueError(f"the axis to halve has the odd size {size}")


def _size_along_dim(call: _Call) -> int:
    dims = call.inputs[0].dims or (1,)
    return dims[axis_of(dims, call.attributes["dim"])]


_RULES: dict[str, Callable[[_Call], None]] = {
    **{each.function: _elementwise for each in FAMILIES["Elementwise"]},
    **dict.fromkeys(("MaskedFillScalar", "MaskedFillTensor"), _masked_fill),
    **dict.fromkeys(("Addbmm", "Baddbmm"), partial(_product, (3, 3))),
    "Addmm": partial(_product, (2, 2)),
    **dict.fromkeys(("Addmv", "Mv"), partial(_product, (2, 1))),
    "Dot": partial(_product, (1, 1)),
    "Stack": _stack,
    **dict.fromkeys(("Scatter", "ScatterValue", "ScatterAdd"), _scatter),
    **dict.fromkeys(("Topk", "TopkV2"), _top_k),
    "Glu": _glu,
}
