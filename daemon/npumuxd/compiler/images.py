"""Checks a call of DVPP against the chip's formats and limits, and finds its operands' bytes.

A picture is NV12 or NV21: a plane of luma, then one of chroma pairs at half the resolution.
"""

from typing import NamedTuple

from npumux_protocol.chip import Architecture, Chip
from npumux_protocol.codes import AclError, Code, unsupported
from npumux_protocol.images import NOTES_BYTES, Area, ImageCall, ImageStep, Picture, PixelFormat
from npumux_protocol.messages import AttributeSpec

from .kernel import INSPECT_JPEG, Blueprint, Layout, Piece, Recipe


class Sides(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class Operand(NamedTuple):
    offset: int
    layout: Layout


JPEG_SIDES = Sides(32, 32), Sides(8192, 8192)
_SOURCE_SIDES = Sides(10, 6), Sides(8192, 8192)
_TARGET_SIDES = {
    Architecture.ASCEND_910B: (Sides(10, 6), Sides(4096, 8192)),
    Architecture.ASCEND_310P: (Sides(10, 6), Sides(4096, 4096)),
}
_MOST_FIELD = 2**32 - 1
_ROW_BYTES = 16
"""What a width stride is a multiple of, for the encoder and for all of the 310P's resizing."""
_FILE_HEADER_BYTES, _FILE_UNIT_BYTES = 768, 2 << 20
_MODES = {
    ImageStep.RESIZE: (1, "VPC"),
    ImageStep.DECODE: (2, "JPEGD"),
    ImageStep.ENCODE: (4, "JPEGE"),
}
_INTERPOLATIONS = ("bilinear", "bilinear", "nearest", "bilinear", "nearest")
_INTERPOLATIONS_ON_310P = 3


def compile_image_call(call: ImageCall, chip: Chip) -> Blueprint:
    try:
        step = ImageStep(call.step)
        if not all(0 <= each <= _MOST_FIELD for each in (*call.source, *call.target)):
            raise ValueError("a picture has a negative format, or a field beyond 32 bits")
        if step in _MODES:
            _check_channel(call, *_MODES[step])
        return _STEPS[step](call, chip)
    except ValueError as error:
        raise AclError(Code.INVALID_PARAM, str(error)) from None


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def picture_bytes(width_stride: int, height_stride: int) -> int:
    return width_stride * height_stride * 3 // 2


def check_sides(name: str, sides: Sides, least: Sides, most: Sides) -> None:
    if not all(low <= side <= high for low, side, high in zip(least, sides, most, strict=True)):
        raise ValueError(f"{name} is {sides}, and the chip takes from {least} to {most}")


def _inspection(call: ImageCall, _: Chip) -> Blueprint:
    if is_for_decoding := bool(call.target.size):
        _check_format("the output", call.target)
    operands = [_file(call.source)], [_bytes(NOTES_BYTES)]
    return _blueprint("JPEG header", INSPECT_JPEG, *operands, is_for_decoding=is_for_decoding)


def _decoding(call: ImageCall, _: Chip) -> Blueprint:
    """The file is in device memory, so only the engine can tell whether the picture fits."""
    target = call.target
    _check_format("the output", target)
    if not target.size:
        raise ValueError("the output's size is 0 (set it with acldvppSetPicDescSize)")
    return _blueprint(
        "JPEG decoding",
        "images:decode",
        [_file(call.source)],
        [_bytes(target.size), _bytes(NOTES_BYTES)],
        pixel_format=target.format,
        strides=(target.width_stride, target.height_stride),
    )


def _encoding(call: ImageCall, chip: Chip) -> Blueprint:
    source = call.source
    _check_encodable(call)
    _check_size("the input", source)
    blueprint = _blueprint(
        "JPEG encoding",
        "images:encode",
        _planes(source, _whole(source)),
        [_file(call.target), _bytes(NOTES_BYTES)],
        pixel_format=source.format,
        quality=call.setting,
    )
    return _refused_for(blueprint, chip, _odd_sides("the input", source))


def _file_size(call: ImageCall, _: Chip) -> Blueprint:
    """The vendor's estimate: the picture's own bytes and a header, in whole pages of 2 MiB."""
    _check_encodable(call)
    size = picture_bytes(call.source.width_stride, call.source.height_stride) + _FILE_HEADER_BYTES
    if (size := round_up(size, _FILE_UNIT_BYTES)) > _MOST_FIELD:
        raise ValueError("the input's strides make it larger than 4 GiB")
    return _blueprint("JPEG size", "images:encode", [], [])._replace(facts=(size,))


def _resizing(call: ImageCall, chip: Chip) -> Blueprint:
    if not 0 <= call.setting < len(_INTERPOLATIONS):
        raise unsupported(f"interpolation {call.setting} (use 1 for bilinear or 2 for nearest)")
    is_310p, planes, flaws = chip.architecture is Architecture.ASCEND_310P, [], list[str]()
    for name, picture, limits, area_name, area in (
        ("the input", call.source, _SOURCE_SIDES, "the crop area", call.crop),
        ("the output", call.target, _TARGET_SIDES[chip.architecture], "the paste area", call.paste),
    ):
        _check_picture(name, picture, *limits)
        _check_size(name, picture)
        flaws += _odd_sides(name, picture)
        if is_310p and picture.width_stride % _ROW_BYTES:
            flaws.append(f"{name}'s width stride is not a multiple of {_ROW_BYTES}")
        if area is not None:
            _check_area(area_name, area, picture)
            if [edge % 2 for edge in area] != [0, 1, 0, 1]:
                flaws.append(f"{area_name} needs even left and top, and odd right and bottom")
        planes.append(_planes(picture, area or _whole(picture)))
    if is_310p and call.setting >= _INTERPOLATIONS_ON_310P:
        flaws.append(f"it has no interpolation {call.setting}")
    blueprint = _blueprint(
        "image resizing",
        "images:resize",
        planes[0],
        planes[1],
        interpolation=_INTERPOLATIONS[call.setting],
        swaps_chroma=call.source.format != call.target.format,
    )
    return _refused_for(blueprint, chip, flaws)


_STEPS = {
    ImageStep.INSPECT: _inspection,
    ImageStep.DECODE: _decoding,
    ImageStep.ENCODE: _encoding,
    ImageStep.RESIZE: _resizing,
    ImageStep.SIZE_FILE: _file_size,
}


def _check_channel(call: ImageCall, flag: int, name: str) -> None:
    if not call.channel.is_open:
        raise ValueError("the channel does not exist (call acldvppCreateChannel first)")
    if not call.channel.mode & flag:
        raise ValueError(f"the channel's mode is {call.channel.mode}, without DVPP_CHNMODE_{name}")


def _check_format(name: str, picture: Picture) -> None:
    if picture.format not in list(PixelFormat):
        raise unsupported(f"pixel format {picture.format} for {name} (use 1, NV12, or 2, NV21)")


def _check_picture(name: str, picture: Picture, least: Sides, most: Sides) -> None:
    _check_format(name, picture)
    sides = Sides(picture.width, picture.height)
    strides = Sides(picture.width_stride, picture.height_stride)
    check_sides(name, sides, least, most)
    if strides.width < round_up(sides.width, 2) or strides.height < round_up(sides.height, 2):
        raise ValueError(f"{name} is {sides}, which its strides of {strides} do not cover")


def _check_size(name: str, picture: Picture) -> None:
    strides = Sides(picture.width_stride, picture.height_stride)
    if picture.size < (needed := picture_bytes(*strides)):
        raise ValueError(
            f"{name} needs {needed} bytes for strides of {strides}, and its size is {picture.size}"
        )


def _check_encodable(call: ImageCall) -> None:
    _check_picture("the input", call.source, *JPEG_SIDES)
    if (stride := call.source.width_stride) % _ROW_BYTES:
        raise ValueError(f"the input's width stride is {stride}, not a multiple of {_ROW_BYTES}")
    if not 0 <= call.setting <= 100:
        raise ValueError(f"the level is {call.setting}, not from 0 to 100")


def _check_area(name: str, area: Area, picture: Picture) -> None:
    left, right, top, bottom = area
    if not (0 <= left <= right < picture.width and 0 <= top <= bottom < picture.height):
        raise ValueError(
            f"{name} has columns {left} to {right} and rows {top} to {bottom}, which are not in a "
            f"picture of {Sides(picture.width, picture.height)} (an area includes both ends)"
        )
    check_sides(name, Sides(right - left + 1, bottom - top + 1), *_SOURCE_SIDES)


def _odd_sides(name: str, picture: Picture) -> list[str]:
    return [f"{name} has an odd width or height"] * (picture.width % 2 or picture.height % 2)


def _whole(picture: Picture) -> Area:
    return Area(0, picture.width - 1, 0, picture.height - 1)


def _planes(picture: Picture, area: Area) -> list[Operand]:
    """An area's luma, and the chroma pairs that cover it."""
    left, right, top, bottom = area
    pitch, width, height = picture.width_stride, right - left + 1, bottom - top + 1
    pairs, rows = right // 2 - left // 2 + 1, bottom // 2 - top // 2 + 1
    luma = Layout("uint8", (height, width), (pitch, 1), (height - 1) * pitch + width)
    chroma = Layout("uint8", (rows, pairs, 2), (pitch, 2, 1), (rows - 1) * pitch + 2 * pairs)
    chroma_offset = (picture.height_stride + top // 2) * pitch + left // 2 * 2
    return [Operand(top * pitch + left, luma), Operand(chroma_offset, chroma)]


def _bytes(count: int) -> Operand:
    return Operand(0, Layout("uint8", (count,), (1,), count))


def _file(file: Picture) -> Operand:
    if not file.size:
        raise ValueError("the size of the JPEG's buffer is 0")
    return _bytes(file.size)


def _blueprint(
    name: str, function: str, inputs: list[Operand], outputs: list[Operand], **attributes: object
) -> Blueprint:
    operands = [*inputs, *outputs]
    layouts = tuple(each.layout._replace(slot=slot) for slot, each in enumerate(operands))
    specs = tuple(AttributeSpec(key, (value,)) for key, value in attributes.items())
    recipe = Recipe(function, layouts[: len(inputs)], layouts[len(inputs) :], specs)
    spans, offsets = [each.span for each in layouts], [each.offset for each in operands]
    return Blueprint(name, (Piece(recipe),), tuple(spans), tuple(offsets))


def _refused_for(blueprint: Blueprint, chip: Chip, flaws: list[str]) -> Blueprint:
    """Notes what npumux can compute and the chip cannot."""
    if not flaws:
        return blueprint
    refusal = f"{chip.name} refuses {blueprint.name}: {flaws[0]}"
    return blueprint._replace(chip_refusal=refusal, chip_refusal_code=Code.INVALID_PARAM.value)
