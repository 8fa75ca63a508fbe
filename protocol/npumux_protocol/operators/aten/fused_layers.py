"""torch_npu's fused gates, norms and losses, and its filters of a language model's next token."""

from ...dtypes import FLOATS
from ...enums import DataType
from ..signature import INDICES, Attribute, Input, Kind, Output, Scalar, ignored, refused
from .parameters import (
    BOOL,
    DIM,
    EPS,
    FLOAT,
    FLOAT32,
    GRAD_INPUT,
    GRAD_OUTPUT,
    IGNORE_INDEX,
    INPUT,
    INT,
    OUT,
    SELF,
    WEIGHT,
)
from .rows import aten


def _inputs(names: str, optional: bool = False) -> tuple[Input, ...]:
    return tuple(Input(name, optional=optional) for name in names.split())


def _outputs(names: str) -> tuple[Output, ...]:
    return tuple(map(Output, names.split()))


def _flagged(name: str, flag: str) -> Output:
    """An output that is written only if a flag asks for it."""
    return Output(name, optional=True, when=(flag,))


_APPROXIMATE = Attribute("approximate", INT, allowed=(0, 1))
_ACTIVATE_LEFT = Attribute("activateLeft", BOOL)
_ALPHA = Scalar("alpha", FLOAT)
_STATISTICS = Output("mean", any_shape=True), Output("rstd", any_shape=True)
_GROUPS = Attribute("groups", INT)
_CHANNELS_FIRST = refused(Attribute("dataFormat", Kind.TEXT, default="NCHW"))
_SWISH_SCALE = Scalar("swishScale", FLOAT)
_TARGET = Input("target", INDICES)
_CROSS_ENTROPY = (
    Attribute(
        "reduction", Kind.TEXT, default="mean", allowed=("mean", "sum", "none"), optional=True
    ),
    IGNORE_INDEX,
    Scalar("labelSmoothing", FLOAT),
    refused(Attribute("lseSquareScaleForZloss", FLOAT, default=0.0)),
)
_NO_SMOOTHING = refused(Attribute("labelSmoothing", FLOAT32, default=0.0))

FAMILIES = {
    "Gated activations": (
        *aten("GeGlu", (SELF, DIM, _APPROXIMATE, OUT, Output("gelu")), FLOATS, header="geglu", function="GeGluV3"),
        *aten("GeGluV3", (SELF, DIM, _APPROXIMATE, _ACTIVATE_LEFT, OUT, Output("gelu")), FLOATS, header="geglu"),
        *aten("GeGluBackward", (GRAD_OUTPUT, SELF, Input("gelu"), DIM, _APPROXIMATE, GRAD_INPUT), FLOATS, header="geglu_backward", function="GeGluV3Backward"),
        *aten("GeGluV3Backward", (GRAD_OUTPUT, SELF, Input("gelu"), DIM, _APPROXIMATE, _ACTIVATE_LEFT, GRAD_INPUT), FLOATS, header="geglu_backward"),
        *aten("GeluMul", (INPUT, Attribute("approximate", Kind.TEXT, default="none", allowed=("none", "tanh"), optional=True), OUT), FLOATS),
        *aten("ClippedSwiglu", (Input("x"), Input("groupIndex", INDICES, optional=True), DIM, _ALPHA, Scalar("limit", FLOAT), Scalar("bias", FLOAT), Attribute("interleaved", BOOL), OUT), FLOATS),
    ),
    "Fused normalisation": (
        *aten("AddLayerNorm", (*_inputs("x1 x2 gamma beta"), Input("bias", optional=True), EPS, Attribute("additionalOutput", BOOL), OUT, *_STATISTICS, _flagged("total", "additionalOutput")), FLOATS),
        *aten("AddLayerNormGrad", (*_inputs("dy x1 x2 rstd mean gamma"), Input("dsum", optional=True), *_outputs("dx dgamma dbeta")), FLOATS),
        *aten("AddRmsNormCast", (*_inputs("x1 x2 gamma"), EPS, Output("wide"), OUT, _STATISTICS[1], Output("total")), FLOATS),
        *aten("DeepNorm", (*_inputs("x gx beta gamma"), _ALPHA, EPS, *_STATISTICS, OUT), FLOATS),
        *aten("DeepNormGrad", (*_inputs("dy x gx gamma mean rstd"), _ALPHA, *_outputs("dx dgx dbeta dgamma")), FLOATS),
        *aten("GemmaRmsNorm", (*_inputs("x gamma"), EPS, OUT, _STATISTICS[1]), FLOATS),
        *aten("GroupNormSilu", (Input("x"), *_inputs("gamma beta", optional=True), _GROUPS, EPS, OUT, *_STATISTICS), FLOATS, function="GroupNormSwish"),
        *aten("GroupNormSwish", (*_inputs("x gamma beta"), _GROUPS, _CHANNELS_FIRST, EPS, Attribute("activateSwish", BOOL), _SWISH_SCALE, OUT, *_STATISTICS), FLOATS),
        *aten(
            "GroupNormSwishGrad",
            (*_inputs("dy mean rstd x gamma beta"), _GROUPS, _CHANNELS_FIRST, _SWISH_SCALE, Attribute("dgammaIsRequire", BOOL), Attribute("dbetaIsRequire", BOOL),
             Output("dx"), _flagged("dgamma", "dgammaIsRequire"), _flagged("dbeta", "dbetaIsRequire")),
            FLOATS,
        ),
    ),
    "Fused losses": (
        *aten(
            "CrossEntropyLoss",
            (INPUT, _TARGET, WEIGHT, *_CROSS_ENTROPY, refused(Attribute("returnZloss", BOOL, default=False)), *_outputs("loss logProb"), *map(ignored, _outputs("zloss lseForZloss"))),
            FLOATS,
        ),
        *aten("CrossEntropyLossGrad", (*_inputs("gradLoss logProb"), _TARGET, WEIGHT, *map(refused, _inputs("gradZloss lseForZloss")), *_CROSS_ENTROPY, OUT), FLOATS),
        *aten(
            "FusedLinearOnlineMaxSum",
            (INPUT, Input("weight"), _TARGET, Attribute("vocabStartIndex", INT), Attribute("vocabEndIndex", INT),
             *_outputs("logitsMax sumExpLogits predictedLogits targetMask maskedTarget"), Output("logits", optional=True)),
            FLOATS,
        ),
        *aten(
            "FusedCrossEntropyLossWithMaxSum",
            (*_inputs("logitsMax sumExpLogits predictedLogits"), _NO_SMOOTHING, *map(refused, _inputs("input weight")), Input("logits", optional=True), Output("loss"), Output("softmax", optional=True)),
            FLOATS,
        ),
        *aten(
            "FusedLinearCrossEntropyLossGrad",
            (*_inputs("grad input weight"), Input("targetMask", (DataType.UINT8,)), Input("maskedTarget", INDICES), _NO_SMOOTHING,
             *_inputs("logitsMax sumExpLogits softmax", optional=True), *_outputs("gradInput gradWeight")),
            FLOATS,
        ),
    ),
    "Top-k and top-p": (
        *aten("ApplyTopKTopP", (Input("logits"), Input("p", optional=True), Input("k", INDICES, optional=True), OUT), FLOATS, header="apply_top_k_top_p"),
        *aten(
            "TopKTopPSampleV2",
            (Input("logits"), Input("topK", INDICES), Input("topP"), *_inputs("q minPs", optional=True), EPS, Attribute("isNeedLogits", BOOL), ignored(Attribute("topKGuess", INT)),
             Attribute("ksMax", INT), Attribute("inputIsLogits", BOOL), Attribute("isNeedSampleResult", BOOL), Output("selected"), _flagged("keptLogits", "isNeedLogits"),
             _flagged("keptTokens", "isNeedSampleResult"), _flagged("keptProbs", "isNeedSampleResult")),
            FLOATS,
            header="top_k_top_p_sample_v2",
        ),
    ),
}  # fmt: skip
