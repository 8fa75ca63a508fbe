"""Checks a call of an operator that ATen computes, against its signature alone.

ATen checks the rest when it runs, so a mistake in shapes shows at the next synchronisation.
"""

from collections.abc import Sequence

from npumux_protocol.codes import AclError, AclnnCode, Code
from npumux_protocol.dtypes import ELEMENTS
from npumux_protocol.enums import Format
from npumux_protocol.messages import KernelSpec, TensorSpec
from npumux_protocol.operators.aten import ATEN
from npumux_protocol.operators.aten.notation import TENSOR_TYPES, Role

from .kernel import Blueprint, Layout, Piece, Recipe
from .tensors import IN_ATENS_ORDER, Tensor, check_output, check_tensor, is_absent, spans_of

_DTYPES = tuple(ELEMENTS)


def compile_aten(spec: KernelSpec) -> Blueprint:
    try:
        return _compile(spec)
    except ValueError as error:
        raise AclError(AclnnCode.ERR_PARAM_INVALID, f"{spec.name}: {error}") from None


def _compile(spec: KernelSpec) -> Blueprint:
    lengths = {name: value[0] for name, value in spec.attributes if value}
    sides: tuple[list[tuple[str, bool]], ...] = [], []
    parameters = ATEN[spec.name].parameters
    for each in parameters:
        if each.type in TENSOR_TYPES and each.role not in (Role.IGNORED, Role.REFUSED):
            count = 1 if each.type == "tensor" else lengths.get(each.name)
            if type(count) is not int or count > len(spec.inputs) + len(spec.outputs):
                raise ValueError(f"{each.name} has no length")
            sides[each.is_output].extend([(each.name, each.role is not Role.READ)] * count)
    if any(each.role is Role.RESHAPED for each in parameters):
        sides[True].append(("the shapes", True))
    inputs = _tensors(sides[False], spec.inputs, 0)
    outputs = _tensors(sides[True], spec.outputs, len(inputs))
    layouts = (
        tuple(each.layout if each else Layout("") for each in side) for side in (inputs, outputs)
    )
    recipe = Recipe(f"torch:{spec.name}", next(layouts), next(layouts), spec.attributes)
    return Blueprint(
        spec.name, (Piece(recipe),), spans_of(spec, [*filter(None, inputs + outputs)]), ()
    )


def _tensors(
    parameters: Sequence[tuple[str, bool]], specs: Sequence[TensorSpec], first_slot: int
) -> list[Tensor | None]:
    tensors: list[Tensor | None] = []
    for slot, ((name, is_written), spec) in enumerate(
        zip(parameters, specs, strict=True), first_slot
    ):
        tensors.append(
            tensor := None if is_absent(spec) else check_tensor(name, spec, _DTYPES, slot)
        )
        if tensor and tensor.format not in IN_ATENS_ORDER:
            message = f"{name} has format {Format(tensor.format).name} (use ND, or channels first)"
            raise AclError(Code.RT_FEATURE_NOT_SUPPORT, message)
        if tensor and is_written:
            check_output(tensor, tensor.dims)
    return tensors
