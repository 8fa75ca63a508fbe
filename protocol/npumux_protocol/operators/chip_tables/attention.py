"""What the chips accept of the attention operators."""

from ..chip_rule import Attention, Dtypes, NotOn310P, SameDtype, Table
from .dtype_sets import BF16, CUBE_FLOATS, F16, I8

_PROMPT = Dtypes("query key value", F16 | BF16 | I8, on_310p=F16), Attention.PROMPT
_TRAINING = NotOn310P(), Dtypes("query", CUBE_FLOATS), SameDtype("query key value")

RULES: Table = {
    "FlashAttentionScore FlashAttentionScoreV2 FlashAttentionScoreV3":
        (*_TRAINING, Attention.TRAINING),
    "FlashAttentionScoreGrad FlashAttentionScoreGradV2 FlashAttentionScoreGradV3":
        (*_TRAINING, Attention.TRAINING_BACKWARD),
    "PromptFlashAttention PromptFlashAttentionV3": _PROMPT,
    "FusedInferAttentionScoreV2 FusedInferAttentionScoreV3 FusedInferAttentionScoreV4":
        (NotOn310P(), Dtypes("query key value", F16 | BF16 | I8), Attention.INFERENCE),
}  # fmt: skip

ACLOP_RULES: Table = {"PromptFlashAttention": _PROMPT}
"""An `aclop` operator runs on the AI CPU if the AI Core has no kernel for its dtypes, and the
vendor publishes only part of what that accepts. So the others have no rules."""
