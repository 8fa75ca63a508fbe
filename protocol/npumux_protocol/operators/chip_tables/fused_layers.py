"""What the chips accept of the operators in `aten/fused_layers.py`."""

# ruff: noqa: E501

from ..chip_rule import Dtypes, NotOn310P, Rank, SameDtype, SameShape, Table
from .dtype_sets import BF16, CUBE_FLOATS, F16, F32, I32, I64

_HALVES = F16 | BF16

RULES: Table = {
    # Gated activations
    "GeGlu GeGluV3": (Dtypes("self", CUBE_FLOATS), SameDtype("self out gelu")),
    "GeGluBackward GeGluV3Backward": (Dtypes("self", CUBE_FLOATS), SameDtype("gradOutput self gelu gradInput"), SameShape("gradOutput gelu")),
    "GeluMul": (NotOn310P(), Dtypes("input", CUBE_FLOATS)),
    "ClippedSwiglu": (NotOn310P(), Dtypes("x", CUBE_FLOATS), Dtypes("groupIndex", I64)),
    # Fused normalisation
    "AddLayerNorm": (Dtypes("x1 x2 gamma beta bias", CUBE_FLOATS), Dtypes("mean rstd", F32)),
    "AddLayerNormGrad": (Dtypes("dy x1 x2 gamma dsum", CUBE_FLOATS), Dtypes("mean rstd dgamma dbeta", F32)),
    "AddRmsNormCast": (NotOn310P(), Dtypes("x1 x2 gamma", _HALVES), Dtypes("wide rstd", F32)),
    "DeepNorm": (Dtypes("x gx beta gamma", CUBE_FLOATS), Dtypes("mean rstd", F32), SameShape("x gx")),
    "DeepNormGrad": (Dtypes("dy x gx gamma", CUBE_FLOATS), Dtypes("mean rstd dbeta dgamma", F32), SameShape("dy x gx")),
    "GemmaRmsNorm": (NotOn310P(), Dtypes("x gamma", CUBE_FLOATS), Dtypes("rstd", F32)),
    "GroupNormSilu": (Dtypes("x gamma beta", CUBE_FLOATS), Rank("x", least=2)),
    "GroupNormSwish": (NotOn310P(), Dtypes("x gamma beta", CUBE_FLOATS), Rank("x", least=2)),
    "GroupNormSwishGrad": (NotOn310P(), Dtypes("dy mean rstd x gamma beta", CUBE_FLOATS), Rank("x", least=2)),
    # Fused losses
    "CrossEntropyLoss": (NotOn310P(), Dtypes("input", CUBE_FLOATS), Dtypes("weight", F32), Rank("input", least=2, most=2)),
    "CrossEntropyLossGrad": (NotOn310P(), Dtypes("logProb", CUBE_FLOATS), SameDtype("gradLoss logProb"), Dtypes("weight", F32)),
    "FusedLinearOnlineMaxSum": (NotOn310P(), Dtypes("input", _HALVES), SameDtype("input weight"), Rank("input weight", least=2, most=2)),
    "FusedCrossEntropyLossWithMaxSum": (NotOn310P(), Dtypes("logitsMax sumExpLogits predictedLogits", F32), Dtypes("logits", CUBE_FLOATS)),
    "FusedLinearCrossEntropyLossGrad": (NotOn310P(), Dtypes("input", _HALVES), SameDtype("input weight"), Dtypes("grad logitsMax sumExpLogits softmax", F32)),
    # Top-k and top-p
    "ApplyTopKTopP": (NotOn310P(), Dtypes("logits", CUBE_FLOATS), SameDtype("logits p out"), Dtypes("k", I32), Rank("logits", least=2, most=2)),
    "TopKTopPSampleV2": (NotOn310P(), Dtypes("logits", CUBE_FLOATS), SameDtype("logits topP minPs"), Dtypes("topK", I32), Dtypes("q", F32), Rank("logits", least=2, most=2)),
}  # fmt: skip
