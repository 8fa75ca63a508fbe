"""Matches what a call gave with the parameters of its signature."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from npumux_protocol.codes import AclError, Code, unsupported
from npumux_protocol.enums import DataType
from npumux_protocol.messages import Interface, KernelSpec, TensorSpec
from npumux_protocol.operators.signature import (
    IGNORED,
    INDICES,
    REFUSED,
    Attribute,
    InPlace,
    Input,
    Kind,
    Output,
    Scalar,
    Signature,
    Value,
)

from .tensors import Tensor, check_tensor, is_absent

P = TypeVar("P", bound=Input | Output | Attribute)

_SCALAR_DTYPES = {bool: DataType.BOOL, int: DataType.INT64, float: DataType.DOUBLE}
_KINDS: dict[Kind, tuple[tuple[type, ...], str]] = {
    Kind.FLOAT: ((float, int), "a number"),
    Kind.TEXT: ((str,), "text"),
    Kind.INTS: ((tuple,), "a list of integers"),
}


class Arguments(NamedTuple):
    inputs: list[tuple[Input, Tensor | None]]
    attributes: dict[str, Any]
    """By key."""
    scalar_dtypes: dict[Scalar, int]
    scalars: list[float]
    """The values of those that do not come with the launch."""


def match_arguments(signature: Signature, spec: KernelSpec) -> Arguments:
    given = {name: value[0] if len(value) == 1 else None for name, value in spec.attributes}
    named = {
        each.name: each for each in signature.parameters if isinstance(each, Attribute | Scalar)
    }
    for name in given.keys() - named.keys():
        raise ValueError(
            f"there is no attribute {name!r:.80} (it has {', '.join(named) or 'none'})"
        )
    arguments = Arguments([], {}, {}, [])
    for parameter, slot, tensor in spread(_inputs(signature, spec), spec.inputs, "input"):
        if isinstance(parameter, Attribute):
            given[parameter.name] = _host_value(parameter, tensor)
        elif parameter.refused:
            if tensor is not None:
                raise unsupported(parameter.name)
        elif tensor is None:
            arguments.inputs.append((parameter, None))
        else:
            dtypes = parameter.dtypes or signature.dtypes
            arguments.inputs.append((parameter, check_tensor(parameter.name, tensor, dtypes, slot)))
    for name, each in named.items():
        value = given.get(name, each.default)
        if value is None:
            raise ValueError(f"attribute {name} is missing")
        if isinstance(each, Attribute):
            _add_attribute(arguments, each, value)
        elif spec.interface == Interface.ACLNN and name in given:
            arguments.scalar_dtypes[each] = _checked(Attribute(name, Kind.DTYPE, name), value)
        elif type(value) in _SCALAR_DTYPES:
            arguments.scalar_dtypes[each] = _SCALAR_DTYPES[type(value)]
            arguments.scalars.append(value)
        else:
            raise ValueError(f"attribute {name} must be a number")
    return arguments


def spread(
    parameters: Sequence[P], specs: Sequence[TensorSpec], role: str
) -> Iterator[tuple[P, int, TensorSpec | None]]:
    """Each parameter with its place and its tensor, and a list once for each of its tensors."""
    count = len(specs)
    while count and is_absent(specs[count - 1]):
        count -= 1
    length = max(count - len(parameters) + 1, 1)
    slots = [one for one in parameters for _ in range(length if getattr(one, "many", 0) else 1)]
    required = [index for index, each in enumerate(slots) if not _is_optional(each)]
    if not max(required, default=-1) < count <= len(slots):
        names = ", ".join(each.name for each in parameters) or "none"
        raise ValueError(f"{count} {role}s were given (it takes {names})")
    for slot, parameter in enumerate(slots):
        is_given = slot < count and not is_absent(specs[slot])
        if not is_given and not _is_optional(parameter):
            raise ValueError(f"{role} {parameter.name} is missing")
        yield parameter, slot, specs[slot] if is_given else None


def _is_optional(parameter: Input | Output | Attribute) -> bool:
    return getattr(parameter, "optional", False) or getattr(parameter, "refused", False)


def _inputs(signature: Signature, spec: KernelSpec) -> list[Input | Attribute]:
    takes_host_inputs = spec.interface == Interface.ACLOP
    return [
        Input(each.name) if isinstance(each, InPlace) else each
        for each in signature.parameters
        if isinstance(each, Input | InPlace)
        or (isinstance(each, Attribute) and each.is_input and takes_host_inputs)
    ]


def _host_value(parameter: Attribute, spec: TensorSpec | None) -> Value:
    assert spec is not None
    tensor = check_tensor(parameter.name, spec, INDICES, 0)
    if spec.constant is None and all(spec.dims):
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            f"{parameter.name} decides the result's shape, so npumux needs it in host memory "
            "(use aclSetTensorConst or aclSetTensorPlaceMent)",
        )
    elements = memoryview(tensor.layout.constant)
    values = tuple(elements.cast("q") if tensor.dtype is DataType.INT64 else elements.cast("i"))
    return values[0] if parameter.kind is Kind.INT and len(values) == 1 else values


def _add_attribute(arguments: Arguments, parameter: Attribute, given: Any) -> None:
    value = _checked(parameter, given)
    if parameter.key == REFUSED:
        if value != parameter.default:
            raise unsupported(f"{parameter.name} {value!r:.80}")
    elif parameter.key != IGNORED:
        arguments.attributes[parameter.key] = value


def _checked(parameter: Attribute, value: Any) -> Any:
    types, wanted = _KINDS.get(parameter.kind, ((int,), "an integer or a boolean"))
    items = value if isinstance(value, tuple) else ()
    if not isinstance(value, types) or any(type(item) is not int for item in items):
        raise ValueError(f"attribute {parameter.name} must be {wanted}")
    value = float(value) if parameter.kind is Kind.FLOAT else value  # type: ignore[arg-type]
    value = int(value) if types == (int,) else value
    allowed = parameter.allowed
    if isinstance(allowed, range) and value not in allowed:
        raise ValueError(f"{parameter.name} is {value}, not from {allowed[0]} to {allowed[-1]}")
    if allowed is not None and value not in allowed:
        raise ValueError(f"{parameter.name} is {value!r:.80}, not one of {allowed}")
    return value
