"""Makes the recipe of a call that ATen computes."""

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import Format
from npumux_protocol.messages import AttributeSpec, Interface, KernelSpec
from npumux_protocol.operators.legacy.rows import PREFIX
from npumux_protocol.operators.signature import Signature

from .arguments import Arguments
from .aten_shapes import check_shapes
from .kernel import ABSENT, Blueprint, Piece, Recipe
from .tensors import IN_ATENS_ORDER, spans_of


def compile_aten(signature: Signature, spec: KernelSpec, arguments: Arguments) -> Blueprint:
    if spec.infers:
        raise ValueError("its outputs cannot be inferred")
    tensors = [tensor for _, tensor in (*arguments.inputs, *arguments.outputs) if tensor]
    for each in tensors:
        if each.format not in IN_ATENS_ORDER:
            raise AclError(
                Code.RT_FEATURE_NOT_SUPPORT,
                f"{each.name} has format {Format(each.format).name} (use ND, or channels first)",
            )
    check_shapes(signature, arguments)
    attributes = arguments.attributes | arguments.lengths
    recipe = Recipe(
        f"torch:{PREFIX * (spec.interface == Interface.ACLOP)}{signature.name}",
        tuple(tensor.layout if tensor else ABSENT for _, tensor in arguments.inputs),
        tuple(tensor.layout if tensor else ABSENT for _, tensor in arguments.outputs),
        tuple(AttributeSpec(name, (value,)) for name, value in attributes.items()),
    )
    return Blueprint(spec.name, (Piece(recipe),), spans_of(spec, tensors), ())
