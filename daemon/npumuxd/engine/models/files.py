"""The `.om` file: a header, the description as JSON, and then the ONNX model with its weights."""

import json
import struct
import zlib
from typing import Any

import msgpack

from npumux_protocol.codes import AclError, Code
from npumux_protocol.models import ModelDescription
from npumux_protocol.wire import MalformedError, decode_part

VERSION = 1

_MAGIC = b"\x89npumux om\r\n"
_HEADER = struct.Struct("<12sIQQI")
"""The magic, the version, the bytes of the description and of the graph, and the CRC-32 of both."""
_VENDORS_MAGICS = (b"IMOD", b"PK\x03\x04")
_AGAIN = "(convert the ONNX model again with npumux's atc, or load the .onnx file itself)"


def pack(description: ModelDescription, graph: bytes) -> bytes:
    text = json.dumps(_keyed(description)).encode()
    checksum = zlib.crc32(graph, zlib.crc32(text))
    return b"".join([_HEADER.pack(_MAGIC, VERSION, len(text), len(graph), checksum), text, graph])


def unpack(file: bytes) -> tuple[ModelDescription | None, bytes]:
    """A file that is not an `.om` is taken for a plain ONNX model, which has no description."""
    if file.startswith(_VENDORS_MAGICS):
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            "this model was compiled by the vendor's atc, into machine code that only an NPU "
            f"can run {_AGAIN}",
        )
    if not file.startswith(_MAGIC[: len(file)]):
        return None, file
    _, version, text_bytes, graph_bytes, checksum = _HEADER.unpack(
        file[: _HEADER.size].ljust(_HEADER.size, b"\0")
    )
    if version > VERSION:
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            f"the file is in format {version}, and this npumux reads {VERSION} (upgrade it)",
        )
    middle = _HEADER.size + text_bytes
    if len(file) < middle + graph_bytes:
        raise AclError(
            Code.GE_EXEC_MODEL_DATA_SIZE_INVALID,
            f"the file is cut short, at {len(file)} of {middle + graph_bytes} bytes {_AGAIN}",
        )
    text, graph = file[_HEADER.size : middle], file[middle : middle + graph_bytes]
    try:
        if zlib.crc32(graph, zlib.crc32(text)) != checksum:
            raise ValueError("its checksum is wrong")
        fields = json.loads(text, object_hook=lambda record: list(record.values()))
        return decode_part(ModelDescription, msgpack.packb(fields)), graph
    except (ValueError, MalformedError) as error:
        raise AclError(Code.GE_PARAM_INVALID, f"the file is damaged: {error} {_AGAIN}") from None


def _keyed(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _keyed(each) for name, each in value._asdict().items()}
    return [*map(_keyed, value)] if isinstance(value, tuple) else value
