"""What the chips accept of the operators in `aten/sampling.py`."""

# ruff: noqa: E501

from ..chip_rule import Dtypes, Holds, SameDtype, SameShape, Table
from .dtype_sets import COMPLEX, CUBE_FLOATS, FLOATS, I64, NUMBERS, REALS, U8

RULES: Table = {
    # Random numbers
    "InplaceUniform InplaceUniformTensor": (Dtypes("self", NUMBERS),),
    "InplaceNormal InplaceNormalTensor InplaceBernoulli": (Dtypes("self", REALS),),
    "InplaceRandom InplaceRandomTensor InplaceRandomWithoutFromTo InplaceRandomWithoutFromToTensor": (Dtypes("self", REALS | COMPLEX),),
    "InplaceBernoulliTensor": (Dtypes("self", REALS), Dtypes("prob", FLOATS)),
    "SimThreadExponential StatelessExponentialTensor": (Dtypes("self", CUBE_FLOATS),),
    "NormalFloatFloat": (Dtypes("out", FLOATS),),
    "NormalFloatTensor": (Dtypes("std out", FLOATS),),
    "NormalTensorFloat": (Dtypes("mean out", FLOATS),),
    "NormalTensorTensor": (Dtypes("mean std out", FLOATS),),
    "Randperm": (Dtypes("out", NUMBERS),),
    "Multinomial MultinomialTensor": (Dtypes("self", FLOATS), Dtypes("out", I64)),
    "RReluWithNoise": (Dtypes("self", CUBE_FLOATS), SameDtype("self noise out"), SameShape("self out")),
    "InplaceRReluWithNoise": (Dtypes("self", CUBE_FLOATS), SameDtype("self noise")),
    "DropoutGenMask DropoutGenMaskV2 DropoutGenMaskV2Tensor": (Dtypes("out", U8),),
    "DropoutDoMask": (Dtypes("self", CUBE_FLOATS), Holds("out", "self"), SameShape("self out")),
}  # fmt: skip
