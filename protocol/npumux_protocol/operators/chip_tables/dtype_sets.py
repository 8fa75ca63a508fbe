"""Short names for sets of dtypes, which the tables join with `|`."""

from ... import dtypes
from ...enums import DataType

BOOL = frozenset({DataType.BOOL})
U8 = frozenset({DataType.UINT8})
U16 = frozenset({DataType.UINT16})
U32 = frozenset({DataType.UINT32})
U64 = frozenset({DataType.UINT64})
I8 = frozenset({DataType.INT8})
I16 = frozenset({DataType.INT16})
I32 = frozenset({DataType.INT32})
I64 = frozenset({DataType.INT64})
F8 = frozenset({DataType.FLOAT8_E5M2, DataType.FLOAT8_E4M3FN})
F16 = frozenset({DataType.FLOAT16})
BF16 = frozenset({DataType.BF16})
F32 = frozenset({DataType.FLOAT})
F64 = frozenset({DataType.DOUBLE})
C64 = frozenset({DataType.COMPLEX64})

COMPLEX = C64 | {DataType.COMPLEX128}
CUBE_FLOATS = frozenset(dtypes.CUBE_FLOATS)
FLOATS = frozenset(dtypes.FLOATS)
INTEGERS = frozenset(dtypes.INTEGERS)
WIDE_UNSIGNED = frozenset(dtypes.WIDE_UNSIGNED)
NUMBERS = frozenset(dtypes.NUMBERS)
REALS = frozenset(dtypes.REALS)
