"""AIPP, which turns a program's images into a model's input before the graph runs.

The steps are the chip's: crop, swap channels, convert colours, normalise and pad. `atc` records
in the graph's metadata which inputs have AIPP.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgpack
import msgspec
import numpy as np
import onnx

from npumux_protocol.aipp import Aipp, AippFormat, AippImage
from npumux_protocol.codes import AclError, Code
from npumux_protocol.models import VARIES, Dims

from ..address_space import Array

_KEY = "npumux.aipp"
_HALF_BYTES_A_PIXEL = {AippFormat.YUV420SP_U8: 3, AippFormat.RGB888_U8: 6, AippFormat.YUV400_U8: 2}
_MATRIX_FRACTION_BITS = 8


class Stage(NamedTuple):
    """The AIPP of one input."""

    input: int
    dims: Dims
    """The shape that the graph wants, as N, C, H and W."""
    dtype: str
    settings: Aipp | int
    """For dynamic AIPP, the index of the input that holds them."""


def record_stages(model: onnx.ModelProto, stages: list[Stage]) -> None:
    if stages:
        model.metadata_props.add(key=_KEY, value=msgspec.json.encode(stages).decode())


def stages_of(model: onnx.ModelProto) -> list[Stage]:
    text = next((each.value for each in model.metadata_props if each.key == _KEY), "[]")
    try:
        return msgspec.json.decode(text, type=list[Stage])
    except msgspec.DecodeError as error:
        raise AclError(Code.GE_PARAM_INVALID, f"the model's AIPP is damaged: {error}") from None


def preprocess(stages: list[Stage], given: Sequence[Array]) -> list[Array]:
    """Replaces the images among a model's inputs with what the graph takes."""
    inputs = [*given]
    for index, dims, dtype, settings in stages:
        if isinstance(settings, Aipp):
            images, windows = given[index], settings.images * len(given[index])
        else:
            settings = _read_settings(given[settings])
            images, windows = _images_in(given[index].reshape(-1), settings), settings.images
        pairs = zip(images, windows, strict=True)
        inputs[index] = np.stack([_prepared(*each, settings, dims, dtype) for each in pairs])
        if dims[0] not in (VARIES, len(images)):
            raise ValueError(f"AIPP's batch has {len(images)} images, and the model's {dims[0]}")
    return inputs


def stored_dims(image_format: int, height: int, width: int) -> Dims:
    """The shape of an image's bytes. YUV420SP has its chroma as further rows."""
    if image_format == AippFormat.YUV420SP_U8:
        if VARIES not in (height, width) and (height % 2 or width % 2):
            raise ValueError(f"AIPP's YUV420SP images need even sides, not {width}x{height}")
        return VARIES if height == VARIES else height * 3 // 2, width, 1
    return height, width, 3 if image_format == AippFormat.RGB888_U8 else 1


def _read_settings(buffer: Array) -> Aipp:
    unpacker = msgpack.Unpacker(max_buffer_size=buffer.size)
    unpacker.feed(buffer.tobytes())
    try:
        settings = msgspec.convert(unpacker.unpack(), Aipp)
    except (ValueError, msgpack.OutOfData, msgspec.ValidationError):
        raise ValueError("dynamic AIPP has no settings (call aclmdlSetInputAIPP first)") from None
    if settings.format not in _HALF_BYTES_A_PIXEL:
        known = ", ".join(each.name for each in AippFormat)
        raise ValueError(f"AIPP's input format is {settings.format}, and npumux takes {known}")
    if min(settings.source_size, default=0) <= 0:
        raise ValueError("dynamic AIPP has no image size (call aclmdlSetAIPPSrcImageSize)")
    if settings.swaps_alpha or any(each.resizes for each in settings.images):
        step = "aclmdlSetAIPPAxSwapSwitch" if settings.swaps_alpha else "aclmdlSetAIPPScfParams"
        raise ValueError(f"npumux does not support switching on {step}")
    return settings


def _images_in(buffer: Array, settings: Aipp) -> Array:
    (width, height), count = settings.source_size, len(settings.images)
    dims = stored_dims(settings.format, height, width)
    size = count * width * height * _HALF_BYTES_A_PIXEL[AippFormat(settings.format)] // 2
    if size > buffer.size:
        raise ValueError(
            f"AIPP's {count} images of {width}x{height} take {size} bytes, and the input's buffer "
            f"or its max_src_image_size has {buffer.size}"
        )
    return buffer[:size].reshape(count, *dims)


def _prepared(image: Array, window: AippImage, settings: Aipp, dims: Dims, dtype: str) -> Array:
    """Turns one image's bytes into channels, rows and columns."""
    is_rgb = settings.format == AippFormat.RGB888_U8
    pixels = _upsampled(image[..., 0]) if settings.format == AippFormat.YUV420SP_U8 else image
    if window.crop:
        pixels = _cropped(pixels, *window.crop)
    if pixels.shape[2] == 3:
        if settings.swaps_colours:
            pixels = pixels[..., [2, 1, 0] if is_rgb else [0, 2, 1]]
        if settings.colours:
            pixels = _converted(pixels, settings.colours, is_rgb)
    pixels = pixels[..., : dims[1]]
    if dtype != "uint8":
        count = pixels.shape[2]
        mean, minimum, scale = (
            np.array(values[:count] or default, np.float32)
            for values, default in ((window.mean, 0), (window.minimum, 0), (window.scale, 1))
        )
        pixels = (pixels.astype(np.float32) - (mean + minimum)) * scale
    top, bottom, left, right = window.padding or (0, 0, 0, 0)
    shape = pixels.shape[2], top + pixels.shape[0] + bottom, left + pixels.shape[1] + right
    if any(wanted not in (VARIES, size) for wanted, size in zip(dims[1:], shape, strict=True)):
        raise ValueError(
            f"AIPP makes images of shape {[*shape]}, and the model's are {[*dims[1:]]}"
        )
    margins = (0, 0), (top, bottom), (left, right)
    padded = np.pad(pixels.transpose(2, 0, 1), margins, constant_values=settings.padding_value)
    return padded.astype(dtype, order="C")


def _upsampled(planes: Array) -> Array:
    """Gives each pixel of a YUV420SP image the chroma of its block of four."""
    luma, chroma = np.split(planes, [len(planes) * 2 // 3])
    pairs = chroma.reshape(len(chroma), -1, 2)
    return np.dstack([luma, pairs.repeat(2, axis=0).repeat(2, axis=1)])


def _cropped(pixels: Array, left: int, top: int, width: int, height: int) -> Array:
    rows, columns, _ = pixels.shape
    if not (0 <= left < left + width <= columns and 0 <= top < top + height <= rows):
        raise ValueError(
            f"AIPP crops {width}x{height} at ({left}, {top}) from an image of {columns}x{rows}"
        )
    return pixels[top : top + height, left : left + width]


def _converted(pixels: Array, colours: tuple[int, ...], is_rgb: bool) -> Array:
    """The biases belong to YUV: they are taken from such an input, and added to such an output."""
    *matrix, output_bias, input_bias = np.array(colours, np.int32).reshape(5, 3)
    centred = pixels.astype(np.int32) - (0 if is_rgb else input_bias)
    mixed = (centred @ np.transpose(matrix)) >> _MATRIX_FRACTION_BITS
    converted: Array = np.clip(mixed + (output_bias if is_rgb else 0), 0, 255)
    return converted
