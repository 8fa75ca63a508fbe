"""The declaration of an operator: its parameters, what it reads and writes, and its dtypes.

Headers, entry points, the daemon's checks and the reference pages all come from a `Signature`.
Its dtypes are those that its back end can compute, which is often more than a chip accepts.
"""

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum, IntFlag, auto
from typing import NamedTuple, TypeVar

from ..dtypes import ELEMENTS
from ..enums import DataType
from .chip_rule import ChipRule

Dtypes = tuple[DataType, ...]
Value = bool | int | float | str | tuple[int, ...]


class BackEnd(Enum):
    """The library that computes an operator."""

    NUMPY = auto()
    """Its shapes are checked at the call, and can be inferred."""
    ATEN = auto()
    """PyTorch's tensor library. It checks shapes itself, when the command runs."""


class Typing(Enum):
    """How the dtypes must agree, among the operands that have no `dtypes` of their own."""

    SAME = auto()
    PROMOTED = auto()
    """Inputs are promoted to one type, which converts to the output's."""
    FLOATING = auto()
    """As `PROMOTED`, and then integers become float32."""
    FREE = auto()
    """Each operand reaches the back end in its own dtype."""


class Access(IntFlag):
    """What an operator does with the elements of a tensor."""

    NONE = 0
    READ = 1
    WRITE = 2
    READ_WRITE = READ | WRITE


class Support(Enum):
    """What npumux does with a parameter."""

    USED = auto()
    IGNORED = auto()
    """It cannot change a result here, and the back end never sees it."""
    REFUSED = auto()
    """It is not implemented, so it must be null, empty or at its default."""


class Kind(Enum):
    """The type of a parameter that is not a tensor, by its name in C."""

    BOOL = "bool"
    INT8 = "int8_t"
    INT32 = "int"
    INT = "int64_t"
    UNSIGNED = "uint64_t"
    FLOAT32 = "float"
    FLOAT = "double"
    DTYPE = "aclDataType"
    INTS = "const aclIntArray*"
    BOOLS = "const aclBoolArray*"
    TEXT = "char*"
    CONST_TEXT = "const char*"
    SCALAR = "const aclScalar*"
    SCALARS = "const aclScalarList*"


@dataclass(frozen=True)
class Parameter:
    name: str
    _: KW_ONLY
    optional: bool = False
    """Whether a caller may leave it out, which in C means passing null."""
    support: Support = Support.USED


@dataclass(frozen=True)
class Operand(Parameter):
    """A tensor, or with `many` a list of them. Declare it with one of the three subclasses."""

    dtypes: Dtypes = ()
    """If it has none, it takes the signature's. An output is inferred to have the first."""
    _: KW_ONLY
    access: Access = Access.NONE
    many: bool = False
    const: bool = False
    """Whether C sees a written tensor as `const aclTensor*`, which C++ callers depend on."""
    when: tuple[str, ...] = ()
    """Flags among the attributes. If there are any, it is written only when one of them is set.
    Operands that name the same array of flags take one of its items each, in order."""
    any_shape: bool = False
    """Whether it may have any shape with as many elements as the result."""
    may_overlap: bool = False
    """Whether its elements may share memory, since all are given the same value."""
    is_weight: bool = False
    """Whether it is the weight of a product, and so may have the format `FRACTAL_NZ`. If INT4 is
    among its dtypes, an INT32 holds eight of those."""


@dataclass(frozen=True, kw_only=True)
class Input(Operand):
    """A tensor that is read. With `Access.NONE`, only its shape and dtype are."""

    access: Access = Access.READ


@dataclass(frozen=True, kw_only=True)
class InPlace(Operand):
    """An input that is also written. With `Access.WRITE`, its old elements are not read."""

    access: Access = Access.READ_WRITE


@dataclass(frozen=True, kw_only=True)
class Output(Operand):
    """A tensor that is written."""

    access: Access = Access.WRITE
    resized: bool = False
    """Whether only the run can tell its shape. The launch then waits, and gives it that shape."""


@dataclass(frozen=True)
class Scalar(Parameter):
    """A number that is sent with each launch, so that changing it compiles nothing."""

    kind: Kind = Kind.SCALAR
    _: KW_ONLY
    default: float | None = None
    is_operand: bool = False
    """Whether it stands in for a last input, as the 2 does in `x * 2`."""


@dataclass(frozen=True)
class Attribute(Parameter):
    """A value that is fixed when the kernel is compiled, so that the daemon can check it."""

    kind: Kind
    key: str = ""
    """Its keyword in the function's shape rule, if that is not its name."""
    default: Value | None = None
    allowed: Collection[Value] | None = None
    _: KW_ONLY
    is_input: bool = False
    """Whether `aclop` takes it as an input in host memory."""


P = TypeVar("P", bound=Parameter)


def ignored(parameter: P) -> P:
    return replace(parameter, optional=True, support=Support.IGNORED)


def refused(parameter: P) -> P:
    return replace(parameter, optional=True, support=Support.REFUSED)


class Signature(NamedTuple):
    """One operator, as one interface calls it."""

    name: str
    function: str
    """What computes it, by its name in the back end's `FUNCTIONS`."""
    parameters: tuple[Parameter, ...]
    typing: Typing
    dtypes: Dtypes
    fixed: Mapping[str, Value] = {}
    """Further arguments to the function's shape rule."""
    header: str = ""
    """The stem of its `aclnn` header, where that is not its name in snake case."""
    back_end: BackEnd = BackEnd.NUMPY
    chip_rules: tuple[ChipRule, ...] = ()
    """What a chip asks of a call, from `chip_tables/`. It is empty if that is not known."""


DELAY = "delay"
"""The function of `Delay`, which no engine runs: the scheduler holds the device itself."""

ANY = tuple(ELEMENTS)
BOOLS = (DataType.BOOL,)
COMPLEX = (DataType.COMPLEX64, DataType.COMPLEX128)
INDICES = (DataType.INT64, DataType.INT32)
MASKS = (DataType.BOOL, DataType.INT8, DataType.UINT8)
STATISTICS = (DataType.FLOAT, DataType.FLOAT16, DataType.BF16, DataType.DOUBLE)
LAYOUTS = ("BSH", "BSND", "BNSD", "BNSD_BSND")
ALL_TOKENS = (1 << 31) - 1
