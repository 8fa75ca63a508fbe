"""Checks one call against the operator table."""

from collections.abc import Iterable, Sequence

from npumux_protocol.codes import AclError, AclnnCode, Code
from npumux_protocol.enums import DataType
from npumux_protocol.limits import ATTRIBUTE_DEPTH, OPERANDS
from npumux_protocol.messages import AttributeSpec, Interface, KernelSpec
from npumux_protocol.operators import ACLNN, ACLOP
from npumux_protocol.operators.signature import (
    DELAY,
    Attribute,
    InPlace,
    Output,
    Signature,
    Typing,
)

from .arguments import Arguments, match_arguments, spread
from .kernel import Blueprint, Layout, Piece, Recipe
from .promotion import check_result_fits, common_dtype, inferred_dtype, route
from .shape_rules import EXACT, rule_for
from .shapes import Dims
from .tensors import (
    Tensor,
    check_formats_agree,
    check_output,
    check_tensor,
    dense,
    describe,
    dtype_name,
    spans_of,
)

_ABSENT = Layout("")

SIGNATURES: dict[int, dict[str, Signature]] = {
    Interface.ACLOP: {each.name: each for each in ACLOP},
    Interface.ACLNN: {each.name: each for each in ACLNN},
    Interface.PYTHON: {
        **{each.name: each for each in ACLOP},
        **{f"aclnn{each.name}": each for each in ACLNN if not each.name.startswith("Inplace")},
    },
}


def signature_of(spec: KernelSpec) -> Signature | None:
    return SIGNATURES.get(spec.interface, {}).get(spec.name)


def check_bounds(spec: KernelSpec) -> None:
    """What holds for every operator, whether or not it is in the table."""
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


def compile_operator(signature: Signature, spec: KernelSpec) -> Blueprint:
    try:
        return _compile(signature, spec)
    except ValueError as error:
        is_aclnn = spec.interface == Interface.ACLNN
        code = AclnnCode.ERR_PARAM_INVALID if is_aclnn else Code.INVALID_PARAM
        raise AclError(code, f"{spec.name}: {error}") from None
    except AclError as error:
        raise AclError(error.code, f"{spec.name}: {error.message}") from None
    except Exception as error:
        # This runs in the daemon's loop, where a fault in one rule must cost only the call.
        message = f"{spec.name} cannot be compiled: {error!r:.500}"
        raise AclError(Code.OP_LOAD_FAILED, message) from None


def _compile(signature: Signature, spec: KernelSpec) -> Blueprint:
    arguments = match_arguments(signature, spec)
    if signature.function == DELAY:
        list(spread([], spec.outputs, "output"))
        piece = Piece(Recipe(DELAY), arguments.attributes["microseconds"] * 1000)
        return Blueprint(spec.name, (piece,), spans_of(spec, []), ())

    named = arguments.attributes.pop("dtype", DataType.DT_UNDEFINED)
    common = common_dtype(signature, arguments, named)
    dims = [tensor and tensor.dims for _, tensor in arguments.inputs]
    inference = rule_for(signature.function)(*dims, **signature.fixed, **arguments.attributes)
    outputs = _outputs(signature, spec, arguments, inference.outputs, common, named)
    tensors = [tensor for _, tensor in (*arguments.inputs, *outputs) if tensor]
    check_formats_agree(tensors, signature.function)

    widens = signature.function not in EXACT

    def layout(tensor: Tensor | None, has_own_dtypes: object) -> Layout:
        if tensor is None:
            return _ABSENT
        wanted = tensor.dtype if has_own_dtypes or signature.typing is Typing.FREE else common
        return tensor.layout._replace(via=route(tensor.dtype, wanted, widens))

    scalar_via: tuple[str, ...] = ()
    if any(scalar.is_operand for scalar in arguments.scalar_dtypes):
        # Arithmetic keeps a scalar's precision, and a comparison rounds it as the tensor is.
        is_comparison = bool(outputs[0][0].dtypes)
        scalar_via = route(None, common, widens)[0 if is_comparison else -1 :]
    recipe = Recipe(
        signature.function,
        tuple(layout(tensor, each.dtypes) for each, tensor in arguments.inputs),
        tuple(layout(tensor, each.dtypes) for each, tensor in outputs),
        tuple(AttributeSpec(name, (value,)) for name, value in inference.attributes.items()),
        tuple(arguments.scalars),
        scalar_via,
    )
    results = [tensor for _, tensor in outputs if tensor]
    return Blueprint(spec.name, (Piece(recipe),), spans_of(spec, tensors), describe(results))


def _outputs(
    signature: Signature,
    spec: KernelSpec,
    arguments: Arguments,
    shapes: Sequence[Dims],
    common: DataType,
    named: int,
) -> list[tuple[Output, Tensor | None]]:
    parameters = [
        Output(each.name) if isinstance(each, InPlace) else each
        for each in signature.parameters
        if isinstance(each, Output | InPlace)
    ]
    specs = spec.outputs
    if spec.infers:
        each_of = parameters * len(shapes) if parameters[0].many else parameters
        specs = tuple(
            dense(inferred_dtype(signature, parameter, common, named), dims)
            for parameter, dims in zip(each_of, shapes, strict=True)
        )
    given = list(spread(parameters, specs, "output"))
    if len(given) != len(shapes):
        raise ValueError(f"{len(given)} outputs were given, but there are {len(shapes)} results")

    inputs = [tensor for each, tensor in arguments.inputs if tensor and not each.dtypes]
    outputs: list[tuple[Output, Tensor | None]] = []
    for (parameter, slot, found), dims in zip(given, shapes, strict=True):
        if found is None:
            outputs.append((parameter, None))
            continue
        dtypes = parameter.dtypes or signature.dtypes
        tensor = check_tensor(parameter.name, found, dtypes, len(spec.inputs) + slot)
        check_output(tensor, dims)
        if parameter.dtypes or signature.typing is Typing.FREE:
            _check_is_as_named(signature, tensor, named)
        else:
            check_result_fits(signature, tensor, inputs, common)
        outputs.append((parameter, tensor))
    return outputs


def _check_is_as_named(signature: Signature, output: Tensor, named: int) -> None:
    if named not in (DataType.DT_UNDEFINED, output.dtype):
        attributes = (each for each in signature.parameters if isinstance(each, Attribute))
        name = next(each.name for each in attributes if each.key == "dtype")
        raise ValueError(f"{name} is {dtype_name(named)}, but {output.name} is {output.dtype.name}")
