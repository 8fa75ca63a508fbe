"""Each function's shape rule. One that is not listed is elementwise."""

from collections.abc import Callable

from ..shapes import Inference
from . import arithmetic, attention, movement, reductions

Rule = Callable[..., Inference]

RULES: dict[str, Rule] = {
    **arithmetic.RULES,
    **attention.RULES,
    **movement.RULES,
    **reductions.RULES,
}

EXACT = {*movement.RULES, "where"}
"""The functions that only move elements. The others compute half precision in float32."""


def rule_for(function: str) -> Rule:
    return RULES.get(function, arithmetic.elementwise)
