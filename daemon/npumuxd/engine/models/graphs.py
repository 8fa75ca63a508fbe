"""Reads an ONNX graph that anybody may have written, and opens it in ONNX Runtime."""

import re
from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError, Message

from npumux_protocol.codes import AclError, Code
from npumux_protocol.dtypes import BY_NAME, ELEMENTS, MOVABLE
from npumux_protocol.enums import DataType, Format
from npumux_protocol.limits import OPERANDS, TENSOR_RANK
from npumux_protocol.models import UNKNOWN_RANK, VARIES, Dims, ModelDescription, Port

Session = Any

_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
_READ_FILES = {"EPContext", "Snpe", "StringNormalizer"}
"""Their attributes name files, libraries or locales."""
_UNKNOWN_OPERATOR = re.compile("NOT_IMPLEMENTED|No Op registered|not a registered function")
_FATAL_ONLY = 4


def parse(graph: bytes) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(graph)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.output:
        raise AclError(
            Code.GE_PARAM_INVALID,
            "the file is cut short, or is neither an ONNX model nor an .om from npumux's atc",
        )
    # What is checked is then all that ONNX Runtime will see.
    model.DiscardUnknownFields()
    return model


def parts_of(message: Message) -> Iterator[Message]:
    """All that it holds, at any depth."""
    for field in message.DESCRIPTOR.fields:
        if field.message_type is not None:
            value = getattr(message, field.name)
            is_single = isinstance(value, Message)
            for part in [value] * message.HasField(field.name) if is_single else value:
                yield part
                yield from parts_of(part)


def inputs_of(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    weights = {each.name for each in model.graph.initializer}
    return [each for each in model.graph.input if each.name not in weights]


def dims_of(value: onnx.ValueInfoProto) -> Dims:
    return tuple(
        max(each.dim_value, VARIES) if each.HasField("dim_value") else VARIES
        for each in value.type.tensor_type.shape.dim
    )


def dtype_of(name: str, element: int) -> DataType:
    is_known = element in onnx.helper.get_all_tensor_dtypes()
    dtype = BY_NAME.get(onnx.helper.tensor_dtype_to_np_dtype(element).name) if is_known else None
    if dtype is None or dtype not in MOVABLE:
        message = f"{name!r:.200} is not a tensor of numbers, which a model must take and give"
        raise AclError(Code.RT_FEATURE_NOT_SUPPORT, message)
    return dtype


def element_of(dtype: np.dtype[Any]) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def size_of(dtype: int, dims: Dims) -> int:
    return 0 if min(dims, default=0) < 0 else prod(dims) * ELEMENTS[DataType(dtype)].size


def open_session(model: onnx.ModelProto, threads: int) -> Session:
    """The shapes that the model declares for its results are dropped: exporters get them wrong."""
    _check_is_self_contained(model)
    del model.graph.value_info[:]
    for output in model.graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        return onnxruntime.InferenceSession(
            model.SerializeToString(),
            options,
            ["CPUExecutionProvider"],
            read_config_from_model=False,
            enable_fallback=False,
        )
    except MemoryError:
        raise
    except Exception as error:
        if "bad_alloc" in str(error):
            raise MemoryError from None
        if _UNKNOWN_OPERATOR.search(str(error)):
            raise _unsupported(f"{error!s:.500}") from None
        message = f"ONNX Runtime refuses the model: {error!s:.700}"
        raise AclError(Code.GE_LOAD_MODEL, message) from None


def name_of(node: onnx.NodeProto, index: int) -> str:
    return node.name or f"{node.op_type}_{index}"


def output_names(model: onnx.ModelProto) -> list[str]:
    """As the vendor has them: the node, its output's number, and the tensor."""
    makers = {
        name: f"{name_of(node, index)}:{number}:{name}"
        for index, node in enumerate(model.graph.node)
        for number, name in enumerate(node.output)
    }
    return [makers.get(each.name, f"{each.name}:0") for each in model.graph.output]


def outputs_of(model: onnx.ModelProto, session: Session) -> tuple[Port, ...]:
    ports = []
    for name, each in zip(output_names(model), session.get_outputs(), strict=True):
        element = each.type.removeprefix("tensor(").removesuffix(")").upper()
        dtype = dtype_of(each.name, dict(onnx.TensorProto.DataType.items()).get(element, 0))
        dims = tuple(size if isinstance(size, int) else VARIES for size in each.shape)
        if not dims and not _is_scalar(model, each.name):
            dims = (UNKNOWN_RANK,)
        ports.append(Port(name, dtype.value, Format.ND.value, dims, size_of(dtype, dims)))
    return tuple(ports)


def describe(model: onnx.ModelProto, session: Session) -> ModelDescription:
    """Of a plain ONNX model. Whatever it leaves open may have any size."""
    inputs = []
    for each in inputs_of(model):
        dtype, dims = dtype_of(each.name, each.type.tensor_type.elem_type), dims_of(each)
        if not each.type.tensor_type.HasField("shape"):
            message = f"input {each.name!r:.200} has no shape (give one with atc --input_shape)"
            raise AclError(Code.GE_SHAPE_INVALID, message)
        least, size = tuple(max(size, 0) for size in dims), size_of(dtype, dims)
        inputs.append(Port(each.name, dtype.value, Format.NCHW.value, dims, size, least, dims))
    return checked(ModelDescription(tuple(inputs), outputs_of(model, session)))


def checked(description: ModelDescription) -> ModelDescription:
    for ports in (description.inputs, description.outputs):
        if len(ports) > OPERANDS or any(len(port.dims) > TENSOR_RANK for port in ports):
            raise AclError(
                Code.RT_FEATURE_NOT_SUPPORT,
                f"a model has at most {OPERANDS} inputs, as many outputs, "
                f"and {TENSOR_RANK} dimensions in each",
            )
    return description


def _is_scalar(model: onnx.ModelProto, name: str) -> bool:
    """ONNX Runtime reports an unknown rank as it does a scalar."""
    outputs = onnx.shape_inference.infer_shapes(model).graph.output
    return any(each.name == name and each.type.tensor_type.HasField("shape") for each in outputs)


def _check_is_self_contained(model: onnx.ModelProto) -> None:
    own = {(each.domain, each.name) for each in model.functions}
    for part in parts_of(model):
        if isinstance(part, onnx.TensorProto):
            if part.data_location != onnx.TensorProto.DEFAULT or part.external_data:
                raise AclError(
                    Code.RT_FEATURE_NOT_SUPPORT,
                    f"tensor {part.name!r:.200} is external data, and the service opens no file "
                    "that a model names (convert it with atc, which takes the data in)",
                )
        elif isinstance(part, onnx.NodeProto):
            is_known = part.domain in _DOMAINS or (part.domain, part.op_type) in own
            if not is_known or part.op_type in _READ_FILES:
                raise _unsupported(f"{part.op_type!r:.100} of domain {part.domain!r:.100}")


def _unsupported(which: str) -> AclError:
    return AclError(
        Code.RT_FEATURE_NOT_SUPPORT,
        f"the model has an operator that npumux cannot run: {which} "
        "(export the model with ONNX's standard operators only)",
    )
