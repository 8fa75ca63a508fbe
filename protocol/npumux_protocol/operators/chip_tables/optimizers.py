"""What the chips accept of the operators in `aten/optimizers.py`."""

# ruff: noqa: E501

from ..chip_rule import Dtypes, SameShape, Table
from .dtype_sets import CUBE_FLOATS, F16, F32, I8, I16, I32, I64, REALS, U8, U16, U32

RULES: Table = {
    # Optimizers
    "ForeachAbs ForeachAcos ForeachAsin ForeachAtan ForeachCos ForeachCosh ForeachLog ForeachLog10 ForeachLog1p ForeachLog2 "
    "ForeachReciprocal ForeachSigmoid ForeachSin ForeachSinh ForeachSqrt ForeachTan ForeachTanh ForeachErf ForeachErfc ForeachDivScalarV2 "
    "ForeachNorm ForeachDivScalarList": (Dtypes("x", CUBE_FLOATS),),
    "ForeachExp ForeachExpm1": (Dtypes("x", CUBE_FLOATS | U8 | I8 | I16),),
    "ForeachSign": (Dtypes("x", CUBE_FLOATS | I8 | I32 | I64),),
    "ForeachNeg ForeachAddScalarV2": (Dtypes("x", CUBE_FLOATS | U8 | I8 | I16 | I32),),
    "ForeachCopy": (Dtypes("x", REALS | U16 | U32),),
    "ForeachRoundOffNumberV2": (Dtypes("x", CUBE_FLOATS | I16 | I32, on_310p=I16 | F16 | F32),),
    "ForeachZeroInplace": (Dtypes("x", CUBE_FLOATS | I16 | I32),),
    "ForeachMulScalarV2 ForeachSubScalarV2 ForeachMaximumScalarV2 ForeachMinimumScalarV2 ForeachAddScalarList ForeachMulScalarList "
    "ForeachSubScalarList ForeachPowScalarList ForeachMaximumScalarList ForeachMinimumScalarList ForeachPowScalarAndTensor": (Dtypes("x", CUBE_FLOATS | I32),),
    "ForeachPowScalarV2": (Dtypes("x", CUBE_FLOATS | I32, on_310p=F16 | F32),),
    "ForeachMulList ForeachAddListV2 ForeachSubListV2": (Dtypes("x1", CUBE_FLOATS | U8 | I8 | I16 | I32),),
    "ForeachDivList ForeachLerpScalar ForeachLerpList ForeachAddcdivScalarV2 ForeachAddcdivScalarList": (Dtypes("x1", CUBE_FLOATS),),
    "ForeachPowList ForeachMaximumList ForeachMinimumList": (Dtypes("x1 x2", CUBE_FLOATS | I32),),
    "ForeachAddcmulScalarV2": (Dtypes("x1", CUBE_FLOATS | I32),),
    "ForeachAddcmulScalarList": (Dtypes("x1 x2 x3 scalars", CUBE_FLOATS | I32),),
    "ForeachNonFiniteCheckAndUnscale": (Dtypes("gradients", CUBE_FLOATS), Dtypes("foundInf invScale", F32)),
    "AmpUpdateScale": (Dtypes("scale", CUBE_FLOATS),),
    "ApplyAdamWV2": (Dtypes("weights m v gradient", CUBE_FLOATS), Dtypes("step", I64 | F32), SameShape("weights m v gradient")),
}  # fmt: skip
