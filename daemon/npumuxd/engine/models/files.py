"""The `.om` file: a header, the description as JSON, and then the ONNX model with its weights."""

import json
import zlib
from typing import Any

import msgpack

from npumux_protocol.codes import AclError, Code
from npumux_protocol.model_files import AGAIN, HEADER, MAGIC, VERSION, read_header
from npumux_protocol.models import ModelDescription
from npumux_protocol.wire import MalformedError, decode_part


def pack(description: ModelDescription, graph: bytes) -> bytes:
    text = json.dumps(_keyed(description)).encode()
    checksum = zlib.crc32(graph, zlib.crc32(text))
    return b"".join([HEADER.pack(MAGIC, VERSION, len(text), len(graph), checksum), text, graph])


def unpack(file: bytes) -> tuple[ModelDescription | None, bytes]:
    """A file that is not an `.om` is taken for a plain ONNX model, which has no description."""
    header = read_header(file, len(file))
    if header is None:
        return None, file
    text_bytes, graph_bytes, checksum = header
    middle = HEADER.size + text_bytes
    text, graph = file[HEADER.size : middle], file[middle : middle + graph_bytes]
    try:
        if zlib.crc32(graph, zlib.crc32(text)) != checksum:
            raise ValueError("its checksum is wrong")
        fields = json.loads(text, object_hook=_values)
        return decode_part(ModelDescription, msgpack.packb(fields)), graph
    except (ValueError, MalformedError) as error:
        raise AclError(Code.GE_PARAM_INVALID, f"the file is damaged: {error} {AGAIN}") from None


def _values(record: dict[str, Any]) -> list[Any]:
    """Version 1 has a flag for static AIPP where there is now an `AippKind`."""
    return [int(each) if type(each) is bool else each for each in record.values()]


def _keyed(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _keyed(each) for name, each in value._asdict().items()}
    return [*map(_keyed, value)] if isinstance(value, tuple) else value
