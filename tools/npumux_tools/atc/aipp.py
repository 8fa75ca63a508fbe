"""Reads the file of `--insert_op_conf`, which sets up AIPP, the vendor's image preprocessing."""

from pathlib import Path
from typing import Any, TypeVar

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from npumux_protocol.aipp import Aipp, AippFormat, AippImage
from npumux_protocol.models import VARIES, Dims
from npumuxd.config.toml import read_text
from npumuxd.engine.models.aipp import stored_dims

T = TypeVar("T")

_FILE_BYTES = 1 << 20
_YUV_BIAS = 16, 128, 128
_CHANNELS = range(3)
_Field = descriptor_pb2.FieldDescriptorProto
_REFUSED_SWITCHES = ("resize", "ax_swap_switch", "single_line_mode", "support_rotation")
_FIELDS = {
    _Field.TYPE_BOOL: ["crop", "csc_switch", "padding", "rbuv_swap_switch", *_REFUSED_SWITCHES],
    _Field.TYPE_INT32: [
        *("related_input_rank", "max_src_image_size", "rotation_angle", "raw_rgbir_to_f16_n"),
        *(
            f"{stem}_{axis}"
            for stem in ("src_image_size", "load_start_pos", "crop_size", "resize_output")
            for axis in "hw"
        ),
        *(f"{side}_padding_size" for side in ("left", "right", "top", "bottom")),
        *(f"matrix_r{row}c{column}" for row in _CHANNELS for column in _CHANNELS),
        *(f"{end}_bias_{each}" for end in ("input", "output") for each in _CHANNELS),
        *(f"mean_chn_{each}" for each in range(4)),
    ],
    _Field.TYPE_FLOAT: [
        *("padding_value", "cpadding_value"),
        *(f"{stem}_{each}" for stem in ("min_chn", "var_reci_chn") for each in range(4)),
    ],
}
_CHOICES = {
    "aipp_mode": ["undefined", "static", "dynamic"],
    "input_format": [
        "none", "rgb888_u8", "yuv420sp_u8", "xrgb8888_u8", "yuv400_u8", "argb8888_u8", "yuyv_u8",
        "yuv422sp_u8", "ayuv444_u8", "nc1hwc0di_fp16", "nc1hwc0di_s8",
    ],
}  # fmt: skip


class AippOp:
    """One `aipp_op` of the file. `dims` is always the shape of the graph's input, as N, C, H, W."""

    def __init__(self, fields: Any) -> None:
        self._fields = fields
        self.input_index: int = fields.related_input_rank
        mode, image_format = (_CHOICES[name][getattr(fields, name)] for name in _CHOICES)
        self.is_dynamic = mode == "dynamic"
        self._format = AippFormat.__members__.get(image_format.upper(), 0)
        if mode == "undefined":
            raise ValueError("AIPP needs an aipp_mode, which is static or dynamic")
        if self.is_dynamic and fields.max_src_image_size <= 0:
            raise ValueError("dynamic AIPP needs max_src_image_size, in bytes")
        if not self.is_dynamic and not self._format:
            known = ", ".join(AippFormat.__members__)
            raise ValueError(f"AIPP's input_format is {image_format}, and npumux takes {known}")
        for name in (*_REFUSED_SWITCHES, "rotation_angle"):
            if getattr(fields, name):
                raise ValueError(f"npumux does not support AIPP's {name}")

    def given_dims(self, dims: Dims) -> Dims:
        """The shape of the bytes that the program gives."""
        if len(dims) != 4 or dims[1] not in (1, 3):
            raise ValueError(f"AIPP needs an input of shape N,3,H,W or N,1,H,W, not {list(dims)}")
        if self._format == AippFormat.YUV400_U8 and dims[1] != 1:
            raise ValueError(f"AIPP's YUV400_U8 has one channel, and the input has {dims[1]}")
        if self.is_dynamic:
            return 1, self._fields.max_src_image_size
        return dims[0], *stored_dims(self._format, *self._sides(dims))

    def image_dims(self, dims: Dims) -> Dims:
        """For YUV420SP, the shape that the same images would have in RGB."""
        is_yuv = self._format == AippFormat.YUV420SP_U8 and not self.is_dynamic
        return (dims[0], *self._sides(dims), 3) if is_yuv else ()

    def static_settings(self, dims: Dims) -> Aipp:
        fields = self._fields
        height, width = (size - sum(self._padding(axis)) for axis, size in _axes(dims))
        image = AippImage(
            (fields.load_start_pos_w, fields.load_start_pos_h, width, height) * fields.crop,
            (*self._padding("h"), *self._padding("w")),
            self._each("mean_chn_{}", 0, 0, 0),
            self._each("min_chn_{}", 0.0, 0.0, 0.0),
            self._each("var_reci_chn_{}", 1.0, 1.0, 1.0),
        )
        colours = (
            *(each for row in _CHANNELS for each in self._each(f"matrix_r{row}c{{}}", 0, 0, 0)),
            *self._each("output_bias_{}", *_YUV_BIAS),
            *self._each("input_bias_{}", *_YUV_BIAS),
        )
        return Aipp(
            (image,),
            self._format,
            colours=colours * fields.csc_switch,
            swaps_colours=fields.rbuv_swap_switch,
            padding_value=fields.padding_value,
        )

    def _sides(self, dims: Dims) -> list[int]:
        return [self._side(axis, size) for axis, size in _axes(dims)]

    def _side(self, axis: str, size: int) -> int:
        """A side of the image, from that of the graph's input."""
        source, start, cut = (
            int(getattr(self._fields, f"{stem}_{axis}"))
            for stem in ("src_image_size", "load_start_pos", "crop_size")
        )
        has = "varies" if size == VARIES else f"is {size}"
        if any(padding := self._padding(axis)):
            if min(padding) < 0 or size <= sum(padding):
                raise ValueError(f"AIPP pads a side by {list(padding)}, and the model's {has}")
            size, has = size - sum(padding), f"{has} with a padding of {sum(padding)}"
        if not self._fields.crop:
            if source not in (0, size):
                raise ValueError(f"AIPP's src_image_size_{axis} is {source}, and the model's {has}")
            return size
        if size == VARIES or cut not in (0, size):
            raise ValueError(f"AIPP's crop_size_{axis} is {cut}, and the model's size {has}")
        if not 0 <= start <= source - size:
            raise ValueError(
                f"AIPP crops {size} from load_start_pos_{axis} {start}, "
                f"and src_image_size_{axis} is {source}"
            )
        return source

    def _padding(self, axis: str) -> list[int]:
        ends = ("top", "bottom") if axis == "h" else ("left", "right")
        return [getattr(self._fields, f"{end}_padding_size") * self._fields.padding for end in ends]

    def _each(self, pattern: str, *defaults: T) -> tuple[T, ...]:
        """A field for each channel."""
        named = {pattern.format(channel): each for channel, each in enumerate(defaults)}
        return tuple(
            getattr(self._fields, name) if self._fields.HasField(name) else default
            for name, default in named.items()
        )


def _axes(dims: Dims) -> list[tuple[str, int]]:
    return [("h", dims[2]), ("w", dims[3])]


def read_aipp(path: Path) -> list[AippOp]:
    try:
        parsed = text_format.Parse(read_text(path, _FILE_BYTES).lower(), _file_type()())
    except text_format.ParseError as error:
        raise ValueError(f"{path}: {error}") from None
    if not parsed.aipp_op:
        raise ValueError(f"{path} has no aipp_op")
    return [*map(AippOp, parsed.aipp_op)]


def _file_type() -> Any:
    schema = descriptor_pb2.FileDescriptorProto(name="aipp.proto")
    settings = schema.message_type.add(name="aipp_op")
    for kind, names in _FIELDS.items():
        for name in names:
            settings.field.add(name=name, number=len(settings.field) + 1, type=kind)
    for name, choices in _CHOICES.items():
        values = schema.enum_type.add(name=name).value
        for number, choice in enumerate(choices):
            values.add(name=choice, number=number)
        number = len(settings.field) + 1
        settings.field.add(name=name, number=number, type=_Field.TYPE_ENUM, type_name=f".{name}")
    schema.message_type.add(name="file").field.add(
        name="aipp_op",
        number=1,
        label=_Field.LABEL_REPEATED,
        type=_Field.TYPE_MESSAGE,
        type_name=".aipp_op",
    )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("file"))
