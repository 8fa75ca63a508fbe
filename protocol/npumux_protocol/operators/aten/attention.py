"""Attention, for training and for inference.

Each version of an operator adds parameters in the middle of the last one's. So a family is declared
once, with every parameter, and each version names those that it has beyond the first version's.
"""

from ...dtypes import FLOATS
from ...enums import DataType
from ..signature import ANY, BOOLS, INDICES, Attribute, Input, Output, Scalar, ignored, refused
from .parameters import BOOL, FLOAT, INT, INTS, KEY, QUERY, SCALE, TEXT
from .rows import aten, optional, versions

_CACHED = (*FLOATS, DataType.INT8)
_KEYS, _VALUES = (Input(name, _CACHED, many=True) for name in ("key", "value"))
_MASK = Input("attenMask", ANY, optional=True)
_SCALE = Scalar("scaleValue", FLOAT)
_WINDOW = Attribute("preTokens", INT), Attribute("nextTokens", INT)
_HEADS = Attribute("numHeads", INT)
_KEY_HEADS = ignored(Attribute("numKeyValueHeads", INT))
"""It follows from the shapes. A chip rule checks that it agrees with them."""
_LAYOUT = Attribute("inputLayout", TEXT)
_MODE = Attribute("sparseMode", INT)
_PRECISION = ignored(Attribute("innerPrecise", INT))
_ATTENTION = Output("attention")

_TRAINING_INPUTS = (QUERY, *optional("queryRope"), KEY, *optional("keyRope"), Input("value"))
_TRAINING_MASKS = (*optional("pse dropMask", ANY), refused(Input("paddingMask")), _MASK)
_TRAINING_SETTINGS = (
    *optional("sink"), refused(Attribute("prefix", INTS)), Attribute("actualSeqQlen", INTS), Attribute("actualSeqKvlen", INTS),
    refused(Attribute("qStartIdx", INTS)), refused(Attribute("kvStartIdx", INTS)), _SCALE, Scalar("keepProb", FLOAT), *_WINDOW,
    Attribute("headNum", INT), _LAYOUT, _PRECISION, _MODE, Attribute("pseType", INT),
)  # fmt: skip
_SOFTMAX_LAYOUT = Attribute("softmaxLayout", TEXT, default="", allowed=("", "same_as_input"), optional=True)  # fmt: skip
_FORWARD = (
    *_TRAINING_INPUTS, *_TRAINING_MASKS, *_TRAINING_SETTINGS, _SOFTMAX_LAYOUT,
    Output("softmaxMax"), Output("softmaxSum"), ignored(Output("softmaxOut")), _ATTENTION,
)  # fmt: skip
_BACKWARD_INPUTS = (
    *_TRAINING_INPUTS, Input("dy", ANY), *_TRAINING_MASKS, *optional("softmaxMax softmaxSum"), ignored(Input("softmaxIn")),
    *optional("attentionIn"), *_TRAINING_SETTINGS,
)  # fmt: skip
_GRADIENTS = (
    Output("dq"), Output("dqRope", optional=True), Output("dk"), Output("dkRope", optional=True), Output("dv"),
    Output("dpse", optional=True), Output("dsink", optional=True),
)  # fmt: skip
_PACKED = "actualSeqQlen actualSeqKvlen"
_SHIFTED = "qStartIdx kvStartIdx pseType"
_ROPE = "queryRope keyRope dqRope dkRope"

_PSE = Input("pseShift", optional=True)
_QUERY_LENGTHS, _KEY_LENGTHS = (
    Attribute(name, INTS, optional=True) for name in ("actualSeqLengths", "actualSeqLengthsKv")
)
_QUANTISED = (
    *(refused(Input(name)) for name in ("deqScale1", "quantScale1", "deqScale2")),
    *optional("quantScale2 quantOffset2"),
)
_QUANTISED_NAMES = " ".join(each.name for each in _QUANTISED)
_BLOCK_TABLE, _BLOCK_SIZE = Input("blockTable", INDICES, optional=True), Attribute("blockSize", INT)
_SEPARATE = """
    keyAntiquantScale keyAntiquantOffset valueAntiquantScale valueAntiquantOffset keyAntiquantMode
    valueAntiquantMode keySharedPrefix valueSharedPrefix actualSharedPrefixLen
"""
_LATENT = f"{_SEPARATE} queryRope keyRope keyRopeAntiquantScale"
_PAGED = f"{_QUANTISED_NAMES} antiquantScale antiquantOffset blockTable blockSize innerPrecise"

FAMILIES = {
    "Attention": (
        *versions(_FORWARD, FLOATS, header="flash_attention_score", added={
            "FlashAttentionScore": "",
            "FlashAttentionScoreV2": _SHIFTED,
            "FlashAttentionScoreV3": f"{_SHIFTED} sink",
            "FlashAttentionVarLenScore": _PACKED,
            "FlashAttentionVarLenScoreV2": f"{_PACKED} {_SHIFTED}",
            "FlashAttentionVarLenScoreV3": f"{_PACKED} {_SHIFTED} {_ROPE}",
            "FlashAttentionVarLenScoreV4": f"{_PACKED} softmaxLayout",
            "FlashAttentionVarLenScoreV5": f"{_PACKED} {_SHIFTED} {_ROPE} sink softmaxLayout",
        }),
        *versions((*_BACKWARD_INPUTS, _SOFTMAX_LAYOUT, *_GRADIENTS), FLOATS, header="flash_attention_score_grad", added={
            "FlashAttentionScoreGrad": "",
            "FlashAttentionScoreGradV2": _SHIFTED,
            "FlashAttentionScoreGradV3": f"{_SHIFTED} sink dsink",
            "FlashAttentionUnpaddingScoreGrad": _PACKED,
            "FlashAttentionUnpaddingScoreGradV2": f"{_PACKED} {_SHIFTED}",
            "FlashAttentionUnpaddingScoreGradV3": f"{_PACKED} {_SHIFTED} {_ROPE}",
            "FlashAttentionUnpaddingScoreGradV5": f"{_PACKED} {_SHIFTED} {_ROPE} sink dsink softmaxLayout",
        }),
        # This version alone has the statistics' layout after its outputs.
        *aten("FlashAttentionUnpaddingScoreGradV4",
              tuple(each for each in (*_BACKWARD_INPUTS, *_GRADIENTS, _SOFTMAX_LAYOUT) if each.name not in f"{_SHIFTED} {_ROPE} sink dsink".split()),
              FLOATS, header="flash_attention_score_grad"),
        *versions(
            (QUERY, KEY, Input("value"), _PSE, _MASK, _QUERY_LENGTHS, _KEY_LENGTHS, *_QUANTISED, _HEADS, _SCALE, *_WINDOW, _LAYOUT, _KEY_HEADS,
             _MODE, _PRECISION, _ATTENTION),
            FLOATS, added={"PromptFlashAttentionV2": "", "PromptFlashAttentionV3": "innerPrecise"}),
        # The vendor calls these operators' lengths `actualSeqLengths`, though they are the keys'.
        *versions(
            (QUERY, _KEYS, _VALUES, _PSE, _MASK, _KEY_LENGTHS, *_QUANTISED, *optional("antiquantScale antiquantOffset"), _BLOCK_TABLE,
             *optional("kvPaddingSize", INDICES), _HEADS, _SCALE, _LAYOUT, _KEY_HEADS, _BLOCK_SIZE, _PRECISION, _ATTENTION),
            FLOATS, added={
                "IncreFlashAttention": "",
                "IncreFlashAttentionV2": _QUANTISED_NAMES,
                "IncreFlashAttentionV3": _PAGED,
                "IncreFlashAttentionV4": f"{_PAGED} kvPaddingSize",
            }),
        *versions(
            (QUERY, _KEYS, _VALUES, _PSE, _MASK, _QUERY_LENGTHS, _KEY_LENGTHS, *_QUANTISED, *optional("antiquantScale antiquantOffset"), _BLOCK_TABLE,
             *optional("queryPaddingSize kvPaddingSize", INDICES), *optional("keyAntiquantScale keyAntiquantOffset valueAntiquantScale valueAntiquantOffset"),
             *optional("keySharedPrefix valueSharedPrefix"), Attribute("actualSharedPrefixLen", INTS, optional=True), *optional("queryRope keyRope"),
             refused(Input("keyRopeAntiquantScale")), refused(Input("dequantScaleQuery")), *optional("learnableSink"), _HEADS, _SCALE, *_WINDOW, _LAYOUT,
             _KEY_HEADS, _MODE, _PRECISION, _BLOCK_SIZE, Attribute("antiquantMode", INT), Attribute("softmaxLseFlag", BOOL),
             Attribute("keyAntiquantMode", INT), Attribute("valueAntiquantMode", INT), ignored(Attribute("queryQuantMode", INT)), _ATTENTION,
             Output("softmaxLse", when=("softmaxLseFlag",), optional=True)),
            FLOATS, added={
                "FusedInferAttentionScore": "",
                "FusedInferAttentionScoreV2": _SEPARATE,
                "FusedInferAttentionScoreV3": _LATENT,
                "FusedInferAttentionScoreV4": f"{_LATENT} dequantScaleQuery learnableSink queryQuantMode",
            }),
        *aten("AttentionUpdate",
              (Input("lse", many=True), Input("localOut", many=True), Attribute("updateType", INT, allowed=range(2)), Output("out"),
               Output("lseOut", when=("updateType",), optional=True)), FLOATS),
        *aten("RingAttentionUpdateV2",
              (*(Input(f"{side}{part}") for side in ("prev", "cur") for part in ("Out", "Max", "Sum")), *optional("actualSeqQlen", INDICES),
               Attribute("inputLayout", TEXT, allowed=("SBH", "TND")), Attribute("softmaxLayout", TEXT, default="", allowed=("", "SBH", "TND"), optional=True),
               Output("out"), Output("softmaxMax"), Output("softmaxSum")), FLOATS),
        *aten("ScaledMaskedSoftmax", (Input("x"), Input("mask", BOOLS, optional=True), SCALE, Attribute("fixTriuMask", BOOL), Output("y")), FLOATS),
        *aten("TransformBiasRescaleQkv", (Input("qkv"), Input("qkvBias"), _HEADS, Output("q"), Output("k"), Output("v")), FLOATS),
    ),
}  # fmt: skip
