"""HCCL's enumerations, and which collectives each chip has. The tables are the vendor's."""

from enum import IntEnum

from .chip import Architecture
from .codes import Code, HcclResult
from .dtypes import ELEMENTS, Element
from .enums import DataType


class HcclType(IntEnum):
    """An `HcclDataType`. In C each name starts with `HCCL_DATA_TYPE_`."""

    INT8 = 0
    INT16 = 1
    INT32 = 2
    FP16 = 3
    FP32 = 4
    INT64 = 5
    UINT64 = 6
    UINT8 = 7
    UINT16 = 8
    UINT32 = 9
    FP64 = 10
    BFP16 = 11
    INT128 = 12
    HIF8 = 14
    FP8E4M3 = 15
    FP8E5M2 = 16
    FP8E8M0 = 17


class Reduction(IntEnum):
    """An `HcclReduceOp`. In C each name starts with `HCCL_REDUCE_`."""

    SUM = 0
    PROD = 1
    MAX = 2
    MIN = 3


_ACL_NAMES = {"FP16": "FLOAT16", "FP32": "FLOAT", "FP64": "DOUBLE", "BFP16": "BF16"}
HCCL_ELEMENTS: dict[int, Element] = {
    each: ELEMENTS[DataType[_ACL_NAMES.get(each.name, each.name)]]
    for each in HcclType
    if each <= HcclType.BFP16
}
"""The types that some simulated chip can send."""

ROOT_INFO_BYTES = 4108
NAME_BYTES = 128
CONFIG_MAGIC = 0xF0F0F0F0

RESULTS = {
    Code.INVALID_PARAM: HcclResult.E_PARA,
    Code.INVALID_FILE: HcclResult.E_PARA,
    Code.RT_PARAM_INVALID: HcclResult.E_PARA,
    Code.RT_INVALID_HANDLE: HcclResult.E_PARA,
    Code.RT_INVALID_DEVICEID: HcclResult.E_PARA,
    Code.RT_MEMORY_ALLOCATION: HcclResult.E_MEMORY,
    Code.RT_INTERNAL_ERROR: HcclResult.E_INTERNAL,
    Code.RT_FEATURE_NOT_SUPPORT: HcclResult.E_NOT_SUPPORT,
    Code.RT_OVER_LIMIT: HcclResult.E_UNAVAIL,
    Code.RT_FFTS_PLUS_TIMEOUT: HcclResult.E_TIMEOUT,
    Code.RT_SUSPECT_REMOTE_ERROR: HcclResult.E_REMOTE,
}
"""What an HCCL function returns for an ACL code. For any other it returns `E_RUNTIME`."""


def _types(names: str, reductions: str = "") -> dict[int, frozenset[int]]:
    return {
        HcclType[name]: frozenset(Reduction[each] for each in reductions.split())
        for name in names.split()
    }


_ALL = "SUM PROD MAX MIN"
_MOVED_BY_310P = _types("INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 FP16 FP32 FP64")
_MOVED_BY_910B = _MOVED_BY_310P | _types("BFP16")
_REDUCED_BY_310P = _types("INT8 INT32 FP16 FP32", _ALL) | _types("INT16", "SUM")
_REDUCED_BY_910B = _types("INT8 INT32 INT64 FP16 FP32", _ALL) | _types("INT16 BFP16", "SUM MAX MIN")
_GATHERS = ("HcclAllGather", "HcclAllGatherV", "HcclAlltoAll", "HcclAlltoAllV")
_OTHER_MOVES = ("HcclBroadcast", "HcclScatter", "HcclAlltoAllVC", "HcclSend", "HcclRecv")

SUPPORT: dict[Architecture, dict[str, dict[int, frozenset[int]]]] = {
    Architecture.ASCEND_910B: {
        **dict.fromkeys(("HcclAllReduce", "HcclReduce", "HcclReduceScatter"), _REDUCED_BY_910B),
        "HcclReduceScatterV": _types("INT8 INT16 INT32 FP16 FP32 BFP16", "SUM MAX MIN"),
        **dict.fromkeys((*_GATHERS, *_OTHER_MOVES), _MOVED_BY_910B),
    },
    Architecture.ASCEND_310P: {
        **dict.fromkeys(("HcclAllReduce", "HcclReduceScatter"), _REDUCED_BY_310P),
        "HcclReduceScatterV": _types("INT16 FP16 FP32", "SUM"),
        **dict.fromkeys(_GATHERS, _MOVED_BY_310P),
    },
}
"""For each function that a chip has: the types that it takes, with the reductions of each."""
