"""What the chips accept of the operators for experts and for quantisation."""

from ..chip_rule import Dtypes, NotOn310P, SameDtype, Table
from .dtype_sets import BF16, BOOL, CUBE_FLOATS, F16, F32, I8, I32, I64, U64

_HALVES = F16 | BF16
_X = Dtypes("x", CUBE_FLOATS)
_MAP = Dtypes("routingMap", BOOL | I8)
_EXPERTS = Dtypes("expertIdx", I32)
_GROUPED = (
    Dtypes("x weight", CUBE_FLOATS | I8 | I32, on_310p=F16),
    Dtypes("scale", F32 | BF16 | I64 | U64),
)
_DYNAMIC = (Dtypes("x smoothScales", _HALVES),)

RULES: Table = {
    "MoeGatingTopKSoftmax MoeGatingTopKSoftmaxV2": (_X,),
    "MoeGatingTopK MoeGatingTopKV2": (_X, SameDtype("x bias")),
    "MoeInitRouting": (_X, Dtypes("rowIdx expertIdx", I32)),
    "MoeInitRoutingV2": (_X, _EXPERTS),
    "MoeInitRoutingQuantV2": (_X, _EXPERTS, Dtypes("scale offset", F32)),
    "MoeInitRoutingV3": (Dtypes("x", CUBE_FLOATS | I8), _EXPERTS, Dtypes("scale offset", F32)),
    "MoeComputeExpertTokens": (Dtypes("sortedExperts", I32),),
    "MoeReRouting": (Dtypes("tokens", _HALVES | I8), Dtypes("perTokenScales", F32)),
    "MoeFinalizeRouting MoeFinalizeRoutingV2 MoeFinalizeRoutingV4":
        (Dtypes("expandedX", CUBE_FLOATS), SameDtype("expandedX x1 x2 bias"),
         Dtypes("expandedRowIdx expertIdx", I32)),
    "MoeTokenPermute": (Dtypes("tokens", CUBE_FLOATS | I8),),
    "MoeTokenPermuteGrad":
        (Dtypes("permutedOutputGrad", CUBE_FLOATS), Dtypes("sortedIndices", I32)),
    "MoeTokenUnpermute MoeTokenUnpermuteGrad":
        (Dtypes("permutedTokens probs", CUBE_FLOATS), Dtypes("sortedIndices", I32)),
    "MoeTokenPermuteWithRoutingMap": (Dtypes("tokens probs", CUBE_FLOATS), _MAP),
    "MoeTokenPermuteWithRoutingMapGrad": (Dtypes("permutedTokensGrad", CUBE_FLOATS), _MAP),
    "MoeTokenUnpermuteWithRoutingMap MoeTokenUnpermuteWithRoutingMapGrad":
        (Dtypes("permutedTokens probs", CUBE_FLOATS), _MAP),
    "GroupedMatmul GroupedMatmulV2": _GROUPED,
    "GroupedMatmulV3 GroupedMatmulV4 GroupedMatmulV5 GroupedMatmulWeightNz":
        (*_GROUPED, Dtypes("groupList", I64)),
    "GroupedMatmulAdd GroupedMatmulAddV2":
        (NotOn310P(), Dtypes("x weight", _HALVES), Dtypes("y", F32), Dtypes("groupList", I64)),
    "FFNV2 FFNV3": (Dtypes("x", _HALVES | I8),),
    "AscendQuant AscendQuantV3 GroupQuant": (Dtypes("x scale offset", CUBE_FLOATS),),
    "AscendAntiQuant": (Dtypes("scale offset", F32 | BF16), Dtypes("y", _HALVES)),
    "Quantize": (Dtypes("x scales", CUBE_FLOATS),),
    "DynamicQuant": _DYNAMIC,
    "DynamicQuantV2 DynamicQuantV3 DynamicQuantV4": (*_DYNAMIC, Dtypes("groupIndex", I32)),
    "DequantBias":
        (Dtypes("weightScale", F32 | BF16), Dtypes("activateScale", F32), Dtypes("out", _HALVES)),
    "SwiGluQuantV2": (_X, Dtypes("smoothScales offsets", F32), Dtypes("groupIndex", I32)),
    "DequantSwigluQuant DequantSwigluQuantV2":
        (Dtypes("x", _HALVES | I32), Dtypes("weightScale activationScale", F32),
         Dtypes("groupIndex", I64)),
    "QuantMatmulV3 QuantMatmulV4 QuantMatmulV5 QuantMatmulWeightNz":
        (Dtypes("x2Scale", F32 | BF16 | I64 | U64), Dtypes("out", _HALVES | I8 | I32)),
}  # fmt: skip
