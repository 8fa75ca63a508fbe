"""AIPP, the vendor's image preprocessing: reads its file and adds its steps to the graph.

Only static AIPP on RGB images is supported.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from npumux_protocol.limits import MODEL_BYTES
from npumux_protocol.models import VARIES, Dims
from npumuxd.config.toml import read_text

from .editing import Editor

_FILE_BYTES = 1 << 20
_INDEX_BYTES = 8
"""A crop is stored in the model as one index for each row and column that it keeps."""
_CHANNELS = range(3)
_Field = descriptor_pb2.FieldDescriptorProto
_REFUSED_SWITCHES = (
    "csc_switch", "padding", "resize", "ax_swap_switch", "single_line_mode", "support_rotation"
)  # fmt: skip
_FIELDS = {
    _Field.TYPE_BOOL: ["crop", "rbuv_swap_switch", *_REFUSED_SWITCHES],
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


class Aipp:
    def __init__(self, settings: Any) -> None:
        self._settings = settings
        self.input_index: int = settings.related_input_rank
        for name, wanted in (("aipp_mode", "static"), ("input_format", "rgb888_u8")):
            if (given := _CHOICES[name][getattr(settings, name)]) != wanted:
                raise ValueError(f"npumux's AIPP takes only {name}: {wanted}, and this is {given}")
        for name in (*_REFUSED_SWITCHES, "rotation_angle"):
            if getattr(settings, name):
                raise ValueError(f"npumux does not support AIPP's {name}")

    def image_dims(self, dims: Dims) -> Dims:
        """The shape of the NHWC image that the program gives, for a graph input of shape `dims`."""
        if len(dims) != 4 or dims[1] != len(_CHANNELS):
            raise ValueError(f"AIPP needs an input of shape N,3,H,W, and this is {list(dims)}")
        return dims[0], self._side("h", dims[2]), self._side("w", dims[3]), dims[1]

    def insert(self, editor: Editor, name: str, dims: Dims) -> None:
        settings, element = self._settings, editor.inputs[name].type.tensor_type.elem_type
        steps: list[tuple[str, list[Any], dict[str, Any]]] = []
        if settings.crop:
            for axis, letter in ((1, "h"), (2, "w")):
                start = getattr(settings, f"load_start_pos_{letter}")
                steps.append(("Gather", [np.arange(dims[axis + 1]) + start], {"axis": axis}))
        if settings.rbuv_swap_switch:
            steps.append(("Gather", [np.array([2, 1, 0])], {"axis": 3}))
        steps.append(("Transpose", [], {"perm": [0, 3, 1, 2]}))
        if element != onnx.TensorProto.UINT8:
            steps.append(("Cast", [], {"to": onnx.TensorProto.FLOAT}))
            steps.append(("Sub", [self._each("mean_chn", 0) + self._each("min_chn", 0)], {}))
            steps.append(("Mul", [self._each("var_reci_chn", 1)], {}))
            steps.append(("Cast", [], {"to": element}))
        editor.feed(name, onnx.TensorProto.UINT8, *steps)

    def _side(self, axis: str, size: int) -> int:
        source, start, cut = (
            int(getattr(self._settings, f"{stem}_{axis}"))
            for stem in ("src_image_size", "load_start_pos", "crop_size")
        )
        has = "varies" if size == VARIES else f"is {size}"
        if not self._settings.crop:
            if source not in (0, size):
                raise ValueError(f"AIPP's src_image_size_{axis} is {source}, and the model's {has}")
            return size
        if size == VARIES or cut not in (0, size):
            raise ValueError(f"AIPP's crop_size_{axis} is {cut}, and the model's size {has}")
        if size * _INDEX_BYTES >= MODEL_BYTES:
            raise ValueError(f"AIPP cannot crop a side of {size} pixels, which no model could hold")
        if not 0 <= start <= source - size:
            raise ValueError(
                f"AIPP crops {size} from load_start_pos_{axis} {start}, "
                f"and src_image_size_{axis} is {source}"
            )
        return source

    def _each(self, stem: str, default: float) -> Any:
        names, settings = [f"{stem}_{each}" for each in _CHANNELS], self._settings
        values = [getattr(settings, each) if settings.HasField(each) else default for each in names]
        return np.array(values, np.float32).reshape(-1, 1, 1)


def read_aipp(path: Path) -> list[Aipp]:
    try:
        parsed = text_format.Parse(read_text(path, _FILE_BYTES).lower(), _file_type()())
    except text_format.ParseError as error:
        raise ValueError(f"{path}: {error}") from None
    if not parsed.aipp_op:
        raise ValueError(f"{path} has no aipp_op")
    return [*map(Aipp, parsed.aipp_op)]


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
