"""Recognises a model's file by its start: an `.om` from npumux's `atc`, or plain ONNX."""

import struct

from .codes import AclError, Code

VERSION = 2
MAGIC = b"\x89npumux om\r\n"
HEADER = struct.Struct("<12sIQQI")
"""The magic, the version, the bytes of the description and of the graph, and the CRC-32 of both."""
AGAIN = "(convert the ONNX model again with npumux's atc, or load the .onnx file itself)"

_VENDORS_MAGICS = (b"IMOD", b"PK\x03\x04")
_NUMBER, _STRING = 0, 2
_ONNX_FIELDS = {
    1: _NUMBER,
    5: _NUMBER,
    **dict.fromkeys((2, 3, 4, 6, 7, 8, 14, 20, 25, 26), _STRING),
}
"""The protobuf wire type of each field of a `ModelProto`."""
_GRAPH = 7
_FIELDS_CHECKED = 64
_LONGEST_FIELD_HEAD = 12


def read_header(start: bytes, size: int) -> tuple[int, int, int] | None:
    """The last three fields of an `.om` file's header, or None for another kind of file."""
    if start.startswith(_VENDORS_MAGICS):
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            "this model was compiled by the vendor's atc, into machine code that only an NPU "
            f"can run {AGAIN}",
        )
    if not start.startswith(MAGIC[: len(start)]):
        return None
    _, version, text_bytes, graph_bytes, checksum = HEADER.unpack(
        start[: HEADER.size].ljust(HEADER.size, b"\0")
    )
    if version > VERSION:
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            f"the file is in format {version}, and this npumux reads {VERSION} (upgrade it)",
        )
    if size < (whole := HEADER.size + text_bytes + graph_bytes):
        raise AclError(
            Code.GE_EXEC_MODEL_DATA_SIZE_INVALID,
            f"the file is cut short, at {size} of {whole} bytes {AGAIN}",
        )
    return text_bytes, graph_bytes, checksum


def check_start(start: bytes, size: int) -> None:
    """Refuse a file that cannot be a model. Only loading it checks the graph."""
    if read_header(start, size) is None and not _starts_like_onnx(start, size):
        message = "the file is neither an ONNX model nor an .om from npumux's atc, or is cut short"
        raise AclError(Code.GE_PARAM_INVALID, message)


def _starts_like_onnx(start: bytes, size: int) -> bool:
    """Walk the fields up to the graph. The `onnx` package can only parse a whole file."""
    at = 0
    for _ in range(_FIELDS_CHECKED):
        if len(start) < size and at + _LONGEST_FIELD_HEAD > len(start):
            break
        tag, at = _varint(start, at)
        value, at = _varint(start, at)
        field, wire_type = divmod(tag, 8)
        at += value if wire_type == _STRING else 0
        if _ONNX_FIELDS.get(field) != wire_type or at > size:
            return False
        if field == _GRAPH:
            break
    return True


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A protobuf number, and where it ends."""
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    return 0, len(data) + 1
