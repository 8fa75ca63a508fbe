"""DVPP's kernels, on Pillow and simplejpeg. A picture's planes come as views of device memory.

Pillow reads what it can of a damaged JPEG and says nothing, and cannot encode planes as they are.
simplejpeg does both of those jobs.
"""

from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

import msgpack
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile

from npumux_protocol.codes import AclError, Code
from npumux_protocol.images import JpegHeader, Picture, PixelFormat

from ..compiler.images import JPEG_SIDES, Sides, check_sides, picture_bytes, round_up
from .address_space import Array

_SAMPLINGS = {"444": 0, "422": 1, "420": 2, "Gray": 3, "440": 4, "411": 5}
"""The `acldvppJpegFormat` for each of simplejpeg's names."""
_UNKNOWN_SAMPLING = 1000
_QUARTER_TURNS = (5, 6, 7, 8)
"""The orientation tags that exchange width and height."""
_DECODED_UNITS = Sides(64, 16)
"""The strides of a decoded picture are its sides, rounded up to these."""
_PREDICTED_UNITS = Sides(128, 16)
"""The vendor's estimate leaves room for the strides of its older chips."""
_NO_COLOUR = 128


def inspect(file: Array, notes: Array, *, is_for_decoding: bool) -> None:
    """A bad file is an answer here, and no fault of the device."""
    try:
        image, sides, sampling = _open(file.tobytes())
        if is_for_decoding:
            _check_decodable(image, sides)
        size = picture_bytes(*map(round_up, sides, _PREDICTED_UNITS))
        header = JpegHeader(Code.NONE, "", *sides, len(image.getbands()), sampling, size)
    except AclError as error:
        header = JpegHeader(error.code, error.message)
    except ValueError as error:
        header = JpegHeader(Code.INVALID_PARAM, str(error))
    packed = msgpack.packb(header)
    notes[: len(packed)] = np.frombuffer(packed, np.uint8)


def decode(
    file: Array, room: Array, notes: Array, *, pixel_format: int, strides: tuple[int, int]
) -> None:
    data = file.tobytes()
    try:
        image, sides, _ = _open(data)
        _check_decodable(image, sides)
    except AclError as error:
        raise ValueError(error.message) from None
    pitch, rows = _decoded_strides(sides, Sides(*strides), room.size)
    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, strict=True)
        image.draft("YCbCr", image.size)
        ImageOps.exif_transpose(image, in_place=True)
    except (ValueError, OSError) as error:
        raise ValueError(f"the JPEG is damaged: {error}") from None

    planes = room[: picture_bytes(pitch, rows)].reshape(-1, pitch)
    margins = (0, rows - sides.height), (0, pitch - sides.width)
    luma, *colours = (image if image.mode in ("L", "YCbCr") else image.convert("YCbCr")).split()
    planes[:rows], planes[rows:] = np.pad(np.asarray(luma), margins, "edge"), _NO_COLOUR
    for first, colour in enumerate(colours if pixel_format == PixelFormat.NV12 else colours[::-1]):
        halved = np.asarray(colour.reduce(2))
        planes[rows:, first::2][: len(halved), : halved.shape[1]] = halved

    # The shim may be reading the notes, so their flag is set last.
    words, even = notes.view(np.int64), (side - side % 2 for side in sides)
    words[1 : 1 + len(Picture._fields)] = planes.size, pixel_format, *even, pitch, rows
    words[0] = 1


def encode(
    luma: Array, chroma: Array, room: Array, notes: Array, *, pixel_format: int, quality: int
) -> None:
    order = (0, 1) if pixel_format == PixelFormat.NV12 else (1, 0)
    planes = map(np.ascontiguousarray, (luma, *(chroma[..., each] for each in order)))
    data = simplejpeg.encode_jpeg_yuv_planes(*planes, quality=max(quality, 1))
    if len(data) > room.size:
        raise ValueError(
            f"the JPEG takes {len(data)} bytes, and its buffer has {room.size} "
            "(ask acldvppJpegPredictEncSize)"
        )
    room[: len(data)] = np.frombuffer(data, np.uint8)
    notes.view(np.uint32)[0] = len(data)


def resize(
    luma: Array,
    chroma: Array,
    new_luma: Array,
    new_chroma: Array,
    *,
    interpolation: str,
    swaps_chroma: bool,
) -> None:
    chroma = chroma[..., ::-1] if swaps_chroma else chroma
    sources = luma, chroma[..., 0], chroma[..., 1]
    targets = new_luma, new_chroma[..., 0], new_chroma[..., 1]
    for source, target in zip(sources, targets, strict=True):
        target[...] = _resized(source, Sides(*target.shape[::-1]), interpolation)


def _resized(plane: Array, sides: Sides, interpolation: str) -> Array:
    """Resamples as OpenCV does, which the chip follows. Pillow's `resize` would also smooth."""
    height, width = plane.shape
    if (width, height) == sides:
        return plane
    across, down = width / sides.width, height / sides.height
    image, affine = Image.fromarray(plane.astype(np.float32)), Image.Transform.AFFINE
    if interpolation == "nearest":
        # OpenCV samples at a pixel's corner, and Pillow at its centre.
        matrix = across, 0, 1e-6 - across / 2, 0, down, 1e-6 - down / 2
        return np.asarray(image.transform(sides, affine, matrix, Image.Resampling.NEAREST))
    resized = image.transform(sides, affine, (across, 0, 0, 0, down, 0), Image.Resampling.BILINEAR)
    return np.asarray(np.floor(np.asarray(resized) + 0.5))


def _open(data: bytes) -> tuple[JpegImageFile, Sides, int]:
    """Reads only the header. It gives the image, its sides when upright, and its sampling."""
    try:
        image = JpegImageFile(BytesIO(data))
        sampling = simplejpeg.decode_jpeg_header(data, strict=False)[3]
    except (SyntaxError, ValueError, OSError, KeyError) as error:
        message = f"the data is no JPEG, or its header is damaged: {error!s:.200}"
        raise AclError(Code.FAILURE, message) from None
    is_turned = image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    sides = Sides(*image.size[:: -1 if is_turned else 1])
    return image, sides, _SAMPLINGS.get(sampling, _UNKNOWN_SAMPLING)


def _check_decodable(image: JpegImageFile, sides: Sides) -> None:
    check_sides("the JPEG", sides, *JPEG_SIDES)
    if image.info.get("progressive") or image.mode == "CMYK":
        kind = "CMYK" if image.mode == "CMYK" else "progressive"
        message = f"the chip decodes no {kind} JPEG (save it as a baseline one, in RGB or grey)"
        raise AclError(Code.UNSUPPORTED_JPEG, message)


def _decoded_strides(sides: Sides, given: Sides, room: int) -> Sides:
    """The description's strides, if the picture fits with them, and otherwise the chip's own."""
    own = Sides(*map(round_up, sides, _DECODED_UNITS))
    is_aligned = given == tuple(map(round_up, map(max, given, own), _DECODED_UNITS))
    if is_aligned and picture_bytes(*given) <= room:
        return given
    if picture_bytes(*own) > room:
        raise ValueError(
            f"a JPEG of {sides} needs {picture_bytes(*own)} bytes for strides of {own}, and the "
            f"output's size is {room} (ask acldvppJpegPredictDecSize)"
        )
    return own


_KERNELS: dict[str, Callable[..., None]] = {
    each.__name__: each for each in (inspect, decode, encode, resize)
}


def bind(
    name: str, inputs: list[Array], outputs: list[Array], attributes: dict[str, Any]
) -> Callable[[], None]:
    return partial(_KERNELS[name], *inputs, *outputs, **attributes)


def use_threads(_: int) -> None:
    """Both libraries compute on the calling thread."""
