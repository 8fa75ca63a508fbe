"""The model functions that take or give structs, which pyACL shows as dictionaries."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from ctypes import create_string_buffer
from typing import Any

from ._by_hand import _call, _read

_Result = tuple[dict[str, Any], int]

_MOST = 128
_DIMS = struct.Struct(f"{_MOST}sQ{_MOST}q")


def _as_dims(fields: tuple[Any, ...]) -> dict[str, Any]:
    name, count, *dims = fields
    text = name.partition(b"\0")[0].decode(errors="replace")
    return {"name": text, "dimCount": count, "dims": dims[:count]}


def _dims(function: str, model_desc: int, index: int) -> _Result:
    fields, status = _read(_DIMS.format, function, model_desc, index)
    return _as_dims(fields), status


def _pairs(function: str, key: str, model_desc: int, index: int) -> _Result:
    (count, *numbers), status = _read(f"Q{2 * _MOST}q", function, model_desc, index)
    pairs = [numbers[2 * each : 2 * each + 2] for each in range(count)]
    return {f"{key}Count": count, key: pairs}, status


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
    return _pairs("aclmdlGetInputDimsRange", "range", model_desc, index)


def get_dynamic_hw(model_desc: int, index: int) -> _Result:
    """Calls `aclmdlGetDynamicHW`."""
    return _pairs("aclmdlGetDynamicHW", "hw", model_desc, index)


def get_dynamic_batch(model_desc: int) -> _Result:
    """Calls `aclmdlGetDynamicBatch`."""
    (count, *sizes), status = _read(f"Q{_MOST}Q", "aclmdlGetDynamicBatch", model_desc)
    return {"batchCount": count, "batch": sizes[:count]}, status


def get_input_dynamic_dims(
    model_desc: int, index: int, gear_count: int
) -> tuple[list[dict[str, Any]], int]:
    """Calls `aclmdlGetInputDynamicDims`."""
    count = min(max(gear_count, 0), _MOST)
    gears = create_string_buffer(_DIMS.size * count)
    status = _call("aclmdlGetInputDynamicDims", model_desc, index, gears, count)
    return [*map(_as_dims, _DIMS.iter_unpack(gears.raw))], status


def set_input_dynamic_dims(model_id: int, dataset: int, index: int, dims: Mapping[str, Any]) -> int:
    """Calls `aclmdlSetInputDynamicDims`."""
    sizes = [*dims["dims"], *[0] * _MOST][:_MOST]
    packed = _DIMS.pack(b"", dims.get("dimCount", len(dims["dims"])), *sizes)
    return _call("aclmdlSetInputDynamicDims", model_id, dataset, index, packed)


def add_dataset_buffer(dataset: int, data_buffer: int) -> tuple[int, int]:
    """Calls `aclmdlAddDatasetBuffer`."""
    return dataset, _call("aclmdlAddDatasetBuffer", dataset, data_buffer)


def set_dataset_tensor_desc(dataset: int, tensor_desc: int, index: int) -> tuple[int, int]:
    """Calls `aclmdlSetDatasetTensorDesc`."""
    return dataset, _call("aclmdlSetDatasetTensorDesc", dataset, tensor_desc, index)
