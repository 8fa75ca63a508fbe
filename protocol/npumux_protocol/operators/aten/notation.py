"""How a row of these tables is written: `Names: parameters`, in C's order.

A name ending in `*` also has an `Inplace` form, which writes the first tensor in place of the
output. `Name@stem` gives its header's name, where that does not follow from its own.

A parameter is `name`, for a tensor, or `name:type`. A `?` after the name allows null. Before it:

`>` an output, and `~` one whose shape only the run can tell
`&` an input that is written too
`-` something that cannot change a result here
`!` something that npumux does not support, and that must be null or empty
"""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from ...names import snake_case

C_TYPES = {
    "tensor": "const aclTensor*",
    "tensors": "const aclTensorList*",
    "scalar": "const aclScalar*",
    "scalars": "const aclScalarList*",
    "ints": "const aclIntArray*",
    "bools": "const aclBoolArray*",
    "text": "const char*",
    "dtype": "aclDataType",
    "bool": "bool",
    "i8": "int8_t",
    "i32": "int",
    "int": "int64_t",
    "u64": "uint64_t",
    "f32": "float",
    "f64": "double",
}
TENSOR_TYPES = ("tensor", "tensors")
FIXED_TYPES = ("ints", "bools", "text")
"""These are part of the kernel. Numbers travel with each launch, so a new seed compiles nothing."""

_PARAMETER = re.compile(r"([-!&>~]?)(\w+)(\??)(?::(\w+))?")


class Role(Enum):
    READ = ""
    WRITTEN = ">"
    RESHAPED = "~"
    UPDATED = "&"
    IGNORED = "-"
    REFUSED = "!"


class Parameter(NamedTuple):
    role: Role
    name: str
    is_optional: bool
    type: str

    @property
    def is_output(self) -> bool:
        return self.role in (Role.WRITTEN, Role.RESHAPED)


class AtenSignature(NamedTuple):
    name: str
    header: str
    parameters: tuple[Parameter, ...]


def read(table: str) -> Iterator[AtenSignature]:
    """A row goes on in the lines that are indented."""
    for row in re.split(r"\n(?=\S)", table.strip()):
        names, rest = re.split(r":\s", row, maxsplit=1)
        parameters = tuple(map(_parameter, rest.split()))
        for item in names.split():
            name, _, header = item.replace("*", "").partition("@")
            header = header or snake_case(name.removeprefix("Inplace"))
            yield AtenSignature(name, header, parameters)
            if "*" in item:
                first, *others = (each for each in parameters if not each.is_output)
                in_place = first._replace(role=Role.UPDATED), *others
                yield AtenSignature(f"Inplace{name}", header, in_place)


def _parameter(text: str) -> Parameter:
    match = _PARAMETER.fullmatch(text)
    if match is None or (match[4] or "tensor") not in C_TYPES:
        raise ValueError(f"cannot read the parameter {text!r}")
    role = Role(match[1])
    is_optional = bool(match[3]) or role in (Role.REFUSED, Role.IGNORED)
    return Parameter(role, match[2], is_optional, match[4] or "tensor")
