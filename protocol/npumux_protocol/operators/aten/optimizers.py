"""What optimizers and gradient scalers use, mostly on lists of tensors."""

TABLES = {
    "Optimizers": """
ForeachAbs ForeachAcos ForeachAsin ForeachAtan ForeachCos ForeachCosh ForeachErf ForeachErfc ForeachExp: x:tensors
    >out:tensors
ForeachExpm1 ForeachLog ForeachLog10 ForeachLog1p ForeachLog2 ForeachNeg ForeachReciprocal ForeachSigmoid: x:tensors
    >out:tensors
ForeachSign ForeachSin ForeachSinh ForeachSqrt ForeachTan ForeachTanh ForeachCopy: x:tensors >out:tensors
ForeachRoundOffNumberV2: x:tensors roundMode:scalar >out:tensors
ForeachZeroInplace: &x:tensors
ForeachAddScalarV2 ForeachSubScalarV2 ForeachMulScalarV2 ForeachDivScalarV2: x:tensors scalar:scalar >out:tensors
ForeachPowScalarV2 ForeachMaximumScalarV2 ForeachMinimumScalarV2 ForeachNorm: x:tensors scalar:scalar >out:tensors
ForeachAddScalarList ForeachSubScalarList ForeachMulScalarList ForeachDivScalarList: x:tensors scalars:scalars >out:tensors
ForeachPowScalarList ForeachMaximumScalarList ForeachMinimumScalarList: x:tensors scalars:scalars >out:tensors
ForeachMulList ForeachDivList ForeachPowList ForeachMaximumList ForeachMinimumList: x1:tensors x2:tensors >out:tensors
ForeachAddListV2 ForeachSubListV2 ForeachLerpScalar: x1:tensors x2:tensors factor:scalar >out:tensors
ForeachLerpList: x1:tensors x2:tensors weight:tensors >out:tensors
ForeachPowScalarAndTensor: scalar:scalar x:tensors >out:tensors
ForeachAddcmulScalarV2 ForeachAddcdivScalarV2: x1:tensors x2:tensors x3:tensors scalar:scalar >out:tensors
ForeachAddcmulScalarList ForeachAddcdivScalarList: x1:tensors x2:tensors x3:tensors scalars >out:tensors
ForeachNonFiniteCheckAndUnscale: &gradients:tensors &foundInf invScale
AmpUpdateScale: scale growthTracker foundInf growth:f64 backoff:f64 interval:int >newScale >newGrowthTracker
ApplyAdamWV2@apply_adam_w_v2: &weights &m &v &maxV? gradient step lr:f32 beta1:f32 beta2:f32 weightDecay:f32 eps:f32
    amsgrad:bool maximize:bool
""",
}
