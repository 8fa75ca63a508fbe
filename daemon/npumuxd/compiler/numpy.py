"""Makes the recipe of a call that NumPy computes, after checking its shapes and result dtypes."""

from collections.abc import Sequence

from npumux_protocol.enums import DataType
from npumux_protocol.messages import AttributeSpec, KernelSpec
from npumux_protocol.operators.signature import Attribute, InPlace, Output, Signature, Typing

from .arguments import Arguments, Matched, match_inferred
from .kernel import ABSENT, Blueprint, Layout, Piece, Recipe
from .promotion import check_result_fits, common_dtype, conversions, inferred_dtype, result_dtype
from .shape_rules import MOVES_ONLY, shape_rule_for
from .shapes import Dims
from .tensors import Tensor, as_result, check_formats_agree, dense, describe, dtype_name, spans_of


def compile_numpy(signature: Signature, spec: KernelSpec, arguments: Arguments) -> Blueprint:
    if not arguments.inputs:
        raise ValueError("the list of tensors is empty")
    named = arguments.attributes.pop("dtype", DataType.DT_UNDEFINED)
    common = common_dtype(signature, arguments, named)
    dims = [tensor and tensor.dims for _, tensor in arguments.inputs]
    inference = shape_rule_for(signature.function)(*dims, **signature.fixed, **arguments.attributes)
    outputs = _outputs(signature, spec, arguments, inference.outputs, common, named)
    tensors = [tensor for _, tensor in (*arguments.inputs, *outputs) if tensor]
    check_formats_agree(tensors, signature.function)

    widens = signature.function not in MOVES_ONLY

    def layout(matched: Matched, shared: DataType) -> Layout:
        parameter, tensor = matched
        if tensor is None:
            return ABSENT
        wanted = tensor.dtype if parameter.dtypes or signature.typing is Typing.FREE else shared
        via = conversions(tensor.dtype, wanted, widens)
        # A product widens its weight itself, a block at a time.
        return tensor.layout._replace(via=() if parameter.is_weight and len(via) == 1 else via)

    scalar_via: tuple[str, ...] = ()
    if any(scalar.is_operand for scalar in arguments.scalar_dtypes):
        # Arithmetic keeps a scalar's precision, and a comparison rounds it as the tensor is.
        is_comparison = bool(outputs[0][0].dtypes)
        scalar_via = conversions(None, common, widens)[0 if is_comparison else -1 :]
    recipe = Recipe(
        signature.function,
        tuple(layout(each, common) for each in arguments.inputs),
        tuple(layout(each, result_dtype(signature, common)) for each in outputs),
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
) -> list[Matched]:
    """The tensors that receive the results, each laid out in its result's shape."""
    given = [each for each in arguments.inputs if isinstance(each[0], InPlace)] or arguments.outputs
    if spec.infers and not given:
        parameters = [each for each in signature.parameters if isinstance(each, Output)]
        parameters *= len(shapes) if parameters[0].many else 1
        inferred = [
            dense(inferred_dtype(signature, parameter, common, named), dims)
            for parameter, dims in zip(parameters, shapes, strict=True)
        ]
        given = match_inferred(signature, spec, inferred)
    if len(given) != len(shapes):
        raise ValueError(f"{len(given)} outputs were given, but there are {len(shapes)} results")

    inputs = [tensor for each, tensor in arguments.inputs if tensor and not each.dtypes]
    outputs: list[Matched] = []
    for (parameter, tensor), dims in zip(given, shapes, strict=True):
        if tensor is not None:
            tensor = as_result(tensor, dims, parameter.any_shape)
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
