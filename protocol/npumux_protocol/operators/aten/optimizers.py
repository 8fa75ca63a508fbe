"""What optimizers and gradient scalers use, mostly on lists of tensors."""

from ...dtypes import FLOATS
from ..signature import ANY, COMPLEX, Access, Attribute, InPlace, Input, Output, Scalar
from .parameters import (
    BOOL,
    FACTOR,
    FLOAT,
    FLOAT32,
    INT,
    OUT_LIST,
    SCALAR,
    SCALAR_LIST,
    X1_LIST,
    X2_LIST,
    X_LIST,
)
from .rows import FLOAT8, INEXACT, NUMERIC, ORDERED, ORDINARY, aten

FAMILIES = {
    "Optimizers": (
        *aten("ForeachAbs", (X_LIST, OUT_LIST), NUMERIC + COMPLEX + FLOAT8),
        *aten("ForeachAcos ForeachAsin ForeachAtan ForeachCos ForeachCosh ForeachExp ForeachExpm1 ForeachLog ForeachLog10 ForeachLog1p ForeachLog2 "
              "ForeachReciprocal ForeachSigmoid ForeachSin ForeachSinh ForeachSqrt ForeachTan ForeachTanh",
              (X_LIST, OUT_LIST), ORDINARY),
        *aten("ForeachErf ForeachErfc ForeachSign", (X_LIST, OUT_LIST), ORDERED),
        *aten("ForeachNeg", (X_LIST, OUT_LIST), NUMERIC + COMPLEX),
        *aten("ForeachCopy", (X_LIST, OUT_LIST), ANY),
        *aten("ForeachRoundOffNumberV2", (X_LIST, Scalar("roundMode"), OUT_LIST), NUMERIC),
        *aten("ForeachZeroInplace", (InPlace("x", many=True, access=Access.WRITE),), ANY),
        *aten("ForeachAddScalarV2 ForeachMulScalarV2 ForeachDivScalarV2", (X_LIST, SCALAR, OUT_LIST), ORDINARY),
        *aten("ForeachSubScalarV2", (X_LIST, SCALAR, OUT_LIST), NUMERIC + COMPLEX),
        *aten("ForeachPowScalarV2 ForeachNorm", (X_LIST, SCALAR, OUT_LIST), ANY),
        *aten("ForeachMaximumScalarV2 ForeachMinimumScalarV2", (X_LIST, SCALAR, OUT_LIST), ORDERED),
        *aten("ForeachAddScalarList ForeachMulScalarList ForeachDivScalarList", (X_LIST, SCALAR_LIST, OUT_LIST), ORDINARY),
        *aten("ForeachSubScalarList", (X_LIST, SCALAR_LIST, OUT_LIST), NUMERIC + COMPLEX),
        *aten("ForeachPowScalarList", (X_LIST, SCALAR_LIST, OUT_LIST), ANY),
        *aten("ForeachMaximumScalarList ForeachMinimumScalarList", (X_LIST, SCALAR_LIST, OUT_LIST), ORDERED),
        *aten("ForeachMulList", (X1_LIST, X2_LIST, OUT_LIST), ANY),
        *aten("ForeachDivList ForeachPowList", (X1_LIST, X2_LIST, OUT_LIST), ORDINARY),
        *aten("ForeachMaximumList ForeachMinimumList", (X1_LIST, X2_LIST, OUT_LIST), ORDERED),
        *aten("ForeachAddListV2", (X1_LIST, X2_LIST, FACTOR, OUT_LIST), ORDINARY),
        *aten("ForeachSubListV2", (X1_LIST, X2_LIST, FACTOR, OUT_LIST), NUMERIC + COMPLEX),
        *aten("ForeachLerpScalar", (X1_LIST, X2_LIST, FACTOR, OUT_LIST), INEXACT),
        *aten("ForeachLerpList", (X1_LIST, X2_LIST, Input("weight", ORDINARY, many=True), OUT_LIST), INEXACT),
        *aten("ForeachPowScalarAndTensor", (SCALAR, X_LIST, OUT_LIST), ANY),
        *aten("ForeachAddcmulScalarV2 ForeachAddcdivScalarV2", (X1_LIST, X2_LIST, Input("x3", many=True), SCALAR, OUT_LIST), ORDINARY),
        *aten("ForeachAddcmulScalarList ForeachAddcdivScalarList", (X1_LIST, X2_LIST, Input("x3", many=True), Input("scalars", ANY), OUT_LIST), ORDINARY),
        *aten("ForeachNonFiniteCheckAndUnscale", (InPlace("gradients", many=True), InPlace("foundInf"), Input("invScale")), FLOATS),
        *aten("AmpUpdateScale",
              (Input("scale"), Input("growthTracker"), Input("foundInf"), Scalar("growth", FLOAT), Scalar("backoff", FLOAT), Attribute("interval", INT),
               Output("newScale"), Output("newGrowthTracker")), ANY),
        *aten("ApplyAdamWV2",
              (InPlace("weights"), InPlace("m"), InPlace("v"), InPlace("maxV", optional=True), Input("gradient"), Input("step"), Scalar("lr", FLOAT32),
               Scalar("beta1", FLOAT32), Scalar("beta2", FLOAT32), Scalar("weightDecay", FLOAT32), Scalar("eps", FLOAT32), Attribute("amsgrad", BOOL),
               Attribute("maximize", BOOL)), ANY, header="apply_adam_w_v2"),
    ),
}  # fmt: skip
