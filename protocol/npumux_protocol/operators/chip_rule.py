"""The kinds of rule by which a chip refuses a call. The rules themselves are in `chip_tables/`.

A rule names its operands in one string, with spaces between them. It does not apply to an operand
that is left out. No rule changes what the shim sends, so none is part of the protocol's version.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto

from ..chip import Architecture
from ..enums import DataType, Format
from ..limits import TENSOR_RANK

DtypeSet = frozenset[DataType]

CHANNELS_FIRST = {3: Format.NCL, 4: Format.NCHW, 5: Format.NCDHW}
"""The format that names the axes of a tensor of each rank."""
NEGATIVE_EXPONENT = "negative exponent"
"""The attribute that the shim adds to a call whose scalar `exponent` is a negative integer."""


@dataclass(frozen=True)
class Dtypes:
    """Each operand has one of these dtypes."""

    operands: str
    on_910b: DtypeSet
    _: KW_ONLY
    on_310p: DtypeSet | None = None
    """By default, those of the 910B other than bfloat16."""

    def on(self, architecture: Architecture) -> DtypeSet:
        if architecture is Architecture.ASCEND_910B:
            return self.on_910b
        return self.on_310p or self.on_910b - {DataType.BF16}


class Promoted(Dtypes):
    """The dtype to which the operands are promoted is one of these. Their own may be others."""


@dataclass(frozen=True)
class SameDtype:
    operands: str


@dataclass(frozen=True)
class SameShape:
    operands: str


@dataclass(frozen=True)
class Holds:
    """The dtype of each input converts to the output's: never a float to an integer, say."""

    output: str
    inputs: str


@dataclass(frozen=True)
class Rank:
    operands: str
    _: KW_ONLY
    least: int = 0
    """ATen cannot compute with fewer dimensions either."""
    most: int = TENSOR_RANK


@dataclass(frozen=True)
class ChannelsFirst:
    """An operand of one of these ranks has the format that names its axes, such as NCHW."""

    operands: str
    _: KW_ONLY
    ranks: tuple[int, ...] = tuple(CHANNELS_FIRST)


@dataclass(frozen=True)
class OnCube:
    """The cube unit multiplies these. A 310P's needs `cubeMathType` to lower float32 to float16."""

    operands: str


@dataclass(frozen=True)
class Required:
    """The call gives this attribute, which npumux could do without."""

    attribute: str


@dataclass(frozen=True)
class Undilated:
    """Every item of the attribute `dilation` is 1."""


@dataclass(frozen=True)
class NaturalExponent:
    """Integers are not raised to a negative power."""


@dataclass(frozen=True)
class NotOn310P:
    """The operator has no kernel for the 310P."""


class Attention(Enum):
    """The limits of head sizes, masks and sparse modes. Each family of kernels has its own."""

    TRAINING = auto()
    TRAINING_BACKWARD = auto()
    PROMPT = auto()
    INFERENCE = auto()
    """As `PROMPT`, but a query of one token goes to a kernel whose masks are not checked here."""
    INCREMENTAL = auto()
    """As `INFERENCE`, for a query of one token."""


ChipRule = (
    Dtypes
    | SameDtype
    | SameShape
    | Holds
    | Rank
    | ChannelsFirst
    | OnCube
    | Required
    | Undilated
    | NaturalExponent
    | NotOn310P
    | Attention
)
Table = Mapping[str, tuple[ChipRule, ...]]
"""Rules by the names of the operators that share them, with spaces between the names."""
