"""Matches the arguments of a call with the parameters of its signature, and checks each one."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from npumux_protocol.codes import AclError, Code, unsupported
from npumux_protocol.enums import DataType
from npumux_protocol.limits import OPERANDS
from npumux_protocol.messages import Interface, KernelSpec, TensorSpec
from npumux_protocol.operators.chip_rule import NEGATIVE_EXPONENT
from npumux_protocol.operators.signature import (
    ANY,
    INDICES,
    Access,
    Attribute,
    BackEnd,
    InPlace,
    Input,
    Kind,
    Operand,
    Output,
    Scalar,
    Signature,
    Support,
    Value,
)

from .tensors import Tensor, check_tensor, check_writable, is_absent
from .weights import check_weight

P = TypeVar("P", bound=Operand | Attribute)
Matched = tuple[Operand, Tensor | None]
"""A parameter with its tensor, or with None if that was left out or is not used."""

_SCALAR_DTYPES = {bool: DataType.BOOL, int: DataType.INT64, float: DataType.DOUBLE}
_KINDS: dict[Kind, tuple[tuple[type, ...], str]] = {
    Kind.FLOAT: ((float, int), "a number"),
    Kind.FLOAT32: ((float, int), "a number"),
    Kind.TEXT: ((str,), "text"),
    Kind.CONST_TEXT: ((str,), "text"),
    Kind.INTS: ((tuple,), "a list of integers"),
    Kind.BOOLS: ((tuple,), "a list of booleans"),
}
_SHAPES = Output("the shapes", (DataType.INT64,))
"""The last output that the shim adds, in which the engine notes the shapes of resized ones."""


@dataclass
class Arguments:
    """The checked arguments of one call. A list has an entry for each of its tensors."""

    inputs: list[Matched] = field(default_factory=list)
    outputs: list[Matched] = field(default_factory=list)
    """Empty if the call asks for them to be inferred."""
    lengths: dict[str, int] = field(default_factory=dict)
    """The length of each list of tensors, if the caller stated it."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """The values that the back end is given, by key."""
    scalar_dtypes: dict[Scalar, int] = field(default_factory=dict)
    scalars: list[float] = field(default_factory=list)
    """The values of the scalars that do not come with the launch."""


def match_arguments(signature: Signature, spec: KernelSpec) -> Arguments:
    """Raises `ValueError` for a wrong argument, and `AclError` for an unsupported one."""
    given = {name: value[0] if len(value) == 1 else None for name, value in spec.attributes}
    given.pop(NEGATIVE_EXPONENT, None)  # Only the chip's rules read it.
    arguments = Arguments()
    if spec.interface == Interface.ACLNN:
        lists = [each for each in _operands(signature) if each.many and each.name in given]
        arguments.lengths = {each.name: _length(each, given.pop(each.name)) for each in lists}
    named = {
        each.name: each for each in signature.parameters if isinstance(each, Attribute | Scalar)
    }
    for name in given.keys() - named.keys():
        raise ValueError(
            f"there is no attribute {name!r:.80} (it has {', '.join(named) or 'none'})"
        )

    operands = _Operands(signature, spec, given)
    inputs = _inputs(signature, spec)
    for parameter, slot, tensor in _spread(inputs, spec.inputs, "input", arguments.lengths):
        if isinstance(parameter, Attribute):
            given[parameter.name] = _host_value(parameter, tensor)
        elif parameter.support is Support.USED:
            arguments.inputs.append(operands.match(parameter, tensor, slot))
        elif tensor is not None and all(tensor.dims):
            raise unsupported(parameter.name)
    for name, each in named.items():
        value = given.get(name, each.default)
        if isinstance(each, Attribute):
            _add_attribute(arguments, each, value)
        elif spec.interface != Interface.ACLNN:
            _add_fixed_scalar(arguments, each, value)
        elif name in given:
            arguments.scalar_dtypes[each] = _checked(Attribute(name, Kind.DTYPE), value)
    if not spec.infers:
        arguments.outputs = operands.outputs(spec.outputs, arguments.lengths)
    return arguments


def match_inferred(
    signature: Signature, spec: KernelSpec, outputs: Sequence[TensorSpec]
) -> list[Matched]:
    """Checks outputs that a shape rule has inferred, as if the call had given them."""
    return _Operands(signature, spec, {}).outputs(outputs, {})


class _Operands:
    """Checks the tensors of one call, in the order of their parameters."""

    def __init__(self, signature: Signature, spec: KernelSpec, given: Mapping[str, Any]) -> None:
        self._signature = signature
        self._spec = spec
        self._given = given
        self._flags_taken = Counter[str]()
        outputs = [each for each in spec.outputs if not is_absent(each)]
        self._has_no_result = bool(outputs) and not any(all(each.dims) for each in outputs)

    def outputs(self, specs: Sequence[TensorSpec], lengths: Mapping[str, int]) -> list[Matched]:
        parameters = [each for each in _operands(self._signature) if isinstance(each, Output)]
        parameters += [_SHAPES] * any(each.resized for each in parameters)
        matched = []
        for parameter, slot, tensor in _spread(parameters, specs, "output", lengths):
            if parameter.support is Support.USED:
                matched.append(self.match(parameter, tensor, len(self._spec.inputs) + slot))
            elif tensor is not None and all(tensor.dims):
                raise unsupported(parameter.name)
        return matched

    def match(self, parameter: Operand, spec: TensorSpec | None, slot: int) -> Matched:
        access = parameter.access
        if parameter.when and not any(map(self._take_flag, parameter.when)):
            access &= Access.READ
        if spec is None or (isinstance(parameter, Output) and not access):
            return parameter, None
        # ATen looks at a dtype only if it has elements to compute with.
        is_idle = self._has_no_result or not all(spec.dims)
        takes_any = is_idle and self._signature.back_end is BackEnd.ATEN
        dtypes = ANY if takes_any else parameter.dtypes or self._signature.dtypes
        check = check_weight if parameter.is_weight else check_tensor
        tensor = check(parameter.name, spec, dtypes, slot)
        if Access.WRITE in access and not parameter.may_overlap:
            check_writable(tensor)
        return parameter, tensor._replace(layout=tensor.layout._replace(access=access.value))

    def _take_flag(self, name: str) -> bool:
        flag = self._given.get(name)
        if not isinstance(flag, tuple):
            return bool(flag)
        self._flags_taken[name] += 1
        return any(flag[self._flags_taken[name] - 1 :][:1])


def _operands(signature: Signature) -> list[Operand]:
    """The tensor parameters that a call sends, which are all but the ignored ones."""
    return [
        each
        for each in signature.parameters
        if isinstance(each, Operand) and each.support is not Support.IGNORED
    ]


def _inputs(signature: Signature, spec: KernelSpec) -> list[Operand | Attribute]:
    takes_host_inputs = spec.interface == Interface.ACLOP
    return [
        each
        for each in signature.parameters
        if (isinstance(each, Input | InPlace) and each.support is not Support.IGNORED)
        or (isinstance(each, Attribute) and each.is_input and takes_host_inputs)
    ]


def _length(parameter: Operand, value: object) -> int:
    if type(value) is not int or not 0 <= value <= OPERANDS:
        raise ValueError(f"{parameter.name} must have from 0 to {OPERANDS} tensors")
    return value


def _spread(
    parameters: Sequence[P], specs: Sequence[TensorSpec], role: str, lengths: Mapping[str, int]
) -> Iterator[tuple[P, int, TensorSpec | None]]:
    """Yields each parameter with its slot and its tensor, and a list once for each tensor.

    A list whose length is not stated takes the tensors that the other parameters leave.
    """
    count = len(specs)
    while count and is_absent(specs[count - 1]):
        count -= 1
    rest = max(count - len(parameters) + 1, 1)
    slots: list[P] = []
    for each in parameters:
        is_list = isinstance(each, Operand) and each.many
        slots += [each] * (lengths.get(each.name, rest) if is_list else 1)
    required = [index for index, each in enumerate(slots) if not each.optional]
    if not max(required, default=-1) < count <= len(slots):
        names = ", ".join(each.name for each in parameters) or "none"
        raise ValueError(f"{count} {role}s were given (it takes {names})")
    for slot, parameter in enumerate(slots):
        is_given = slot < count and not is_absent(specs[slot])
        if not is_given and not parameter.optional:
            raise ValueError(f"{role} {parameter.name} is missing")
        yield parameter, slot, specs[slot] if is_given else None


def _host_value(parameter: Attribute, spec: TensorSpec | None) -> Value:
    assert spec is not None
    values = host_values(parameter.name, spec)
    return values[0] if parameter.kind is Kind.INT and len(values) == 1 else values


def host_values(name: str, spec: TensorSpec) -> tuple[int, ...]:
    """The integers of an input that must be in host memory."""
    tensor = check_tensor(name, spec, INDICES, 0)
    if spec.constant is None and all(spec.dims):
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            f"{name} decides the result's shape, so npumux needs it in host memory "
            "(use aclSetTensorConst or aclSetTensorPlaceMent)",
        )
    elements = memoryview(tensor.layout.constant)
    return tuple(elements.cast("q") if tensor.dtype is DataType.INT64 else elements.cast("i"))


def _add_attribute(arguments: Arguments, parameter: Attribute, given: Any) -> None:
    if given is None and not parameter.optional:
        raise ValueError(f"attribute {parameter.name} is missing")
    is_left_out = given is None and parameter.default is None
    value = None if is_left_out else _checked(parameter, given)
    if parameter.support is Support.USED:
        arguments.attributes[parameter.key or parameter.name] = value
    elif parameter.support is Support.REFUSED and value not in (parameter.default, ()):
        raise unsupported(f"{parameter.name} {value!r:.80}")


def _add_fixed_scalar(arguments: Arguments, parameter: Scalar, value: Any) -> None:
    """Only `aclnn` sends scalars with each launch. Elsewhere they come as attributes."""
    if value is None:
        raise ValueError(f"attribute {parameter.name} is missing")
    if type(value) not in _SCALAR_DTYPES:
        raise ValueError(f"attribute {parameter.name} must be a number")
    arguments.scalar_dtypes[parameter] = _SCALAR_DTYPES[type(value)]
    arguments.scalars.append(value)


def _checked(parameter: Attribute, value: Any) -> Any:
    types, wanted = _KINDS.get(parameter.kind, ((int,), "an integer or a boolean"))
    items = value if isinstance(value, tuple) else ()
    item_type = bool if parameter.kind is Kind.BOOLS else int
    if not isinstance(value, types) or any(type(item) is not item_type for item in items):
        raise ValueError(f"attribute {parameter.name} must be {wanted}")
    value = (bool if parameter.kind is Kind.BOOL else types[0])(value)
    allowed = parameter.allowed
    if isinstance(allowed, range) and value not in allowed:
        raise ValueError(f"{parameter.name} is {value}, not from {allowed[0]} to {allowed[-1]}")
    if allowed is not None and value not in allowed:
        raise ValueError(f"{parameter.name} is {value!r:.80}, not one of {allowed}")
    return value
