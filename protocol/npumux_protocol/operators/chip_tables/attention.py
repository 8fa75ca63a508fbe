"""What the chips accept of attention, rotary embedding and the writes to KV caches."""

from ..chip_rule import Attention, Dtypes, NotOn310P, Rank, SameDtype, Table
from .dtype_sets import BF16, CUBE_FLOATS, F16, F32, I8, I32, I64, U8

_PROMPT = Dtypes("query key value", F16 | BF16 | I8, on_310p=F16), Attention.PROMPT
_TRAINING = NotOn310P(), Dtypes("query", CUBE_FLOATS), SameDtype("query key value")
_INFERENCE = Dtypes("query key value", F16 | BF16 | I8, on_310p=F16), Dtypes("blockTable", I32)

RULES: Table = {
    """FlashAttentionScore FlashAttentionScoreV2 FlashAttentionScoreV3 FlashAttentionVarLenScore
    FlashAttentionVarLenScoreV2 FlashAttentionVarLenScoreV3 FlashAttentionVarLenScoreV4
    FlashAttentionVarLenScoreV5""":
        (*_TRAINING, Attention.TRAINING),
    """FlashAttentionScoreGrad FlashAttentionScoreGradV2 FlashAttentionScoreGradV3
    FlashAttentionUnpaddingScoreGrad FlashAttentionUnpaddingScoreGradV2
    FlashAttentionUnpaddingScoreGradV3 FlashAttentionUnpaddingScoreGradV4
    FlashAttentionUnpaddingScoreGradV5""":
        (*_TRAINING, Attention.TRAINING_BACKWARD),
    "PromptFlashAttention PromptFlashAttentionV2 PromptFlashAttentionV3": _PROMPT,
    "IncreFlashAttention IncreFlashAttentionV2": (_INFERENCE[0], Attention.INCREMENTAL),
    "IncreFlashAttentionV3 IncreFlashAttentionV4": (*_INFERENCE, Attention.INCREMENTAL),
    """FusedInferAttentionScore FusedInferAttentionScoreV2 FusedInferAttentionScoreV3
    FusedInferAttentionScoreV4""":
        (NotOn310P(), *_INFERENCE, Dtypes("pseShift", F16 | BF16), Attention.INFERENCE),
    "AttentionUpdate": (Dtypes("lse", F32), Dtypes("localOut", CUBE_FLOATS)),
    "RingAttentionUpdateV2":
        (Dtypes("prevOut curOut", CUBE_FLOATS), Dtypes("prevMax prevSum curMax curSum", F32)),
    "ApplyRotaryPosEmb ApplyRotaryPosEmbV2":
        (Dtypes("query", CUBE_FLOATS), SameDtype("query key cos sin")),
    "InterleaveRope": (Dtypes("x", F16 | BF16), SameDtype("x cos sin"), Rank("x cos sin", most=4)),
    "RopeWithSinCosCache RopeWithSinCosCacheV2":
        (Dtypes("query", CUBE_FLOATS), SameDtype("query key cosSinCache")),
    "ScatterPaKvCache": (SameDtype("key keyCache value valueCache"),),
    "ScatterPaCache": (SameDtype("key keyCache"),),
    "GatherPaKvCache": (SameDtype("key keyCache"), SameDtype("value valueCache")),
    "InplaceScatterUpdate":
        (Dtypes("data", CUBE_FLOATS | I8 | U8 | I32), SameDtype("data updates")),
    "InplaceQuantScatter": (Dtypes("updates", F16 | BF16), Dtypes("quantScales", F32 | BF16)),
    "ScatterList": (SameDtype("var updates"), Dtypes("mask", U8)),
    "KvRmsNormRopeCache KvRmsNormRopeCacheV2":
        (Dtypes("kv", F16 | BF16), SameDtype("kv gamma cos sin"), Dtypes("index", I64)),
}  # fmt: skip

ACLOP_RULES: Table = {"PromptFlashAttention": _PROMPT}
"""An `aclop` operator runs on the AI CPU if the AI Core has no kernel for its dtypes, and the
vendor publishes only part of what that accepts. So the others have no rules."""
