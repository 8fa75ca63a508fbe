"""The element types that have a whole number of bytes, and how they combine."""

from enum import IntEnum
from typing import NamedTuple

from .enums import DataType


class Family(IntEnum):
    """A value converts without loss of kind to its own family or a later one."""

    BOOLEAN = 0
    INTEGER = 1
    FLOATING = 2
    COMPLEX = 3


class Element(NamedTuple):
    name: str
    """NumPy's name for it, or that of ml_dtypes."""
    size: int
    family: Family


ELEMENTS = {
    DataType.BOOL: Element("bool", 1, Family.BOOLEAN),
    DataType.UINT8: Element("uint8", 1, Family.INTEGER),
    DataType.INT8: Element("int8", 1, Family.INTEGER),
    DataType.UINT16: Element("uint16", 2, Family.INTEGER),
    DataType.INT16: Element("int16", 2, Family.INTEGER),
    DataType.UINT32: Element("uint32", 4, Family.INTEGER),
    DataType.INT32: Element("int32", 4, Family.INTEGER),
    DataType.UINT64: Element("uint64", 8, Family.INTEGER),
    DataType.INT64: Element("int64", 8, Family.INTEGER),
    DataType.FLOAT8_E5M2: Element("float8_e5m2", 1, Family.FLOATING),
    DataType.FLOAT8_E4M3FN: Element("float8_e4m3fn", 1, Family.FLOATING),
    DataType.FLOAT16: Element("float16", 2, Family.FLOATING),
    DataType.BF16: Element("bfloat16", 2, Family.FLOATING),
    DataType.FLOAT: Element("float32", 4, Family.FLOATING),
    DataType.DOUBLE: Element("float64", 8, Family.FLOATING),
    DataType.COMPLEX64: Element("complex64", 8, Family.COMPLEX),
    DataType.COMPLEX128: Element("complex128", 16, Family.COMPLEX),
}

CUBE_FLOATS = (DataType.FLOAT16, DataType.BF16, DataType.FLOAT)
FLOATS = (*CUBE_FLOATS, DataType.DOUBLE)
INTEGERS = (DataType.UINT8, DataType.INT8, DataType.INT16, DataType.INT32, DataType.INT64)
WIDE_UNSIGNED = (DataType.UINT16, DataType.UINT32, DataType.UINT64)
NUMBERS = (*INTEGERS, *FLOATS)
REALS = (DataType.BOOL, *NUMBERS)
MOVABLE = (*REALS, *WIDE_UNSIGNED)

BY_NAME = {element.name: dtype for dtype, element in ELEMENTS.items()}

_NEITHER_HOLDS_THE_OTHER = {
    frozenset({DataType.UINT8, DataType.INT8}): DataType.INT16,
    frozenset({DataType.FLOAT16, DataType.BF16}): DataType.FLOAT,
    frozenset({DataType.DOUBLE, DataType.COMPLEX64}): DataType.COMPLEX128,
}


def promote(first: DataType, second: DataType) -> DataType:
    """The type in which `aclnn` combines two numbers. The rule is PyTorch's, not NumPy's."""
    wider = max(first, second, key=lambda dtype: (ELEMENTS[dtype].family, ELEMENTS[dtype].size))
    return _NEITHER_HOLDS_THE_OTHER.get(frozenset({first, second}), wider)


def converts(source: DataType, target: DataType) -> bool:
    """Whether `aclnn` converts implicitly: never a float to an integer, nor either to bool."""
    return ELEMENTS[source].family <= ELEMENTS[target].family
