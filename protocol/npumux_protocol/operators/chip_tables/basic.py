"""What the chips accept of the operators that NumPy computes."""

# ruff: noqa: E501

from ..chip_rule import Dtypes, NaturalExponent, OnCube, Promoted, Rank, Required, Table
from .dtype_sets import (
    BOOL,
    C64,
    COMPLEX,
    CUBE_FLOATS,
    F8,
    F16,
    F32,
    F64,
    FLOATS,
    I8,
    I32,
    I64,
    INTEGERS,
    NUMBERS,
    REALS,
    U8,
    U16,
    WIDE_UNSIGNED,
)

ACLOP_RULES: Table = {"Cast": (Required("dst_type"),)}

RULES: Table = {
    "Add Adds Sub Subs Mul Muls Div Divs PowTensorTensor EqTensor NeTensor EqScalar NeScalar LogicalAnd LogicalOr Sqrt ReduceSum Prod "
    "SplitTensor SplitWithSize GatherV3": (Dtypes("self", REALS | COMPLEX),),
    "InplaceAdd InplaceAdds InplaceSub InplaceSubs InplaceMul InplaceMuls InplaceDiv InplaceDivs": (Dtypes("selfRef", REALS | COMPLEX),),
    "Maximum Minimum LogicalNot Amax Amin": (Dtypes("self", REALS),),
    "PowTensorScalar": (Dtypes("self", REALS | COMPLEX), NaturalExponent()),
    "LtTensor LtScalar GtScalar Gather": (Dtypes("self", REALS | WIDE_UNSIGNED),),
    "LeTensor LeScalar": (Dtypes("self", REALS | U16),),
    "GtTensor GeTensor": (Promoted("self other", REALS | WIDE_UNSIGNED), Dtypes("out", REALS | WIDE_UNSIGNED | COMPLEX)),
    "GeScalar Floor": (Dtypes("self", NUMBERS | WIDE_UNSIGNED),),
    "SWhere": (Dtypes("condition", BOOL | U8), Dtypes("self", REALS | WIDE_UNSIGNED | COMPLEX)),
    "Neg": (Dtypes("self", FLOATS | COMPLEX | I8 | I32 | I64),),
    "Abs": (Dtypes("self", REALS | C64, on_310p=INTEGERS | BOOL | F16 | F32 | F64),),
    "Sign": (Dtypes("self", FLOATS | COMPLEX | BOOL | I32 | I64),),
    "Exp": (Dtypes("self", FLOATS | COMPLEX | BOOL | I64),),
    "Log Rsqrt Reciprocal Sin Cos Sigmoid": (Dtypes("self", REALS | COMPLEX), Dtypes("out", FLOATS | COMPLEX)),
    "Tanh": (Dtypes("self out", INTEGERS | CUBE_FLOATS | BOOL),),
    "Erf": (Dtypes("self", FLOATS | BOOL | I64),),
    "Ceil Softmax LogSoftmax": (Dtypes("self", FLOATS),),
    "Gelu FastGelu Silu Swish": (Dtypes("self", CUBE_FLOATS),),
    "Relu": (Dtypes("self", CUBE_FLOATS | U8 | I8 | I32 | I64),),
    "InplaceRelu": (Dtypes("selfRef", CUBE_FLOATS | U8 | I8 | I32 | I64),),
    "GeluV2 SwiGlu RotaryPositionEmbedding": (Dtypes("x", CUBE_FLOATS),),
    "Matmul": (Dtypes("self", CUBE_FLOATS), Rank("self mat2", most=6), OnCube("self mat2")),
    "Mm BatchMatMul MatmulWeightNz": (Dtypes("self", CUBE_FLOATS), OnCube("self mat2")),
    "Addmm AddmmWeightNz": (Dtypes("mat1", CUBE_FLOATS), OnCube("mat1 mat2")),
    "WeightQuantBatchMatmulV2 WeightQuantBatchMatmulV3": (Dtypes("biasOptional", F16 | F32, on_310p=F16), Rank("x weight", most=6)),
    "TransMatmulWeight": (Dtypes("mmWeightRef", (CUBE_FLOATS - F32) | I8 | U8, on_310p=F16 | I8),),
    "Mean": (Dtypes("self", NUMBERS | COMPLEX),),
    "ArgMax ArgMin": (Dtypes("self", NUMBERS),),
    "LayerNorm": (Dtypes("input weightOptional biasOptional meanOutOptional rstdOutOptional", CUBE_FLOATS),),
    "RmsNorm": (Dtypes("x gamma", CUBE_FLOATS),),
    "Cast IndexSelect": (Dtypes("self", REALS | WIDE_UNSIGNED | COMPLEX),),
    "InplaceCopy": (Dtypes("selfRef", REALS | WIDE_UNSIGNED | COMPLEX | F8),),
    "InplaceFillScalar": (Dtypes("selfRef", REALS | WIDE_UNSIGNED | COMPLEX, on_310p=INTEGERS | COMPLEX | BOOL | F16 | F32 | F64),),
    "Permute": (Dtypes("self", REALS | WIDE_UNSIGNED | COMPLEX | F8),),
    "Cat": (Dtypes("tensors", REALS | C64),),
    "Slice": (Dtypes("self", CUBE_FLOATS | BOOL | U8 | I8 | I32 | I64),),
    "GatherV2": (Dtypes("self", REALS | COMPLEX | U16),),
    "Embedding": (Dtypes("weight", REALS | COMPLEX | U16),),
}  # fmt: skip
