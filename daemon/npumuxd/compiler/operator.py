"""Compiles one call of an operator that is in the tables.

Every call is first checked against its signature. Its back end then makes the recipe, and the
chip's rules say whether the real chip would refuse it.
"""

from collections.abc import Iterable

from npumux_protocol.chip import DEFAULT_CHIP, Chip
from npumux_protocol.codes import AclError, AclnnCode, Code
from npumux_protocol.limits import ATTRIBUTE_DEPTH, OPERANDS
from npumux_protocol.messages import Interface, KernelSpec
from npumux_protocol.operators import ACLNN, ACLOP, LEGACY
from npumux_protocol.operators.signature import DELAY, BackEnd, InPlace, Signature

from .aclnn_workspace import workspace_bytes
from .arguments import Arguments, match_arguments
from .aten import compile_aten
from .chip_call import ChipCall
from .chip_rules import first_refusal
from .kernel import Blueprint, Piece, Recipe
from .legacy import completed
from .numpy import compile_numpy
from .tensors import spans_of

_BACK_ENDS = {BackEnd.NUMPY: compile_numpy, BackEnd.ATEN: compile_aten}

SIGNATURES: dict[int, dict[str, Signature]] = {
    Interface.ACLOP: {each.name: each for each in (*ACLOP, *LEGACY)},
    Interface.ACLNN: {each.name: each for each in ACLNN},
    # Python allocates the outputs itself, so it needs operators whose shapes can be inferred.
    Interface.PYTHON: {
        **{each.name: each for each in ACLOP},
        **{
            f"aclnn{each.name}": each
            for each in ACLNN
            if each.back_end is BackEnd.NUMPY and not isinstance(each.parameters[0], InPlace)
        },
    },
}


def signature_of(spec: KernelSpec) -> Signature | None:
    return SIGNATURES.get(spec.interface, {}).get(spec.name)


def check_bounds(spec: KernelSpec) -> None:
    """Checks the limits that hold for every call, including those of other packages' operators."""
    if max(len(spec.inputs), len(spec.outputs)) > OPERANDS:
        message = f"{spec.name:.80}: there are more than {OPERANDS} inputs, or outputs"
        raise AclError(Code.INVALID_PARAM, message)
    values = [item for attribute in spec.attributes for item in attribute.value]
    for _ in range(ATTRIBUTE_DEPTH):
        values = [item for value in values for item in _items(value)]
    if any(isinstance(value, tuple | dict) for value in values):
        message = f"{spec.name:.80}: an attribute nests more than {ATTRIBUTE_DEPTH} deep"
        raise AclError(Code.INVALID_PARAM, message)


def _items(value: object) -> Iterable[object]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ()


def compile_operator(
    signature: Signature, spec: KernelSpec, chip: Chip = DEFAULT_CHIP
) -> Blueprint:
    try:
        return _compile(signature, spec, chip)
    except ValueError as error:
        is_aclnn = spec.interface == Interface.ACLNN
        code = AclnnCode.ERR_PARAM_INVALID if is_aclnn else Code.INVALID_PARAM
        raise AclError(code, f"{spec.name}: {error}") from None
    except AclError as error:
        raise AclError(error.code, f"{spec.name}: {error.message}") from None
    except Exception as error:
        # This runs in the daemon's loop, where a fault in one shape rule must cost only the call.
        message = f"{spec.name} cannot be compiled: {error!r:.500}"
        raise AclError(Code.OP_LOAD_FAILED, message) from None


def _compile(signature: Signature, spec: KernelSpec, chip: Chip) -> Blueprint:
    if spec.interface == Interface.ACLOP and signature.back_end is BackEnd.ATEN:
        spec = completed(signature, spec)
    arguments = match_arguments(signature, spec)
    if signature.function == DELAY:
        piece = Piece(Recipe(DELAY), arguments.attributes["microseconds"] * 1000)
        return Blueprint(spec.name, (piece,), spans_of(spec, []), ())
    refusal = first_refusal(signature.chip_rules, ChipCall(chip, signature, spec, arguments))
    if refusal is None:
        return _blueprint(signature, spec, arguments)

    is_aclnn = spec.interface == Interface.ACLNN
    code = refusal.code if is_aclnn else Code.INVALID_PARAM
    try:
        blueprint = _blueprint(signature, spec, arguments)
    except ValueError as error:
        raise AclError(code, str(error)) from None
    if refusal.is_fatal:
        raise AclError(code, refusal.reason)
    text = f"{chip.name} refuses {'aclnn' * is_aclnn}{spec.name}: {refusal.reason}"
    return blueprint._replace(chip_refusal=text, chip_refusal_code=code.value)


def _blueprint(signature: Signature, spec: KernelSpec, arguments: Arguments) -> Blueprint:
    blueprint = _BACK_ENDS[signature.back_end](signature, spec, arguments)
    if spec.interface == Interface.ACLNN:
        blueprint = blueprint._replace(facts=(workspace_bytes(signature, arguments),))
    for name, value in spec.attributes:
        if name == "cubeMathType" and value and type(value[0]) is int:
            recipe = blueprint.pieces[0].recipe._replace(cube_math_type=value[0])
            blueprint = blueprint._replace(pieces=(Piece(recipe),))
    return blueprint
