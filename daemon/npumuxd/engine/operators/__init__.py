"""The functions that the operator table names.

Each takes its inputs, then its outputs, then its scalars, and by keyword the attributes that its
shape rule gives. An operand that is left out is None. Operands are converted beforehand, so half
precision reaches only those that move elements, and a product's weight. Some output has elements,
and no output overlaps an input unless the function is in `SAFE_IN_PLACE`.
"""

from collections.abc import Callable

from . import attention, elementwise, movement, products, reductions

FUNCTIONS: dict[str, Callable[..., object]] = {
    **attention.FUNCTIONS,
    **elementwise.FUNCTIONS,
    **movement.FUNCTIONS,
    **products.FUNCTIONS,
    **reductions.FUNCTIONS,
}

SAFE_IN_PLACE = {*elementwise.FUNCTIONS, "assign", "cast", "tile_weight"}
