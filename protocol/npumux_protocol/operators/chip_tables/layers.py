"""What the chips accept of the operators in `aten/layers.py`."""

# ruff: noqa: E501

from ..chip_rule import (
    ChannelsFirst,
    Dtypes,
    Holds,
    NotOn310P,
    OnCube,
    Promoted,
    Rank,
    SameDtype,
    SameShape,
    Table,
    Undilated,
)
from .dtype_sets import BOOL, CUBE_FLOATS, F16, F32, F64, FLOATS, I8, I32, I64, INTEGERS, U8

RULES: Table = {
    # Convolution
    "Convolution": (Dtypes("input weight", CUBE_FLOATS), ChannelsFirst("input weight out"), OnCube("input weight")),
    "ConvolutionBackward": (Dtypes("gradOutput input weight", CUBE_FLOATS), OnCube("input weight")),
    "ConvDepthwise2d": (Dtypes("self weight", CUBE_FLOATS),),
    "ConvTbc": (Dtypes("self weight bias out", CUBE_FLOATS),),
    "ConvTbcBackward": (Dtypes("gradOutput input weight", CUBE_FLOATS),),
    # Pooling
    "AdaptiveAvgPool2d AvgPool2d": (Dtypes("self", CUBE_FLOATS), SameDtype("self out"), ChannelsFirst("self out")),
    "AdaptiveAvgPool3d AvgPool3d": (Dtypes("self", CUBE_FLOATS), SameDtype("self out")),
    "AdaptiveAvgPool2dBackward": (Dtypes("gradOutput", CUBE_FLOATS), SameDtype("gradOutput self")),
    "AdaptiveAvgPool3dBackward": (Dtypes("gradOutput", FLOATS), SameDtype("gradOutput self gradInput")),
    "AdaptiveMaxPool2d": (Dtypes("self", FLOATS), SameDtype("self out"), SameShape("out indices"), ChannelsFirst("self", ranks=(4,))),
    "AdaptiveMaxPool3d": (Dtypes("self", CUBE_FLOATS), Dtypes("indices", I32), SameDtype("self out")),
    "AdaptiveMaxPool2dBackward AdaptiveMaxPool3dBackward": (Dtypes("self", CUBE_FLOATS), Dtypes("indices", I32 | I64), SameDtype("gradOutput self gradInput")),
    "AvgPool2dBackward": (Dtypes("gradOutput self gradInput", CUBE_FLOATS), ChannelsFirst("gradOutput self gradInput")),
    "AvgPool3dBackward": (Dtypes("gradOutput self gradInput", CUBE_FLOATS),),
    "MaxPool": (Dtypes("self", F16 | F32), SameDtype("self out"), Rank("self", least=3, most=4)),
    "MaxPool2dWithIndices MaxPool2dWithMask": (Dtypes("self", CUBE_FLOATS), Dtypes("indices", I8 | I32 | I64), Undilated()),
    "MaxPool3dWithArgmax": (Dtypes("self", CUBE_FLOATS), Dtypes("indices", I32), SameDtype("self out"), Undilated()),
    "MaxPool2dWithIndicesBackward MaxPool2dWithMaskBackward": (Dtypes("self", CUBE_FLOATS), Dtypes("indices", I8 | I32), Undilated()),
    "MaxPool3dWithArgmaxBackward":
        (Dtypes("self", CUBE_FLOATS), Dtypes("indices", I32), SameDtype("gradOutput self gradInput"), SameShape("gradOutput indices"),
         SameShape("self gradInput")),
    "MaxUnpool2d MaxUnpool3d": (Dtypes("self", INTEGERS | F16 | F32 | F64), Dtypes("indices", I32 | I64), SameDtype("self out"), SameShape("self indices")),
    # Interpolation
    "UpsampleNearest1d UpsampleNearest1dV2": (Dtypes("self", FLOATS | U8), SameDtype("self out"), ChannelsFirst("self out")),
    "UpsampleNearest2d UpsampleNearest2dV2": (Dtypes("self", FLOATS | U8), SameDtype("self out")),
    "UpsampleNearestExact1d UpsampleNearestExact2d": (Dtypes("self", CUBE_FLOATS | U8), SameDtype("self out")),
    "UpsampleNearest3d UpsampleTrilinear3d": (Dtypes("self", FLOATS), SameDtype("self out")),
    "UpsampleNearestExact3d UpsampleLinear1d UpsampleBilinear2dAA UpsampleBicubic2dAA": (Dtypes("self", CUBE_FLOATS), SameDtype("self out")),
    "UpsampleBilinear2d": (Dtypes("self", FLOATS), SameDtype("self out"), ChannelsFirst("self", ranks=(4,))),
    "UpsampleBicubic2d": (Dtypes("self", CUBE_FLOATS),),
    "UpsampleNearest1dBackward UpsampleNearest3dBackward UpsampleTrilinear3dBackward": (Dtypes("gradOutput", FLOATS), SameDtype("gradOutput gradInput")),
    "UpsampleNearestExact1dBackward UpsampleNearest2dBackward UpsampleNearestExact2dBackward UpsampleNearestExact3dBackward "
    "UpsampleLinear1dBackward UpsampleBilinear2dAABackward UpsampleBicubic2dBackward UpsampleBicubic2dAAGrad":
        (Dtypes("gradOutput", CUBE_FLOATS), SameDtype("gradOutput gradInput")),
    "UpsampleBilinear2dBackward": (Dtypes("gradOutput gradInput", CUBE_FLOATS),),
    "UpsampleBilinear2dBackwardV2": (Dtypes("gradOutput", CUBE_FLOATS), SameDtype("gradOutput gradInput"), ChannelsFirst("gradInput")),
    "AffineGrid": (Dtypes("theta", CUBE_FLOATS), SameDtype("theta out")),
    "GridSampler2D GridSampler3D": (Dtypes("input", FLOATS), SameDtype("input grid out")),
    "GridSampler2DBackward GridSampler3DBackward": (Dtypes("input", FLOATS),),
    # Norms
    "BatchNorm":
        (Dtypes("input weight bias runningMean runningVar out saveMean saveInvstd", CUBE_FLOATS), SameShape("input out"),
         Rank("input", least=2), ChannelsFirst("input out", ranks=(5,))),
    "BatchNormBackward":
        (Dtypes("gradOutput weight runningMean runningVar saveMean saveInvstd gradInput gradWeight gradBias", CUBE_FLOATS), SameDtype("gradOutput input"),
         SameShape("gradOutput input"), ChannelsFirst("input", ranks=(5,))),
    "BatchNormStats": (Dtypes("input", CUBE_FLOATS), Rank("input", least=2), NotOn310P()),
    "BatchNormReduce": (Dtypes("x", CUBE_FLOATS), Dtypes("sum squareSum", F32), Rank("x", least=4, most=4), NotOn310P()),
    "BatchNormGatherStatsWithCounts":
        (Dtypes("input mean invstd runningMean runningVar counts meanAll invstdAll", CUBE_FLOATS), Rank("input", least=2),
         Rank("mean invstd", least=2, most=2), NotOn310P()),
    "SyncBatchNormGatherStats":
        (Dtypes("totalSum batchMean", CUBE_FLOATS), Dtypes("sampleCount", CUBE_FLOATS | I32), SameDtype("totalSum totalSquareSum mean variance"),
         SameDtype("batchMean batchInvstd"), Rank("totalSum totalSquareSum", least=2, most=2), NotOn310P()),
    "BatchNormElemt": (Dtypes("input weight bias mean invstd out", CUBE_FLOATS), SameShape("input out"), Rank("input", least=2), NotOn310P()),
    "BatchNormReduceBackward":
        (Dtypes("gradOutput mean invstd", CUBE_FLOATS), SameDtype("gradOutput input"), SameShape("gradOutput input"), Rank("input", least=2), NotOn310P()),
    "BatchNormElemtBackward":
        (Dtypes("gradOutput input mean invstd weight sumDy sumDyXmu gradInput", CUBE_FLOATS), Dtypes("counter", F16 | F32 | I32),
         SameShape("gradOutput input gradInput"), Rank("input", least=2), NotOn310P()),
    "GroupNorm": (Dtypes("self", CUBE_FLOATS), SameDtype("self out mean rstd"), SameShape("self out")),
    "GroupNormBackward": (Dtypes("gradOutput mean", CUBE_FLOATS),),
    "FastLayerNorm": (Dtypes("input weight bias out mean rstd", CUBE_FLOATS), SameShape("input out")),
    "LayerNormBackward":
        (Dtypes("gradOutput mean rstd weight bias gradInput gradWeight gradBias", CUBE_FLOATS), SameDtype("gradOutput input"), SameShape("gradOutput input"),
         SameShape("mean rstd")),
    "AddRmsNorm InplaceAddRmsNorm": (Dtypes("x1 x2 gamma", CUBE_FLOATS),),
    "RmsNormGrad": (Dtypes("gradOutput x gamma", CUBE_FLOATS), Dtypes("rstd", F32)),
    # Attention
    "ScaledMaskedSoftmax": (Dtypes("x", CUBE_FLOATS), SameDtype("x y")),
    "TransformBiasRescaleQkv": (Dtypes("qkv qkvBias", CUBE_FLOATS),),
    "RotaryPositionEmbeddingGrad": (Dtypes("dy cos sin x", CUBE_FLOATS),),
    # Recurrent layers
    "LSTM": (Dtypes("input", F16 | F32),),
    "LstmBackward": (Dtypes("input hx params dy dh dc", F16 | F32),),
    "GRU": (Dtypes("input", F16 | F32), SameDtype("input out hy")),
    "GRUBackward": (Dtypes("input params hx dy dh dx dhPrev dparams", F16 | F32),),
    # Losses
    "L1Loss": (Promoted("self target", CUBE_FLOATS | I64),),
    "MseLoss": (Promoted("self target", CUBE_FLOATS),),
    "SoftMarginLoss KlDiv": (Dtypes("self target out", CUBE_FLOATS),),
    "L1LossBackward": (Promoted("gradOutput self target", CUBE_FLOATS),),
    "MseLossBackward": (Dtypes("self gradInput", CUBE_FLOATS), SameDtype("gradOutput self target")),
    "SoftMarginLossBackward SmoothL1LossBackward": (Dtypes("gradOutput self target gradInput", CUBE_FLOATS),),
    "SmoothL1Loss": (Dtypes("self target", CUBE_FLOATS),),
    "NLLLoss NLLLoss2d":
        (Dtypes("self", CUBE_FLOATS), Dtypes("target", U8 | I32 | I64), SameDtype("self weight"), Holds("out", "self"), Holds("totalWeight", "self")),
    "NLLLossBackward":
        (Dtypes("self", CUBE_FLOATS), Dtypes("target", U8 | I32 | I64), SameDtype("gradOutput self weight totalWeight"), Holds("gradInput", "self"),
         SameShape("self gradInput")),
    "NLLLoss2dBackward": (Dtypes("self", CUBE_FLOATS), Dtypes("target", U8 | I32 | I64), SameDtype("gradOutput self weight totalWeight gradInput")),
    "BinaryCrossEntropy": (Dtypes("self target out", CUBE_FLOATS), SameShape("self target")),
    "BinaryCrossEntropyBackward": (Dtypes("gradOutput self target weight gradInput", CUBE_FLOATS), SameShape("self gradInput")),
    "BinaryCrossEntropyWithLogits": (Dtypes("self target", CUBE_FLOATS), SameDtype("target out"), SameShape("self target")),
    "BinaryCrossEntropyWithLogitsBackward": (Dtypes("gradOutput self target", CUBE_FLOATS), SameDtype("target gradInput"), SameShape("self target gradInput")),
    "KlDivBackward": (Dtypes("gradOutput self target gradInput", CUBE_FLOATS), Holds("gradInput", "self"), SameShape("self gradInput")),
    "KlDivTargetBackward":
        (Dtypes("gradOutput self target", CUBE_FLOATS), SameDtype("target gradInput"), Holds("gradInput", "self"), SameShape("target gradInput")),
    "SoftmaxCrossEntropyWithLogits": (Dtypes("features labels", CUBE_FLOATS),),
    "MultilabelMarginLoss": (Dtypes("self", CUBE_FLOATS), Dtypes("target", I32 | I64), SameDtype("self out isTarget")),
    "CtcLoss": (Dtypes("logProbs", FLOATS), Dtypes("targets", BOOL | I32 | I64 | F16 | F32), SameDtype("logProbs loss logAlpha")),
    "CtcLossBackward":
        (Dtypes("logProbs", FLOATS), Dtypes("targets", BOOL | I32 | I64 | F16 | F32), SameDtype("gradOutput logProbs gradInput"),
         SameShape("logProbs gradInput")),
}  # fmt: skip
