"""The functions whose Python form does not follow from their C prototype."""

from __future__ import annotations

import struct
import sys
from array import array
from collections.abc import Mapping, Sequence
from ctypes import (
    Structure,
    byref,
    c_char,
    c_char_p,
    c_int,
    c_size_t,
    c_uint32,
    c_void_p,
    create_string_buffer,
    string_at,
)
from typing import Any

from . import _native

_EVENT_HANDLE_BYTES = 64


class _EventHandle(Structure):
    _fields_ = (("reserved", c_char * _EVENT_HANDLE_BYTES),)


def _call(name: str, *arguments: Any) -> int:
    """Numbers are passed as 64 bits, which a C function that takes fewer reads the same."""
    wide = [c_size_t(each) if isinstance(each, int) else each for each in arguments]
    return int(_native.unchecked(name)(*wide))


def _read(layout: str, name: str, *arguments: Any) -> tuple[tuple[Any, ...], int]:
    """Calls a function whose last parameter is a result."""
    result = create_string_buffer(struct.calcsize(layout))
    status = _call(name, *arguments, result)
    return struct.unpack(layout, result), status


def init(config_path: str | None = None) -> int:
    """Calls `aclInit`."""
    return _call("aclInit", _native.encoded(config_path))


def finalize_reference() -> tuple[int, int]:
    """Calls `aclFinalizeReference`."""
    (left,), status = _read("Q", "aclFinalizeReference")
    return left, status


def app_log(level: int, message: str) -> None:
    """Calls `aclAppLog`."""
    caller = sys._getframe(1)
    function, file = map(_native.encoded, (caller.f_code.co_name, caller.f_code.co_filename))
    _call("aclAppLog", level, function, file, caller.f_lineno, b"%s", _native.encoded(message))


def get_cann_attribute_list() -> tuple[list[int], int, int]:
    """Calls `aclGetCannAttributeList`."""
    first = c_void_p()
    (count,), status = _read("Q", "aclGetCannAttributeList", byref(first))
    return list(struct.unpack(f"{count}i", string_at(first, 4 * count))), count, status


def get_cann_version(name: int) -> tuple[dict[str, str], int]:
    """Calls `aclsysGetCANNVersion`."""
    keys = ("version", "majorVersion", "minorVersion", "releaseVersion", "patchVersion")
    parts, status = _read("128s64s64s64s64s128x", "aclsysGetCANNVersion", name)
    return {key: parts[index].rstrip(b"\0").decode() for index, key in enumerate(keys)}, status


def get_device_utilization_rate(device_id: int) -> tuple[dict[str, int], int]:
    """Calls `aclrtGetDeviceUtilizationRate`."""
    rates, status = _read("4i8x", "aclrtGetDeviceUtilizationRate", device_id)
    units = ("cube", "vector", "aicpu", "memory")
    return {f"{unit}_utilization": rates[index] for index, unit in enumerate(units)}, status


def set_stream_attribute(stream: int, attribute: int, value: int) -> int:
    """Calls `aclrtSetStreamAttribute`."""
    return _call("aclrtSetStreamAttribute", stream, attribute, struct.pack("Q8x", value))


def get_stream_attribute(stream: int, attribute: int) -> tuple[int, int]:
    """Calls `aclrtGetStreamAttribute`."""
    (value,), status = _read("Q8x", "aclrtGetStreamAttribute", stream, attribute)
    return value, status


def pointer_get_attributes(ptr: int) -> tuple[dict[str, Any], int]:
    """Calls `aclrtPointerGetAttributes`."""
    (device, kind, page_size), status = _read("3I16x", "aclrtPointerGetAttributes", ptr)
    return {"location": {"id": device, "type": kind}, "pageSize": page_size}, status


def ipc_get_event_handle(event: int) -> tuple[bytes, int]:
    """Calls `aclrtIpcGetEventHandle`."""
    (handle,), status = _read(f"{_EVENT_HANDLE_BYTES}s", "aclrtIpcGetEventHandle", event)
    return handle, status


def ipc_open_event_handle(handle: bytes) -> tuple[int, int]:
    """Calls `aclrtIpcOpenEventHandle`."""
    by_value = _EventHandle.from_buffer_copy(bytes(handle).ljust(_EVENT_HANDLE_BYTES, b"\0"))
    (event,), status = _read("Q", "aclrtIpcOpenEventHandle", by_value)
    return event, status


def capture_get_info(stream: int) -> tuple[int, int, int]:
    """Calls `aclmdlRICaptureGetInfo`."""
    progress = c_int()
    (model,), status = _read("Q", "aclmdlRICaptureGetInfo", stream, byref(progress))
    return progress.value, model, status


def capture_thread_exchange_mode(mode: int) -> tuple[int, int]:
    """Calls `aclmdlRICaptureThreadExchangeMode`, and returns the mode that the thread had."""
    exchanged = c_uint32(mode)
    status = _call("aclmdlRICaptureThreadExchangeMode", byref(exchanged))
    return exchanged.value, status


_Numbers = Sequence[int]
_Attributes = Sequence[Mapping[str, Mapping[str, int]]]


def memcpy_batch(
    dsts: _Numbers,
    dest_maxs: _Numbers,
    srcs: _Numbers,
    sizes: _Numbers,
    attrs: _Attributes,
    attrs_indexes: _Numbers,
) -> tuple[int, int]:
    """Calls `aclrtMemcpyBatch`, and returns the index of the copy that failed, or -1."""
    batch = _batch((dsts, dest_maxs, srcs, sizes), attrs, attrs_indexes)
    (failed,), status = _read("q", "aclrtMemcpyBatch", *batch)
    return failed, status


def memcpy_batch_async(
    dsts: _Numbers,
    dest_maxs: _Numbers,
    srcs: _Numbers,
    sizes: _Numbers,
    attrs: _Attributes,
    attrs_indexes: _Numbers,
    stream: int,
) -> tuple[int, int]:
    """Calls `aclrtMemcpyBatchAsync`, and returns the index of the copy that failed, or -1."""
    batch, failed = _batch((dsts, dest_maxs, srcs, sizes), attrs, attrs_indexes), c_size_t()
    status = _call("aclrtMemcpyBatchAsync", *batch, byref(failed), stream)
    return c_int(failed.value).value, status


def _batch(columns: Sequence[_Numbers], attrs: _Attributes, indexes: _Numbers) -> list[Any]:
    count, columns = _native.padded(*columns)
    ends = [[each[end] for end in ("dstLoc", "srcLoc")] for each in attrs]
    packed = [struct.pack("4I16x", a["id"], a["type"], b["id"], b["type"]) for a, b in ends]
    arrays = [array("Q", each).tobytes() for each in columns]
    starts = array("Q", indexes).tobytes().ljust(8 * len(attrs), b"\0")
    return [*arrays, count, b"".join(packed), starts, len(attrs)]


def set_attr_list_list_int(attr: int, attr_name: str, values: Sequence[Sequence[int]]) -> int:
    """Calls `aclopSetAttrListListInt`."""
    lengths = array("i", map(len, values)).tobytes()
    rows = (c_char_p * len(values))(*(array("q", row).tobytes() for row in values))
    name = _native.encoded(attr_name)
    return _call("aclopSetAttrListListInt", attr, name, len(values), lengths, rows)
