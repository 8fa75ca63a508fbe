"""What the chips accept of the operators in `aten/indexing.py`."""

# ruff: noqa: E501

from ..chip_rule import Dtypes, Rank, SameDtype, SameShape, Table
from .dtype_sets import (
    BOOL,
    C64,
    COMPLEX,
    CUBE_FLOATS,
    F16,
    F32,
    F64,
    FLOATS,
    I8,
    I16,
    I32,
    I64,
    INTEGERS,
    NUMBERS,
    REALS,
    U8,
    U16,
    U32,
    WIDE_UNSIGNED,
)

RULES: Table = {
    # Creation
    "Arange Range": (Dtypes("out", FLOATS | I32 | I64),),
    "Linspace": (Dtypes("out", NUMBERS),),
    "LogSpace": (Dtypes("out", CUBE_FLOATS),),
    "Eye": (Dtypes("out", INTEGERS | CUBE_FLOATS | BOOL),),
    "InplaceZero": (Dtypes("self", REALS | COMPLEX | U16),),
    "InplaceOne": (Dtypes("self", REALS | U16),),
    "InplaceFillTensor": (Dtypes("self", REALS | WIDE_UNSIGNED | COMPLEX),),
    "InplaceFillDiagonal": (Dtypes("self", REALS | C64), Rank("self", least=2)),
    "OneHot": (Dtypes("self", I32 | I64), Dtypes("onValue", I32 | I64 | F16 | F32), SameDtype("onValue offValue out")),
    # Indexing and scatter
    "Index": (Dtypes("self", REALS), Dtypes("indices", BOOL | I32 | I64), SameDtype("self out")),
    "IndexPutImpl": (Dtypes("self", REALS), Dtypes("indices", BOOL | I32 | I64), SameDtype("self values")),
    "IndexAdd": (Dtypes("self source out", REALS), Dtypes("index", I32 | I64), SameShape("self out")),
    "IndexAddV2 InplaceIndexFill": (Dtypes("self", REALS), Dtypes("index", I32 | I64)),
    "IndexCopy": (Dtypes("self", REALS | COMPLEX), Dtypes("index", I32 | I64), SameDtype("self source out"), SameShape("self out")),
    "InplaceIndexCopy": (Dtypes("self", REALS | COMPLEX), Dtypes("index", I32 | I64), SameDtype("self source")),
    "IndexFill": (Dtypes("self", REALS), Dtypes("index", I32 | I64), SameDtype("self out"), SameShape("self out")),
    "IndexFillTensor": (Dtypes("self", CUBE_FLOATS | BOOL | I32 | I64), SameDtype("self out"), SameShape("self out")),
    "InplaceIndexFillTensor": (Dtypes("self", CUBE_FLOATS | BOOL | I32 | I64),),
    "Take": (Dtypes("self", REALS | WIDE_UNSIGNED | COMPLEX), Dtypes("index", I32 | I64), SameDtype("self out"), SameShape("index out")),
    "InplacePut Scatter InplaceScatter ScatterValue InplaceScatterValue ScatterAdd ScatterReduce InplaceScatterReduce":
        (Dtypes("self", REALS | COMPLEX), Dtypes("index", I32 | I64)),
    "ScatterNdUpdate": (Dtypes("self", CUBE_FLOATS | BOOL | I8 | I16 | I32 | I64, on_310p=BOOL | F16 | F32), Dtypes("indices", I32 | I64)),
    "InplaceMaskedFillScalar": (Dtypes("self", CUBE_FLOATS | BOOL | I8 | I32 | I64),),
    "InplaceMaskedFillTensor": (Dtypes("self source", CUBE_FLOATS | BOOL | I8 | I32 | I64),),
    "InplaceMaskedScatter Nonzero": (Dtypes("self", REALS),),
    "MaskedSelect": (Dtypes("self out", REALS),),
    "NonzeroV2": (Dtypes("self", REALS | WIDE_UNSIGNED),),
    "EmbeddingDenseBackward": (Dtypes("gradOutput out", CUBE_FLOATS),),
    "EmbeddingRenorm": (Dtypes("self", CUBE_FLOATS), Dtypes("indices", I32 | I64)),
    "EmbeddingBag": (Dtypes("weight", CUBE_FLOATS), Dtypes("indices offsets", INTEGERS), Dtypes("offset2bag bagSize maxIndices", I32 | I64)),
    # Rearranging
    "Stack": (Dtypes("tensors out", REALS | WIDE_UNSIGNED | COMPLEX),),
    "ChunkCat": (Dtypes("tensors out", CUBE_FLOATS),),
    "Flip": (Dtypes("self", REALS | COMPLEX), SameDtype("self out"), SameShape("self out")),
    "Repeat ConstantPadNd": (Dtypes("self", REALS | WIDE_UNSIGNED | COMPLEX), SameDtype("self out")),
    "Roll":
        (Dtypes("self", INTEGERS | CUBE_FLOATS | BOOL | U32, on_310p=BOOL | U8 | I8 | I32 | I64 | U32 | F16 | F32), SameDtype("self out"),
         SameShape("self out")),
    "Tril Triu": (Dtypes("self", REALS | WIDE_UNSIGNED), SameDtype("self out"), SameShape("self out"), Rank("self", least=2)),
    "InplaceTril InplaceTriu": (Dtypes("self", REALS | WIDE_UNSIGNED), Rank("self", least=2)),
    "ChannelShuffle": (Dtypes("self", REALS | COMPLEX), SameDtype("self out"), SameShape("self out"), Rank("self", least=3, most=7)),
    "RepeatInterleave RepeatInterleaveWithDim": (Dtypes("self", INTEGERS | CUBE_FLOATS | BOOL), Dtypes("repeats", I32 | I64), SameDtype("self out")),
    "RepeatInterleaveInt RepeatInterleaveIntWithDim": (Dtypes("self", INTEGERS | CUBE_FLOATS | BOOL), SameDtype("self out")),
    "RepeatInterleaveTensor": (Dtypes("repeats", I32 | I64), SameDtype("repeats out")),
    "RepeatInterleaveGrad": (Dtypes("gradOutput", CUBE_FLOATS), Dtypes("repeats", I32 | I64)),
    "ReflectionPad1d ReflectionPad2d ReflectionPad3d": (Dtypes("self", REALS | COMPLEX, on_310p=INTEGERS | BOOL | F16 | F32 | F64), SameDtype("self out")),
    "ReplicationPad1d ReplicationPad2d ReplicationPad3d": (Dtypes("self", NUMBERS | COMPLEX),),
    "ReflectionPad1dBackward": (Dtypes("self", FLOATS | COMPLEX),),
    "ReflectionPad3dBackward ReplicationPad1dBackward ReplicationPad3dBackward ReflectionPad2dBackward ReplicationPad2dBackward":
        (Dtypes("self", FLOATS | COMPLEX), SameDtype("self gradInput"), SameShape("self gradInput")),
    "Im2col": (Dtypes("self", CUBE_FLOATS),),
    "Im2colBackward": (Dtypes("gradOutput out", CUBE_FLOATS),),
    "UnfoldGrad": (Dtypes("gradOutput gradInput", CUBE_FLOATS),),
}  # fmt: skip
