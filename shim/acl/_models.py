"""The model functions that take or give structs, which pyACL shows as dictionaries."""

from __future__ import annotations

from collections.abc import Mapping
from ctypes import create_string_buffer
from typing import Any

from . import _structs
from ._by_hand import _call, _read_struct
from ._layout import Layout

_Result = tuple[dict[str, Any], int]

_MOST_GEARS = 128


def _trimmed(fields: dict[str, Any], items: str, count: str) -> dict[str, Any]:
    """Cut a struct's array down to the items that are in use."""
    return {**fields, items: fields[items][: fields[count]]}


def _list(layout: Layout, items: str, function: str, *arguments: int) -> _Result:
    fields, status = _read_struct(layout, function, *arguments)
    return _trimmed(fields, items, "dimCount" if items == "dims" else f"{items}Count"), status


def _dims(function: str, model_desc: int, index: int) -> _Result:
    return _list(_structs.aclmdlIODims, "dims", function, model_desc, index)


def get_input_dims(model_desc: int, index: int) -> _Result:
    """Calls `aclmdlGetInputDims`."""
    return _dims("aclmdlGetInputDims", model_desc, index)


def get_input_dims_v2(model_desc: int, index: int) -> _Result:
    """Calls `aclmdlGetInputDimsV2`."""
    return _dims("aclmdlGetInputDimsV2", model_desc, index)


def get_output_dims(model_desc: int, index: int) -> _Result:
    """Calls `aclmdlGetOutputDims`."""
    return _dims("aclmdlGetOutputDims", model_desc, index)


def get_cur_output_dims(model_desc: int, index: int) -> _Result:
    """Calls `aclmdlGetCurOutputDims`."""
    return _dims("aclmdlGetCurOutputDims", model_desc, index)


def get_input_dims_range(model_desc: int, index: int) -> _Result:
    """Calls `aclmdlGetInputDimsRange`."""
    return _list(_structs.aclmdlIODimsRange, "range", "aclmdlGetInputDimsRange", model_desc, index)


def get_dynamic_hw(model_desc: int, index: int) -> _Result:
    """Calls `aclmdlGetDynamicHW`."""
    return _list(_structs.aclmdlHW, "hw", "aclmdlGetDynamicHW", model_desc, index)


def get_dynamic_batch(model_desc: int) -> _Result:
    """Calls `aclmdlGetDynamicBatch`."""
    return _list(_structs.aclmdlBatch, "batch", "aclmdlGetDynamicBatch", model_desc)


def get_input_dynamic_dims(
    model_desc: int, index: int, gear_count: int
) -> tuple[list[dict[str, Any]], int]:
    """Calls `aclmdlGetInputDynamicDims`."""
    layout, count = _structs.aclmdlIODims, min(max(gear_count, 0), _MOST_GEARS)
    room = create_string_buffer(layout.size * count)
    status = _call("aclmdlGetInputDynamicDims", model_desc, index, room, count)
    data = room.raw
    gears = (layout.unpack(data[start:]) for start in range(0, len(data), layout.size))
    return [_trimmed(each, "dims", "dimCount") for each in gears], status


def get_first_aipp_info(model_id: int, index: int) -> tuple[dict[str, Any] | None, int]:
    """Calls `aclmdlGetFirstAippInfo`. Programs use its status to learn that there is no AIPP."""
    room = create_string_buffer(_structs.aclAippInfo.size)
    status = _call("aclmdlGetFirstAippInfo", model_id, index, room)
    return None if status else _structs.aclAippInfo.unpack(room.raw), status


def set_input_dynamic_dims(model_id: int, dataset: int, index: int, dims: Mapping[str, Any]) -> int:
    """Calls `aclmdlSetInputDynamicDims`."""
    count = dims.get("dimCount", len(dims["dims"]))
    packed = _structs.aclmdlIODims.pack({"dimCount": count, "dims": dims["dims"]})
    return _call("aclmdlSetInputDynamicDims", model_id, dataset, index, packed)


def add_dataset_buffer(dataset: int, data_buffer: int) -> tuple[int, int]:
    """Calls `aclmdlAddDatasetBuffer`."""
    return dataset, _call("aclmdlAddDatasetBuffer", dataset, data_buffer)


def set_dataset_tensor_desc(dataset: int, tensor_desc: int, index: int) -> tuple[int, int]:
    """Calls `aclmdlSetDatasetTensorDesc`."""
    return dataset, _call("aclmdlSetDatasetTensorDesc", dataset, tensor_desc, index)
