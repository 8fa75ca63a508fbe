"""What the chips accept of the operators in `aten/reductions.py`."""

# ruff: noqa: E501

from ..chip_rule import Dtypes, Holds, Promoted, SameDtype, SameShape, Table
from .dtype_sets import (
    BOOL,
    COMPLEX,
    CUBE_FLOATS,
    F16,
    F32,
    F64,
    I32,
    I64,
    INTEGERS,
    NUMBERS,
    REALS,
    U8,
    U16,
    WIDE_UNSIGNED,
)

RULES: Table = {
    # Reductions
    "Max Min": (Dtypes("self out", REALS),),
    "Median NanMedian": (Dtypes("self", INTEGERS | CUBE_FLOATS), SameDtype("self out")),
    "Equal": (Promoted("self other", REALS | WIDE_UNSIGNED), Dtypes("out", BOOL)),
    "All Any": (Dtypes("self", REALS), Dtypes("out", BOOL | U8)),
    "LogSumExp": (Dtypes("self", INTEGERS | CUBE_FLOATS | BOOL), Dtypes("out", CUBE_FLOATS), Holds("out", "self")),
    "MaxDim MinDim": (Dtypes("self", CUBE_FLOATS | BOOL | I64), SameDtype("self values")),
    "MedianDim NanMedianDim": (Dtypes("self", INTEGERS | CUBE_FLOATS), SameDtype("self values")),
    "Aminmax AminmaxAll AminmaxDim": (Dtypes("self", REALS), SameDtype("self min max")),
    "ProdDim": (Dtypes("self out", REALS | COMPLEX),),
    "ReduceNansum": (Dtypes("self out", INTEGERS | CUBE_FLOATS | BOOL), Holds("out", "self")),
    "Std VarCorrection Norm": (Dtypes("self out", CUBE_FLOATS),),
    "StdMeanCorrection VarMean": (Dtypes("self spread mean", CUBE_FLOATS),),
    "Renorm": (Dtypes("self", CUBE_FLOATS), SameDtype("self out"), SameShape("self out")),
    "InplaceRenorm": (Dtypes("self", CUBE_FLOATS),),
    "Cumsum": (Dtypes("out", NUMBERS | COMPLEX), SameShape("self out")),
    "Cumprod": (Dtypes("self out", NUMBERS | WIDE_UNSIGNED), SameShape("self out")),
    "Cummax Cummin": (Dtypes("self values", REALS), Dtypes("indices", I32 | I64), SameShape("self values indices")),
    "Bincount": (Dtypes("self", INTEGERS), Dtypes("weights", INTEGERS | BOOL | F16 | F32 | F64), Dtypes("out", I32 | I64 | F32 | F64)),
    "Histc": (Dtypes("self out", INTEGERS | F16 | F32),),
    "Sum": (SameDtype("tensors out"),),
    # Sorting and searching
    "Sort": (Dtypes("self", INTEGERS | CUBE_FLOATS | BOOL), Dtypes("values", REALS), Dtypes("indices", I64), SameShape("self values indices")),
    "Topk": (Dtypes("self", NUMBERS | WIDE_UNSIGNED), SameDtype("self values")),
    "Kthvalue": (Dtypes("self", INTEGERS | WIDE_UNSIGNED | CUBE_FLOATS), SameDtype("self values")),
    "Argsort": (Dtypes("self", INTEGERS | CUBE_FLOATS), Dtypes("out", I64), SameShape("self out")),
    "SearchSorted": (Dtypes("sortedSequence self", INTEGERS | F16 | F32 | F64), SameShape("self out")),
    "SearchSorteds": (Dtypes("sortedSequence", INTEGERS | F16 | F32 | F64),),
    "Bucketize": (Dtypes("self boundaries", INTEGERS | CUBE_FLOATS), SameShape("self out")),
    "IsInScalarTensor": (Dtypes("testElements", REALS | COMPLEX | U16),),
    "IsInTensorScalar": (Dtypes("elements", REALS | COMPLEX | U16), SameShape("elements out")),
    "Unique Unique2": (Dtypes("self", REALS | WIDE_UNSIGNED),),
    "UniqueConsecutive": (Dtypes("self", REALS | WIDE_UNSIGNED | COMPLEX), SameDtype("self values"), SameDtype("inverse counts")),
    "UniqueDim": (Dtypes("self", REALS | WIDE_UNSIGNED), SameDtype("self values"), SameDtype("inverse counts")),
}  # fmt: skip
