"""Random numbers. The seed and the offset alone decide them."""

from ...dtypes import FLOATS
from ...enums import DataType
from ..signature import ANY, Access, Attribute, InPlace, Input, Scalar, ignored
from .parameters import (
    BOOL,
    DTYPE,
    FLOAT,
    FLOAT32,
    INT,
    INTS,
    OFFSET,
    OUT,
    SEED,
    SELF,
    SELF_IN_PLACE,
    TRAINING,
    UNSIGNED,
)
from .rows import INEXACT, ORDERED, ORDINARY, aten

_DRAWN = InPlace("self", access=Access.WRITE)
_STATE = (Input("seedTensor", (DataType.INT64,)), Input("offsetTensor", (DataType.INT64,)))
"""A seed and an offset in device memory, so that each replay of a captured graph draws anew."""

FAMILIES = {
    "Random numbers": (
        *aten("InplaceUniform",
              (_DRAWN, Scalar("from", FLOAT), Scalar("to", FLOAT), Scalar("seed", UNSIGNED),
               Scalar("offset", UNSIGNED)), INEXACT),
        *aten("InplaceNormal", (_DRAWN, Scalar("mean", FLOAT32), Scalar("std", FLOAT32), SEED, OFFSET), INEXACT),
        *aten("InplaceRandom", (_DRAWN, Scalar("from", INT), Scalar("to", INT), SEED, OFFSET), ORDERED),
        *aten("InplaceRandomWithoutFromTo", (_DRAWN, SEED, OFFSET), ORDERED, header="random"),
        *aten("InplaceBernoulli", (_DRAWN, Scalar("prob"), SEED, OFFSET), ORDERED),
        *aten("InplaceBernoulliTensor", (_DRAWN, Input("prob"), SEED, OFFSET), ORDERED, header="bernoulli"),
        *aten("SimThreadExponential", (_DRAWN, ignored(Attribute("count", INT)), Scalar("lambd", FLOAT), SEED, OFFSET), FLOATS),
        *aten("NormalFloatFloat", (Scalar("mean", FLOAT32), Scalar("std", FLOAT32), SEED, OFFSET, OUT), ANY, header="normal_out"),
        *aten("NormalFloatTensor", (Scalar("mean", FLOAT32), Input("std"), SEED, OFFSET, OUT), ORDINARY, header="normal_out"),
        *aten("NormalTensorFloat", (Input("mean"), Scalar("std", FLOAT32), SEED, OFFSET, OUT), ORDINARY, header="normal_out"),
        *aten("NormalTensorTensor", (Input("mean"), Input("std"), SEED, OFFSET, OUT), ORDINARY, header="normal_out"),
        *aten("Randperm", (Attribute("n", INT), SEED, OFFSET, OUT), ANY),
        *aten("Multinomial", (SELF, Attribute("samples", INT), Attribute("replacement", BOOL), SEED, OFFSET, OUT), ANY),
        *aten("RReluWithNoise", (SELF, InPlace("noise", access=Access.WRITE), Scalar("lower"), Scalar("upper"), TRAINING, SEED, OFFSET, OUT), ANY),
        *aten("InplaceRReluWithNoise",
              (SELF_IN_PLACE, InPlace("noise", access=Access.WRITE), Scalar("lower"), Scalar("upper"), TRAINING, SEED,
               OFFSET), ANY, function="InplaceRReluWithNoise"),
        *aten("DropoutGenMask", (ignored(Attribute("shape", INTS)), Scalar("prob", FLOAT), SEED, OFFSET, OUT), ANY),
        *aten("DropoutGenMaskV2",
              (ignored(Attribute("shape", INTS)), Scalar("prob", FLOAT), SEED, OFFSET, ignored(Attribute("probDataType", DTYPE)),
               OUT), ANY, header="dropout_gen_mask"),
        *aten("InplaceUniformTensor", (_DRAWN, Scalar("from", FLOAT), Scalar("to", FLOAT), *_STATE, Scalar("offset", UNSIGNED)), INEXACT, header="uniform"),
        *aten("InplaceNormalTensor", (_DRAWN, Scalar("mean", FLOAT32), Scalar("std", FLOAT32), *_STATE, OFFSET), INEXACT, header="normal"),
        *aten("InplaceRandomTensor", (_DRAWN, Scalar("from", INT), Scalar("to", INT), *_STATE, OFFSET), ORDERED, header="random"),
        *aten("InplaceRandomWithoutFromToTensor", (_DRAWN, *_STATE, OFFSET), ORDERED, header="random"),
        *aten("StatelessExponentialTensor", (_DRAWN, *_STATE, OFFSET, Scalar("lambd", FLOAT)), FLOATS, header="stateless_exponential"),
        *aten("MultinomialTensor", (SELF, Attribute("samples", INT), Attribute("replacement", BOOL), *_STATE, OFFSET, OUT), ANY, header="multinomial"),
        *aten("DropoutGenMaskV2Tensor",
              (ignored(Attribute("shape", INTS)), Scalar("prob", FLOAT), *_STATE, OFFSET, ignored(Attribute("probDataType", DTYPE)),
               OUT), ANY, header="dropout_gen_mask"),
        *aten("DropoutDoMask", (SELF, Input("mask", (DataType.UINT8,)), Scalar("prob", FLOAT), OUT), ANY),
    ),
}  # fmt: skip
