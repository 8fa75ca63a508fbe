"""The shape rule of each NumPy function. A function that is not listed is elementwise."""

from collections.abc import Callable

from ..shapes import Inference
from . import arithmetic, attention, movement, reductions

ShapeRule = Callable[..., Inference]

SHAPE_RULES: dict[str, ShapeRule] = {
    **arithmetic.SHAPE_RULES,
    **attention.SHAPE_RULES,
    **movement.SHAPE_RULES,
    **reductions.SHAPE_RULES,
}

MOVES_ONLY = {*movement.SHAPE_RULES, "where"}
"""The functions that only move elements. The others compute half precision in float32."""


def shape_rule_for(function: str) -> ShapeRule:
    return SHAPE_RULES.get(function, arithmetic.elementwise)
