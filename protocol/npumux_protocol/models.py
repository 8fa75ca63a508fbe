"""What shim, daemon and engine say about a model. The build turns these into C++ structs."""

from enum import IntEnum
from typing import Any, NamedTuple

GEAR_INPUT = "ascend_mbatch_shape_data"
"""The last input of a model that has gears. Its 32-bit words are the chosen gear's values."""

WORK_BYTES = 32
"""What `aclmdlQuerySize` asks for. Engines use memory of their own, but allocating 0 would fail."""
HEADER_BYTES = 4096
"""How much of a file's start `aclmdlQuerySize` checks."""

VARIES = -1
UNKNOWN_RANK = -2
"""The one dimension of an output whose rank only a run can tell."""

Dims = tuple[int, ...]


class AippKind(IntEnum):
    """What an input has to do with AIPP. These are the values of `aclmdlInputAippType`."""

    NONE = 0
    STATIC = 1
    DYNAMIC = 2
    SETTINGS = 3


class Port(NamedTuple):
    """An input or an output, as `aclmdlDesc` reports it."""

    name: str
    dtype: int
    format: int
    dims: Dims
    size: int
    """The most bytes that it takes, or 0 if there is no telling."""
    least: Dims = ()
    most: Dims = ()
    """An input's range in each dimension, with `VARIES` for no bound. Empty with gears."""
    aipp: int = AippKind.NONE.value
    aipp_input: int = 0
    """For an input with dynamic AIPP, the index of the input that holds the settings."""
    image_dims: Dims = ()
    """For YUV images, the shape that `aclmdlGetInputDims` reports, as if they were RGB."""


class GearKind(IntEnum):
    NONE = 0
    BATCH = 1
    IMAGE = 2
    DIMS = 3


class Gear(NamedTuple):
    values: Dims
    """As `atc` was given them."""
    choice: Dims
    """As a program names them. For `GearKind.DIMS` that is with the fixed dimensions."""
    inputs: tuple[Dims, ...]
    outputs: tuple[Dims, ...]


class ModelDescription(NamedTuple):
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    gear_kind: int = GearKind.NONE.value
    gears: tuple[Gear, ...] = ()


class LoadReport(NamedTuple):
    """The outcome of a load, which the engine writes to device memory for the shim."""

    code: int
    message: str
    description: ModelDescription


class ModelStep(IntEnum):
    LOAD = 0
    """Addresses: the file, its token, the notes."""
    EXECUTE = 1
    """Addresses: the file, its token, each input, each output, the notes. Scalars: a serial."""
    SWEEP = 2
    """Has the engine let go of the models whose tokens have been cleared."""
    CHOOSE_GEAR = 3
    """Checks a `GearChoice`. The kernel is never launched: its one fact is the gear's index."""


class GearChoice(NamedTuple):
    """A call of `aclmdlSetDynamicBatchSize` or one of its kin."""

    kind: int = GearKind.NONE.value
    input: int = 0
    """The index that the program gives for `GEAR_INPUT`."""
    sizes: Dims = ()


class Feed(NamedTuple):
    """What a dataset holds for one input."""

    size: int
    has_dims: bool
    dims: Dims


class ModelCall(NamedTuple):
    """A request for the kernel of one step.

    An execution's facts are each output's dtype, rank and dims, unless only a run can tell them.
    """

    step: int
    file_bytes: int
    description: ModelDescription
    feeds: tuple[Feed, ...]
    gear: Dims
    """What the gear's input holds."""
    rooms: Dims
    """The bytes of each output's buffer, or `VARIES` if the shim is yet to allocate it."""
    finds_gear: bool = False
    """Whether the shapes of the feeds choose the gear, in place of `gear`."""
    choice: GearChoice = GearChoice()


PARTS: tuple[Any, ...] = (Port, Gear, ModelDescription, LoadReport, Feed, GearChoice, ModelCall)
