"""Mixtures of experts: choosing experts, moving tokens to them and back, and their products."""

from collections.abc import Iterator

from ...dtypes import FLOATS
from ...enums import DataType
from ..signature import (
    BOOLS,
    INDICES,
    MASKS,
    Attribute,
    Dtypes,
    InPlace,
    Input,
    Output,
    Parameter,
    Scalar,
    ignored,
    refused,
)
from .parameters import BOOL, FLOAT, INT, INTS, OUT, TEXT
from .quantised import BIASES, NARROW, SCALES
from .rows import aten, optional, versions


def _lists(names: str, dtypes: Dtypes = ()) -> Iterator[Input]:
    return (Input(name, dtypes, many=True, optional=True) for name in names.split())


def _ffn(expert_tokens: Parameter) -> tuple[Parameter, ...]:
    return (
        Input("x", _TOKENS), Input("weight1", _FACTORS), Input("weight2", _FACTORS), expert_tokens, *optional("bias1 bias2", BIASES),
        *optional("scale offset"), *optional("deqScale1 deqScale2", SCALES), *optional("antiquantScale1 antiquantScale2 antiquantOffset1 antiquantOffset2"),
        Attribute("activation", TEXT), ignored(Attribute("innerPrecise", INT)), Attribute("tokensIndexFlag", BOOL), Output("y"),
    )  # fmt: skip


_TOKENS, _FACTORS = (*FLOATS, DataType.INT8), FLOATS + NARROW
_X, _K, _EXPERTS = Input("x"), Attribute("k", INT), Input("expertIdx", INDICES)
_CHOICE = Output("y"), Output("expertIdx")
_FINISHED = Input("finished", BOOLS, optional=True)
_ROUTING = (
    *(Attribute(name, INT) for name in ("activeNum", "expertCapacity", "expertNum")),
    Attribute("dropPadMode", INT, allowed=range(2)),
)
_EXPANDED = Output("expandedX", _TOKENS), Output("expandedRowIdx")
_COUNTS, _EXPANDED_SCALE = (
    Output("expertTokensCountOrCumsum", optional=True),
    Output("expandedScale", optional=True),
)
_ROWS, _SORTED = Input("expandedRowIdx", INDICES), Input("sortedIndices", INDICES)
_MAP, _DROPS = Input("routingMap", MASKS, optional=True), Attribute("dropAndPad", BOOL)
_UNPADDED = refused(Attribute("paddedMode", BOOL, default=False))
_RESTORE_SHAPE = ignored(Attribute("restoreShape", INTS))
"""Only the padded mode reads it."""

_GROUPED_INPUTS = (
    Input("x", _FACTORS, many=True), Input("weight", _FACTORS, many=True), *_lists("bias", BIASES), *_lists("scale", SCALES),
    *_lists("offset antiquantScale antiquantOffset"),
)  # fmt: skip
_SPLIT_ITEM = ignored(Attribute("splitItem", INT))
"""It says whether the outputs are joined, which their number says too."""
_GROUP_TYPE = Attribute("groupType", INT, allowed=(-1, 0, 2))
_GROUP_LIST_TYPE = Attribute("groupListType", INT, allowed=range(3))
_OUTS = Output("out", many=True)
_ACTIVATION = "activationInput", "activationQuantScale", "activationQuantOffset"
_ACTIVATED = f"perTokenScale {' '.join(_ACTIVATION)} groupListType actType activationFeatureOut dynQuantScaleOut"
_GROUPED_SETTINGS = (
    *_lists("perTokenScale"), *optional("groupList", INDICES), *(refused(Input(name, many=True)) for name in _ACTIVATION), _SPLIT_ITEM, _GROUP_TYPE,
    _GROUP_LIST_TYPE, Attribute("actType", INT, allowed=range(6)), ignored(Attribute("tuningConfig", INTS)),
)  # fmt: skip
_GROUPED_OUTPUTS = (
    _OUTS,
    *(refused(Output(name, many=True)) for name in ("activationFeatureOut", "dynQuantScaleOut")),
)

FAMILIES = {
    "Mixtures of experts": (
        *aten("MoeGatingTopKSoftmax", (_X, _FINISHED, _K, *_CHOICE, Output("rowIdx")), FLOATS),
        *aten("MoeGatingTopKSoftmaxV2",
              (_X, _FINISHED, _K, Attribute("renorm", INT, allowed=range(2)), Attribute("outputSoftmaxResultFlag", BOOL), *_CHOICE,
               Output("softmaxResult", when=("outputSoftmaxResultFlag",), optional=True)), FLOATS),
        *versions((_X, *optional("bias"), refused(Input("inputIds")), refused(Input("tid2eid")), _K, Attribute("kGroup", INT), Attribute("groupCount", INT),
                   Attribute("groupSelectMode", INT, allowed=range(2)), refused(Attribute("renorm", INT, default=0)),
                   Attribute("normType", INT, allowed=range(2)), Attribute("outFlag", BOOL), Scalar("routedScalingFactor", FLOAT), Scalar("eps", FLOAT),
                   *_CHOICE, Output("normOut", when=("outFlag",), optional=True)),
                  FLOATS, added={"MoeGatingTopK": "", "MoeGatingTopKV2": "inputIds tid2eid"}),
        *aten("MoeInitRouting", (_X, Input("rowIdx", INDICES), _EXPERTS, Attribute("activeNum", INT), *_EXPANDED, Output("expandedExpertIdx")), FLOATS),
        *versions((_X, _EXPERTS, *optional("scale offset", FLOATS), *_ROUTING, Attribute("expertTokensCountOrCumsumFlag", INT, allowed=range(3)),
                   Attribute("expertTokensBeforeCapacityFlag", BOOL), Attribute("quantMode", INT, allowed=range(2)), *_EXPANDED, _COUNTS,
                   Output("expertTokensBeforeCapacity", optional=True), _EXPANDED_SCALE),
                  _TOKENS, added={"MoeInitRoutingV2": "", "MoeInitRoutingQuantV2": "scale offset quantMode expandedScale"}),
        *aten("MoeInitRoutingV3",
              (_X, _EXPERTS, *optional("scale offset", FLOATS), *_ROUTING, Attribute("expertTokensNumType", INT, allowed=range(3)),
               Attribute("expertTokensNumFlag", BOOL), Attribute("quantMode", INT, allowed=range(-1, 2)), Attribute("activeExpertRange", INTS, optional=True),
               Attribute("rowIdxType", INT, allowed=range(2)), *_EXPANDED, _COUNTS, _EXPANDED_SCALE), _TOKENS),
        *aten("MoeComputeExpertTokens", (Input("sortedExperts"), Attribute("numExperts", INT), OUT), INDICES),
        *aten("MoeReRouting",
              (Input("tokens"), Input("expertTokenNumPerRank", INDICES), *optional("perTokenScales", FLOATS),
               Attribute("expertTokenNumType", INT, allowed=range(2)), Attribute("idxType", INT, allowed=range(2)), Output("permuteTokens"),
               Output("permutePerTokenScales", optional=True), Output("permuteTokenIdx"), Output("expertTokenNum")), _TOKENS),
        *aten("MoeFinalizeRouting", (Input("expandedX"), *optional("x1 x2 bias scales"), _ROWS, *optional("expertIdx", INDICES), OUT), FLOATS),
        *versions((Input("expandedX"), _ROWS, *optional("x1 x2 bias scales"), *optional("expertIdx", INDICES),
                   *(refused(Input(name)) for name in ("x", "alpha1", "alpha2", "v")), Attribute("dropPadMode", INT, allowed=range(4)),
                   *(refused(Attribute(f"{kind}ExpertRange", INTS)) for kind in ("zero", "copy", "constant")), ignored(_K), OUT),
                  FLOATS, added={"MoeFinalizeRoutingV2": "", "MoeFinalizeRoutingV4": "x alpha1 alpha2 v zeroExpertRange copyExpertRange constantExpertRange k"}),
        *aten("MoeTokenPermute",
              (Input("tokens"), Input("indices", INDICES), Attribute("numOutTokens", INT), _UNPADDED, Output("permuteTokens"), Output("sortedIndices")),
              _TOKENS),
        *aten("MoeTokenPermuteGrad", (Input("permutedOutputGrad"), _SORTED, Attribute("numTopk", INT), _UNPADDED, OUT), FLOATS),
        *aten("MoeTokenUnpermute", (Input("permutedTokens"), _SORTED, *optional("probs"), _UNPADDED, _RESTORE_SHAPE, OUT), FLOATS),
        *aten("MoeTokenUnpermuteGrad",
              (*optional("permutedTokens"), Input("unpermutedTokensGrad"), _SORTED, *optional("probs"), _UNPADDED, _RESTORE_SHAPE,
               Output("permutedTokensGrad"), Output("probsGrad", optional=True)), FLOATS),
        *aten("MoeTokenPermuteWithRoutingMap",
              (Input("tokens"), Input("routingMap", MASKS), *optional("probs"), Attribute("numOutTokens", INT), _DROPS, Output("permutedTokens"),
               Output("permutedProbs", optional=True), Output("sortedIndices")), FLOATS),
        *aten("MoeTokenPermuteWithRoutingMapGrad",
              (Input("permutedTokensGrad"), *optional("permutedProbsGrad"), _SORTED, _MAP, Attribute("numExperts", INT), Attribute("tokensNum", INT), _DROPS,
               Output("tokensGrad"), Output("probsGrad", optional=True)), FLOATS),
        *aten("MoeTokenUnpermuteWithRoutingMap",
              (Input("permutedTokens"), _SORTED, _MAP, *optional("probs"), _DROPS, Attribute("restoreShape", INTS), Output("unpermutedTokens"),
               Output("outIndex"), Output("permuteTokenId"), Output("permuteProbs", optional=True)), FLOATS),
        *aten("MoeTokenUnpermuteWithRoutingMapGrad",
              (Input("unpermutedTokensGrad"), Input("outIndex", INDICES), Input("permuteTokenId", INDICES), _MAP, *optional("permutedTokens probs"), _DROPS,
               ignored(Attribute("restoreShape", INTS)), Output("permutedTokensGrad"), Output("probsGrad", optional=True)), FLOATS),
    ),
    "Grouped products": (
        *versions((*_GROUPED_INPUTS, Attribute("groupList", INTS, optional=True), _SPLIT_ITEM, _GROUP_TYPE, _OUTS),
                  FLOATS, added={"GroupedMatmul": "", "GroupedMatmulV2": "groupType"}),
        *versions((*_GROUPED_INPUTS, *_GROUPED_SETTINGS, *_GROUPED_OUTPUTS),
                  FLOATS, added={"GroupedMatmulV3": "", "GroupedMatmulV4": _ACTIVATED, "GroupedMatmulV5": f"{_ACTIVATED} tuningConfig"}),
        *aten("GroupedMatmulWeightNz",
              (_GROUPED_INPUTS[0], Input("weight", _TOKENS, many=True, is_weight=True), *_GROUPED_INPUTS[2:], *_GROUPED_SETTINGS,
               refused(Attribute("quantGroupSize", INT, default=0)), *_GROUPED_OUTPUTS), FLOATS),
        *versions((_X, Input("weight"), Input("groupList", INDICES), InPlace("y"), Attribute("transposeX", BOOL), Attribute("transposeWeight", BOOL),
                   refused(Attribute("groupType", INT, default=2)), _GROUP_LIST_TYPE),
                  FLOATS, added={"GroupedMatmulAdd": "", "GroupedMatmulAddV2": "groupListType"}),
        *aten("FFNV2", _ffn(Attribute("expertTokens", INTS, optional=True)), FLOATS, header="ffn_v2"),
        *aten("FFNV3", _ffn(Input("expertTokens", INDICES, optional=True)), FLOATS, header="ffn_v3"),
    ),
}  # fmt: skip
