"""Applies `atc`'s flags to an ONNX graph, and describes the result's inputs and outputs."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgpack
import onnx
from google.protobuf.message import EncodeError

from npumux_protocol.aipp import SETTINGS_BYTES_AN_IMAGE, SETTINGS_INPUT
from npumux_protocol.dtypes import ELEMENTS
from npumux_protocol.enums import DataType, Format
from npumux_protocol.limits import MODEL_BYTES, MODEL_DESCRIPTION_BYTES
from npumux_protocol.models import (
    GEAR_INPUT,
    VARIES,
    AippKind,
    Dims,
    Gear,
    GearKind,
    ModelDescription,
    Port,
)
from npumuxd.engine.models import files, graphs
from npumuxd.engine.models.aipp import Stage, record_stages
from npumuxd.engine.models.target import Float16, Target, record

from ..text import printable
from .aipp import AippOp, read_aipp
from .editing import Editor
from .shapes import Gears, Shape, items, read_gears, read_shapes

T = TypeVar("T")

_FORMATS = {each.name: each for each in (Format.NCHW, Format.NCDHW, Format.ND)}
_OUTPUT_TYPES = {
    "FP32": onnx.TensorProto.FLOAT,
    "FP16": onnx.TensorProto.FLOAT16,
    "DOUBLE": onnx.TensorProto.DOUBLE,
    **{
        name: onnx.TensorProto.DataType.Value(name)
        for bits in (8, 16, 32, 64)
        for name in (f"INT{bits}", f"UINT{bits}")
    },
}
_FLOAT16_BY_MODE = {
    **dict.fromkeys(("force_fp16", "fp16"), Float16.ALL),
    **dict.fromkeys(
        ("allow_fp32_to_fp16", "allow_mix_precision", "allow_mix_precision_fp16", "mixed_float16"),
        Float16.PRODUCTS,
    ),
    **dict.fromkeys(("force_fp32", "cube_fp16in_fp32out"), Float16.PRODUCT_INPUTS),
}
"""By the value of either precision flag. The other modes keep float32's range."""
_MOST_TENSOR_BYTES = 2**63 - 1
_SPARE_BYTES = 1024
"""The part of a description's size limit that is left for the message that carries it."""


def convert(flags: Mapping[str, str]) -> tuple[bytes, bool]:
    """Return the content of the `.om` file, and whether the model has shape ranges."""
    conversion = _Conversion(flags)
    description = graphs.checked(conversion.describe())
    for port in (*description.inputs, *description.outputs):
        if port.size > _MOST_TENSOR_BYTES:
            raise ValueError(
                f"{port.name} would take {port.size:.3g} bytes, more than any tensor can "
                "(check its shape, and the gears)"
            )
    if len(msgpack.packb(description)) > MODEL_DESCRIPTION_BYTES - _SPARE_BYTES:
        raise ValueError(f"names, shapes and gears take more than {MODEL_DESCRIPTION_BYTES} bytes")
    has_ranges = not description.gears and any(VARIES in each.dims for each in description.inputs)
    record(conversion.model, _target(flags))
    return files.pack(description, conversion.model.SerializeToString()), has_ranges


def _target(flags: Mapping[str, str]) -> Target:
    mode = flags.get("precision_mode_v2") or flags.get("precision_mode", "force_fp16")
    listing = Path(flags.get("keep_dtype", ""))
    lines = listing.read_text(errors="replace").splitlines() if listing.is_file() else []
    float16 = _FLOAT16_BY_MODE.get(mode, Float16.NONE)
    return Target(printable(flags["soc_version"]), float16, "\n".join(map(str.strip, lines)))


class _Conversion:
    def __init__(self, flags: Mapping[str, str]) -> None:
        self.model = _read(Path(flags["model"]))
        self._editor = Editor(self.model)
        self._format = _one_of("input_format", flags.get("input_format", "NCHW"), _FORMATS)
        given = read_shapes(flags.get("input_shape_range") or flags.get("input_shape", ""))
        self._gears: Gears = read_gears(flags, given)
        self._shapes = self._all_shapes(given)
        self._aipp: dict[str, AippOp] = {}
        self._settings_inputs: dict[str, int] = {}
        """For each input with dynamic AIPP, the index of the input for its settings."""

        if references := items(flags.get("out_nodes", "")):
            self._editor.cut([*dict.fromkeys(map(self._editor.tensor_at, references))])
        self._output_names = graphs.output_names(self.model)
        self._cast_outputs(flags.get("output_type", ""))
        if "insert_op_conf" in flags:
            self._insert_aipp(read_aipp(Path(flags["insert_op_conf"])))
        for name in dict.fromkeys(items(flags.get("input_fp16_nodes", ""))):
            self._check_is_input("--input_fp16_nodes", name)
            if name in self._aipp:
                raise ValueError(f"{name} cannot have both --input_fp16_nodes and AIPP")
            self._editor.cast_input(name, onnx.TensorProto.FLOAT16)

    def describe(self) -> ModelDescription:
        """Describe the model. The graph is left with the input shapes that are to be stored."""
        stored = {name: shape.dims for name, shape in self._shapes.items()}
        if self._gears.kind is not GearKind.NONE:
            return self._describe_gears(stored)
        most = {name: shape.most for name, shape in self._shapes.items()}
        largest = self._outputs(most) if most != stored else None
        outputs = self._outputs(stored)
        sized = zip(outputs, largest or outputs, strict=True)
        inputs = [
            self._input(name, [shape.most])._replace(
                least=self._given(name, shape.least),
                most=self._given(name, shape.most),
            )
            for name, shape in self._shapes.items()
        ]
        return ModelDescription(
            (*inputs, *self._settings_ports([most])),
            tuple(port._replace(size=at_most.size) for port, at_most in sized),
        )

    def _describe_gears(self, stored: dict[str, Dims]) -> ModelDescription:
        kind, gears, outputs = self._gears.kind, [], []
        shapes = [stored | named for named in self._gears.shapes.values()]
        settings = self._settings_ports(shapes)
        for (values, named), all_dims in zip(self._gears.shapes.items(), shapes, strict=True):
            outputs.append(self._outputs(all_dims))
            flat = tuple(size for name, dims in named.items() for size in self._given(name, dims))
            given = [self._given(name, dims) for name, dims in all_dims.items()]
            gears.append(
                Gear(
                    values,
                    flat if kind is GearKind.DIMS else values,
                    (*given, *(port.dims for port in settings)),
                    tuple(port.dims for port in outputs[-1]),
                )
            )
        self._set_dims(stored)
        words = len(gears[0].values)
        return ModelDescription(
            (
                *(self._input(name, [each[name] for each in shapes]) for name in stored),
                *settings,
                Port(GEAR_INPUT, DataType.INT32.value, Format.ND.value, (words,), 4 * words),
            ),
            tuple(max(each, key=lambda port: port.size) for each in zip(*outputs, strict=True)),
            kind.value,
            tuple(gears),
        )

    def _input(self, name: str, cases: list[Dims]) -> Port:
        dims, aipp = self._shapes[name].dims, self._aipp.get(name)
        dtype = DataType.UINT8 if aipp else graphs.dtype_of(name, self._element(name))
        size = max(graphs.size_of(dtype, self._given(name, each)) for each in cases)
        port = Port(name, dtype.value, self._format.value, self._given(name, dims), size)
        if aipp is None:
            return port
        return port._replace(
            format=Format.NHWC.value,
            aipp=(AippKind.DYNAMIC if aipp.is_dynamic else AippKind.STATIC).value,
            aipp_input=self._settings_inputs.get(name, 0),
            image_dims=aipp.image_dims(dims),
        )

    def _settings_ports(self, cases: list[dict[str, Dims]]) -> list[Port]:
        """The inputs that hold the settings of dynamic AIPP, with room for the largest batch."""
        ports = []
        for number, name in enumerate(self._settings_inputs):
            if (batch := max(each[name][0] for each in cases)) == VARIES:
                raise ValueError(f"dynamic AIPP needs a bound on the batch size of {name}")
            size = (batch + 1) * SETTINGS_BYTES_AN_IMAGE
            title = SETTINGS_INPUT + f"_{number}" * (len(self._settings_inputs) > 1)
            port = Port(title, DataType.UINT8.value, Format.ND.value, (size,), size)
            ports.append(port._replace(aipp=AippKind.SETTINGS.value))
        return ports

    def _outputs(self, shapes: Mapping[str, Dims]) -> list[Port]:
        self._set_dims(shapes)
        ports = graphs.outputs_of(self.model, graphs.open_session(self.model, 1))
        named = zip(ports, self._output_names, strict=True)
        return [port._replace(name=name) for port, name in named]

    def _set_dims(self, shapes: Mapping[str, Dims]) -> None:
        for name, dims in shapes.items():
            self._editor.set_dims(name, dims)

    def _given(self, name: str, dims: Dims) -> Dims:
        """The shape that the program gives for a graph input of shape `dims`. AIPP changes it."""
        return self._aipp[name].given_dims(dims) if name in self._aipp else dims

    def _element(self, name: str) -> int:
        return self._editor.inputs[name].type.tensor_type.elem_type

    def _all_shapes(self, given: Mapping[str, Shape]) -> dict[str, Shape]:
        for name in given:
            self._check_is_input("--input_shape", name)
        shapes = {}
        for name, value in self._editor.inputs.items():
            own, has_rank = graphs.dims_of(value), value.type.tensor_type.HasField("shape")
            if name not in given and (VARIES in own or not has_rank):
                raise ValueError(f"input {name} has shape {list(own)}: give it in --input_shape")
            shapes[name] = given.get(name, Shape(own, own))
            if has_rank and len(shapes[name].dims) != len(own):
                raise ValueError(f"input {name} has {len(own)} dimensions, unlike --input_shape's")
        return shapes

    def _cast_outputs(self, text: str) -> None:
        tensors, wanted = [each.name for each in self.model.graph.output], {}
        for item in items(text):
            reference, _, name = item.rpartition(":")
            element = _one_of("output_type", name, _OUTPUT_TYPES)
            for tensor in [self._editor.tensor_at(reference)] if reference else tensors:
                if tensor not in tensors:
                    raise ValueError(
                        f"--output_type names {reference}, which is not in --out_nodes"
                    )
                wanted[tensors.index(tensor)] = element
        for index, element in wanted.items():
            self._editor.cast_output(index, element)

    def _insert_aipp(self, operations: list[AippOp]) -> None:
        names, stages = dict(enumerate(self._shapes)), []
        for each in operations:
            name = names.pop(each.input_index, None)
            if name is None:
                raise ValueError(f"AIPP's input {each.input_index} is missing, or has AIPP twice")
            self._aipp[name], dims = each, self._shapes[name].dims
            each.given_dims(dims)
            if each.is_dynamic:
                self._settings_inputs[name] = len(self._shapes) + len(self._settings_inputs)
            settings = self._settings_inputs.get(name) or each.static_settings(dims)
            dtype = ELEMENTS[graphs.dtype_of(name, self._element(name))].name
            stages.append(Stage(each.input_index, dims, dtype, settings))
        record_stages(self.model, stages)

    def _check_is_input(self, flag: str, name: str) -> None:
        if name not in self._editor.inputs:
            inputs = ", ".join(self._editor.inputs)
            raise ValueError(f"{flag} names {name!r}, and the model's inputs are {inputs}")


def _one_of(flag: str, text: str, choices: Mapping[str, T]) -> T:
    if (name := text.strip().upper()) not in choices:
        raise ValueError(f"--{flag} is {text!r}, not one of {', '.join(choices)}")
    return choices[name]


def _read(path: Path) -> onnx.ModelProto:
    """Read a model and its external weights, which the daemon's user may be unable to open."""
    if not path.is_file():
        raise ValueError(f"--model names {path}, which is not a file")
    model = graphs.parse(path.read_bytes())
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
        size = model.ByteSize()
    except (onnx.checker.ValidationError, EncodeError) as error:
        raise ValueError(f"the model's external data cannot be taken in: {error}") from None
    if size >= MODEL_BYTES - MODEL_DESCRIPTION_BYTES:
        raise ValueError(f"the model and its weights take more than {MODEL_BYTES} bytes")
    return model
