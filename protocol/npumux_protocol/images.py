"""What shim, daemon and engine say about DVPP, the chip's image processor.

The build turns these records into C++ structs, which are also what the descriptors' handles hold.
"""

from enum import IntEnum
from typing import Any, NamedTuple

NOTES_BYTES = 1024
"""The device memory in which an engine leaves a call's results for the shim."""


class PixelFormat(IntEnum):
    """The values of `acldvppPixelFormat` that npumux computes with."""

    NV12 = 1
    NV21 = 2


class Picture(NamedTuple):
    """An `acldvppPicDesc`, without its address. A JPEG file is one that has only a size."""

    size: int = 0
    format: int = 0
    width: int = 0
    height: int = 0
    width_stride: int = 0
    height_stride: int = 0


class Area(NamedTuple):
    """An `acldvppRoiConfig`. It includes all four of its edges."""

    left: int
    right: int
    top: int
    bottom: int


class ImageChannel(NamedTuple):
    """An `acldvppChannelDesc`."""

    mode: int = 0
    """The `acldvppChannelMode` flags of the work that it takes."""
    is_open: bool = False


class ImageStep(IntEnum):
    INSPECT = 0
    """Reads a JPEG's header. Addresses: the file, and the notes for a `JpegHeader`."""
    DECODE = 1
    """Addresses: the file, the picture, and notes for a flag and then the fields of a `Picture`."""
    ENCODE = 2
    """Addresses: the picture's two planes, the file, and notes for the file's size."""
    RESIZE = 3
    """Crops, resizes and pastes. Addresses: the source's two planes, then the target's."""
    SIZE_FILE = 4
    """Is never launched. Its one fact is the room that encoding the source needs."""


class ImageCall(NamedTuple):
    """A request for a step's kernel. Its facts say how far each operand is into its buffer."""

    step: int
    channel: ImageChannel = ImageChannel()
    source: Picture = Picture()
    target: Picture = Picture()
    setting: int = 0
    """The interpolation of a resize, or the quality of an encoding."""
    crop: Area | None = None
    paste: Area | None = None


class JpegHeader(NamedTuple):
    """The outcome of `ImageStep.INSPECT`. The sides are those after the orientation is applied."""

    code: int
    message: str
    width: int = 0
    height: int = 0
    components: int = 0
    sampling: int = 0
    """An `acldvppJpegFormat`."""
    decoded_bytes: int = 0


PARTS: tuple[Any, ...] = (Picture, Area, ImageChannel, ImageCall, JpegHeader)
