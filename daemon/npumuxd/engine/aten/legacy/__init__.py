"""The legacy operators whose arguments differ from those of an `aclnn` operator.

The others name that operator's function in their signatures, and need nothing here.
"""

from npumux_protocol.operators.legacy.rows import PREFIX

from ..tensors import Functions
from . import gradients, layers, recurrent, reductions, sampling, views

WIDENING: Functions = {
    PREFIX + name: function
    for family in (gradients, layers, recurrent, reductions)
    for name, function in family.FUNCTIONS.items()
}
"""These compute half precision in float32."""
FUNCTIONS: Functions = WIDENING | {
    PREFIX + name: function for name, function in (sampling.FUNCTIONS | views.FUNCTIONS).items()
}
