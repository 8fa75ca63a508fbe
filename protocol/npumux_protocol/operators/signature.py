"""The kinds of row and of parameter in the operator table."""

from collections.abc import Collection, Mapping
from enum import Enum, auto
from typing import NamedTuple

from ..enums import DataType

Dtypes = tuple[DataType, ...]
Value = bool | int | float | str | tuple[int, ...]


class Typing(Enum):
    """How the dtypes must agree, among the operands that have no `dtypes` of their own."""

    SAME = auto()
    PROMOTED = auto()
    """Inputs are promoted to one type, which converts to the output's."""
    FLOATING = auto()
    """As `PROMOTED`, and then integers become float32."""
    FREE = auto()


class Input(NamedTuple):
    name: str
    dtypes: Dtypes = ()
    optional: bool = False
    many: bool = False
    refused: bool = False
    """It is optional, and npumux does not support it."""


class Output(NamedTuple):
    name: str
    dtypes: Dtypes = ()
    """The first is the one that is inferred."""
    optional: bool = False
    many: bool = False
    const: bool = False
    """Whether the vendor declares it `const aclTensor*`, which C++ callers depend on."""


class InPlace(NamedTuple):
    """The first input, which is also the output."""

    name: str = "selfRef"
    const: bool = False


class Scalar(NamedTuple):
    """An `aclScalar` travels with each launch, so changing it compiles nothing."""

    name: str
    default: float | None = None
    optional: bool = False
    """Whether C may leave it to the default too."""
    is_operand: bool = False
    """Whether it stands in for a last input."""


class Kind(Enum):
    """An attribute's type, by its name in C."""

    BOOL = "bool"
    INT8 = "int8_t"
    INT = "int64_t"
    UNSIGNED = "uint64_t"
    FLOAT = "double"
    DTYPE = "aclDataType"
    INTS = "const aclIntArray*"
    TEXT = "char*"


IGNORED = "ignored"
"""The key of an attribute that cannot change a result here."""
REFUSED = "refused"
"""The key of one that npumux supports only at its default."""


class Attribute(NamedTuple):
    """A value that is fixed when the kernel is compiled."""

    name: str
    kind: Kind
    key: str
    """Its name in the function's shape rule."""
    default: Value | None = None
    """An attribute without one must be given."""
    allowed: Collection[Value] | None = None
    is_input: bool = False
    """Whether `aclop` takes it as an input in host memory."""


Parameter = Input | Output | InPlace | Scalar | Attribute


class Signature(NamedTuple):
    name: str
    function: str
    parameters: tuple[Parameter, ...]
    typing: Typing
    dtypes: Dtypes
    fixed: Mapping[str, Value] = {}
    """Further arguments to the function's shape rule."""
    header: str = ""
    """The stem of its `aclnn` header, where that is not its name."""


DELAY = "delay"
"""Not a function in the engine: the scheduler holds the device itself."""

BOOLS = (DataType.BOOL,)
INDICES = (DataType.INT64, DataType.INT32)
MASKS = (DataType.BOOL, DataType.INT8, DataType.UINT8)
STATISTICS = (DataType.FLOAT, DataType.FLOAT16, DataType.BF16, DataType.DOUBLE)
LAYOUTS = ("BSH", "BSND", "BNSD", "BNSD_BSND")
ALL_TOKENS = (1 << 31) - 1
