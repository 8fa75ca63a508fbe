from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npumux_protocol.codes import AclError
from npumuxd.effects import AddSegment, DropSegment
from npumuxd.runtime.memory.allocator import Holding, Memory

MIB = 1 << 20
SIZES = st.one_of(st.integers(1, 4096), st.integers(1, 2 * MIB), st.integers(1, 12 * MIB))


def test_a_freed_block_is_kept_for_its_tenant():
    effects = []
    holding = Holding(Memory({0: 64 * MIB}, effects), 1, None)
    block = holding.allocate(0, 8 * MIB)
    holding.free(block)
    assert holding.allocate(0, 8 * MIB).address == block.address
    assert [type(effect) for effect in effects].count(AddSegment) == 1


def test_small_blocks_share_a_segment():
    holding = Holding(Memory({0: 64 * MIB}, []), 1, None)
    assert len({holding.allocate(0, 1000).extent.segment for _ in range(1000)}) == 1


def test_a_refusal_says_which_limit_was_met():
    memory = Memory({0: 8 * MIB}, [])
    with pytest.raises(AclError, match=r"5\.0 MiB asked, 4\.0 MiB of this tenant's 4\.0 MiB"):
        Holding(memory, 1, 4 * MIB).allocate(0, 5 * MIB)
    with pytest.raises(AclError, match=r"9\.0 MiB asked, 8\.0 MiB of device 0's 8\.0 MiB"):
        Holding(memory, 2, 16 * MIB).allocate(0, 9 * MIB)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1), st.booleans(), SIZES), min_size=20))
def test_limits_hold_blocks_never_overlap_and_everything_comes_back(actions):
    capacity, quota, effects, segments = 16 * MIB, 10 * MIB, [], {}
    memory = Memory({0: capacity, 1: capacity}, effects)
    holdings = [Holding(memory, 0, None), Holding(memory, 1, quota)]
    for tenant, device, is_free, size in actions:
        holding = holdings[tenant]
        if is_free and holding.blocks:
            holding.free(list(holding.blocks.values())[size % len(holding.blocks)])
        else:
            try:
                block = holding.allocate(device, size)
                assert (block.address % 64, block.size) == (0, size)
            except AclError as error:
                if error.code != 207001:
                    raise
        for effect in effects:
            if isinstance(effect, AddSegment):
                segments[effect.address] = (effect.tenant, effect.size, device)
            elif isinstance(effect, DropSegment):
                del segments[effect.address]
        effects.clear()

        assert sum(size for _, size, place in segments.values() if place == device) <= capacity
        assert sum(size for owner, size, _ in segments.values() if owner == 1) <= quota
        spans = []
        for owner, each in enumerate(holdings):
            for block in each.blocks.values():
                start = block.extent.segment.address
                assert segments[start][0] == owner
                assert start <= block.address <= start + segments[start][1] - block.size
                spans.append((block.address, block.address + block.size))
        assert all(end <= start for (_, end), (start, _) in pairwise(sorted(spans)))

    for holding in holdings:
        for block in list(holding.blocks.values()):
            holding.free(block)
    newcomer = Holding(memory, 2, None)
    assert [newcomer.allocate(device, capacity).size for device in (0, 1)] == [capacity] * 2
