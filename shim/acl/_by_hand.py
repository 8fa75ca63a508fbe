"""The functions whose Python form does not follow from their C prototype."""

from __future__ import annotations

import re
import sys
from array import array
from collections.abc import Mapping, Sequence
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_char,
    c_char_p,
    c_int,
    c_size_t,
    c_ssize_t,
    c_uint32,
    create_string_buffer,
)
from typing import Any

from . import _native, _strictness, _structs
from ._layout import Layout

_Dict = dict[str, Any]

_STREAM_ATTRIBUTE_KEYS = {1: "failureMode", 2: "overflowSwitch", 3: "userCustomTag"}
"""pyACL has all other attributes under "reserved", as a list of words."""

_app_log = _native.bind("aclAppLog", None, c_int, c_char_p, c_char_p, c_uint32, c_char_p, c_char_p)


class _EventHandle(Structure):
    _fields_ = (("reserved", c_char * _structs.aclrtIpcEventHandle.size),)


def _call(name: str, *arguments: Any) -> int:
    """Call a function. Numbers are passed as 64 bits, which serves narrower parameters too."""
    wide = [c_size_t(each) if isinstance(each, int) else each for each in arguments]
    return int(_native.unchecked(name)(*wide))


def _read_word(name: str, *arguments: Any) -> tuple[int, int]:
    """Call a function whose last parameter receives a handle or a size."""
    result = c_ssize_t()
    status = _call(name, *arguments, byref(result))
    return result.value, status


def _read_struct(layout: Layout, name: str, *arguments: Any) -> tuple[_Dict, int]:
    """Call a function whose last parameter receives a struct."""
    result = create_string_buffer(layout.size)
    status = _call(name, *arguments, result)
    return layout.unpack(result.raw), status


def _snake_case(fields: _Dict) -> _Dict:
    return {re.sub("(?=[A-Z])", "_", name).lower(): value for name, value in fields.items()}


def init(config_path: str | None = None) -> int:
    """Calls `aclInit`."""
    return _call("aclInit", _native.encoded(config_path))


def finalize_reference(*_: object) -> tuple[int, int]:
    """Calls `aclFinalizeReference`."""
    return _read_word("aclFinalizeReference")


def app_log(level: int, message: str) -> None:
    """Calls `aclAppLog`."""
    caller = sys._getframe(2 if _strictness.IS_WANTED else 1)  # A guard adds a frame.
    function, file = map(_native.encoded, (caller.f_code.co_name, caller.f_code.co_filename))
    _app_log(level, function, file, caller.f_lineno, b"%s", _native.encoded(message))


def get_cann_attribute_list(*_: object) -> tuple[list[int], int, int]:
    """Calls `aclGetCannAttributeList`."""
    first = POINTER(c_int)()
    count, status = _read_word("aclGetCannAttributeList", byref(first))
    return first[:count], count, status


def get_cann_version(name: int) -> tuple[_Dict, int]:
    """Calls `aclsysGetCANNVersion`. Each part is under pyACL's key and under C's."""
    parts, status = _read_struct(_structs.aclCANNPackageVersion, "aclsysGetCANNVersion", name)
    return parts | _snake_case(parts), status


def get_device_utilization_rate(device_id: int) -> tuple[_Dict, int]:
    """Calls `aclrtGetDeviceUtilizationRate`."""
    layout = _structs.aclrtUtilizationInfo
    rates, status = _read_struct(layout, "aclrtGetDeviceUtilizationRate", device_id)
    return _snake_case(rates), status


def set_stream_attribute(stream: int, attribute: int, value: Mapping[str, Any] | int) -> int:
    """Calls `aclrtSetStreamAttribute`, with pyACL's dictionary or with a plain number."""
    if not isinstance(value, Mapping):
        fields: _Dict = {"failureMode": value}  # The union's widest number covers the others.
    elif key := _STREAM_ATTRIBUTE_KEYS.get(attribute):
        fields = {key: value[key]}
    else:
        fields = {"reserve": value["reserved"]}
    packed = _structs.aclrtStreamAttrValue.pack(fields)
    return _call("aclrtSetStreamAttribute", stream, attribute, packed)


def get_stream_attribute(stream: int, attribute: int) -> tuple[_Dict, int]:
    """Calls `aclrtGetStreamAttribute`."""
    layout = _structs.aclrtStreamAttrValue
    fields, status = _read_struct(layout, "aclrtGetStreamAttribute", stream, attribute)
    key = _STREAM_ATTRIBUTE_KEYS.get(attribute)
    return {key: fields[key]} if key else {"reserved": fields["reserve"]}, status


def pointer_get_attributes(ptr: int) -> tuple[_Dict, int]:
    """Calls `aclrtPointerGetAttributes`. The page size is under pyACL's key and under C's."""
    fields, status = _read_struct(_structs.aclrtPtrAttributes, "aclrtPointerGetAttributes", ptr)
    return fields | _snake_case(fields), status


def malloc_with_cfg(size: int, policy: int, cfg: Mapping[str, Any]) -> tuple[int, int]:
    """Calls `aclrtMallocWithCfg`."""
    return _allocate("aclrtMallocWithCfg", cfg, size, policy)


def malloc_host_with_cfg(size: int, cfg: Mapping[str, Any]) -> tuple[int, int]:
    """Calls `aclrtMallocHostWithCfg`."""
    return _allocate("aclrtMallocHostWithCfg", cfg, size)


def _allocate(name: str, cfg: Mapping[str, Any], *arguments: int) -> tuple[int, int]:
    attributes = cfg["attrs"] if cfg else []
    packed = array("B", b"".join(map(_structs.aclrtMallocAttribute.pack, attributes)))
    fields = {"attrs": packed.buffer_info()[0], "numAttrs": len(attributes)}
    config, address = _structs.aclrtMallocConfig.pack(fields) if cfg else None, c_size_t()
    status = _call(name, byref(address), *arguments, config)
    return address.value, status


def malloc_physical(size: int, prop: Mapping[str, Any], flags: int) -> tuple[int, int]:
    """Calls `aclrtMallocPhysical`."""
    packed, handle = _structs.aclrtPhysicalMemProp.pack(prop), c_size_t()
    status = _call("aclrtMallocPhysical", byref(handle), size, packed, flags)
    return handle.value, status


def mem_get_allocation_granularity(prop: Mapping[str, Any], option: int) -> tuple[int, int]:
    """Calls `aclrtMemGetAllocationGranularity`."""
    packed = _structs.aclrtPhysicalMemProp.pack(prop)
    return _read_word("aclrtMemGetAllocationGranularity", packed, option)


def ipc_get_event_handle(event: int) -> tuple[bytes, int]:
    """Calls `aclrtIpcGetEventHandle`."""
    handle = _EventHandle()
    status = _call("aclrtIpcGetEventHandle", event, byref(handle))
    return bytes(handle), status


def ipc_open_event_handle(handle: bytes) -> tuple[int, int]:
    """Calls `aclrtIpcOpenEventHandle`."""
    whole = bytes(handle).ljust(_structs.aclrtIpcEventHandle.size, b"\0")
    return _read_word("aclrtIpcOpenEventHandle", _EventHandle.from_buffer_copy(whole))


def capture_get_info(stream: int) -> tuple[int, int, int]:
    """Calls `aclmdlRICaptureGetInfo`."""
    progress = c_int()
    model, status = _read_word("aclmdlRICaptureGetInfo", stream, byref(progress))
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
    return _read_word("aclrtMemcpyBatch", *batch)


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
    packed = map(_structs.aclrtMemcpyBatchAttr.pack, attrs)
    arrays = [array("Q", each).tobytes() for each in columns]
    starts = array("Q", indexes).tobytes().ljust(8 * len(attrs), b"\0")
    return [*arrays, count, b"".join(packed), starts, len(attrs)]


def set_attr_list_list_int(attr: int, attr_name: str, values: Sequence[Sequence[int]]) -> int:
    """Calls `aclopSetAttrListListInt`."""
    lengths = array("i", map(len, values)).tobytes()
    rows = (c_char_p * len(values))(*(array("q", row).tobytes() for row in values))
    name = _native.encoded(attr_name)
    return _call("aclopSetAttrListListInt", attr, name, len(values), lengths, rows)
