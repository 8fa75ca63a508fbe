from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from npumuxd.compiler.workspace import Lifetime, plan

LIFETIMES = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 8), st.integers(0, 500))).map(
    lambda rows: [Lifetime(size, first, first + length) for first, length, size in sorted(rows)]
)


@given(LIFETIMES)
def test_tensors_that_are_alive_together_never_overlap(lifetimes):
    offsets, total = plan(lifetimes)
    placed = [
        (each, set(range(at, at + each.size))) for each, at in zip(lifetimes, offsets, strict=True)
    ]
    assert all(at % 64 == 0 for at in offsets)
    assert all(max(taken, default=-1) < total for _, taken in placed)
    for (early, taken), (late, also_taken) in combinations(placed, 2):
        assert early.last < late.first or taken.isdisjoint(also_taken)


def test_a_chain_needs_room_for_two():
    assert plan([Lifetime(640, step, step + 1) for step in range(100)])[1] == 1280
