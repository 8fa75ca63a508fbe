import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npumuxd.compiler.shape_rules import shape_rule_for

DIMS = st.lists(st.integers(0, 3), max_size=4).map(tuple)


@pytest.mark.parametrize(("rule", "reference"), [("add", np.add), ("matmul", np.matmul)])
@settings(max_examples=500)
@given(DIMS, DIMS)
def test_shapes_are_numpys(rule, reference, left, right):
    def outcome(compute):
        try:
            return compute()
        except ValueError:
            return "refused"

    expected = outcome(lambda: reference(np.zeros(left), np.zeros(right)).shape)
    assert outcome(lambda: shape_rule_for(rule)(left, right).outputs[0]) == expected
