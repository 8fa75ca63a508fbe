import tracemalloc
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npumux_protocol.codes import AclError
from npumuxd.effects import AddSegment, DropSegment
from npumuxd.runtime.memory import allocator as allocators
from npumuxd.runtime.memory.allocator import Allocator
from npumuxd.runtime.memory.pool import IDLE_SEGMENTS, MemoryPool

MIB = 1 << 20
SIZES = st.one_of(st.integers(1, 4096), st.integers(1, 2 * MIB), st.integers(1, 12 * MIB))


def test_a_freed_block_is_kept_for_its_tenant():
    effects = []
    allocator = Allocator(MemoryPool({0: 64 * MIB}, effects), 1, None)
    block = allocator.allocate(0, 8 * MIB)
    allocator.free(block)
    assert allocator.allocate(0, 8 * MIB).address == block.address
    assert [type(effect) for effect in effects].count(AddSegment) == 1


def test_small_blocks_share_a_segment():
    allocator = Allocator(MemoryPool({0: 64 * MIB}, []), 1, None)
    assert len({allocator.allocate(0, 1000).segment for _ in range(1000)}) == 1


def test_a_refusal_says_which_limit_was_met():
    memory = MemoryPool({0: 8 * MIB}, [])
    with pytest.raises(AclError, match=r"5\.0 MiB asked, 4\.0 MiB of this tenant's 4\.0 MiB"):
        Allocator(memory, 1, 4 * MIB).allocate(0, 5 * MIB)
    with pytest.raises(AclError, match=r"9\.0 MiB asked, 8\.0 MiB of device 0's 8\.0 MiB"):
        Allocator(memory, 2, 16 * MIB).allocate(0, 9 * MIB)


def test_a_block_takes_more_of_its_quota_than_it_costs_the_daemon():
    effects, quota = [], 2 * MIB
    allocator = Allocator(MemoryPool({0: 64 * MIB}, effects), 1, quota)
    tracemalloc.start()
    try:
        with suppress(AclError):
            while True:
                allocator.allocate(0, 1)
                effects.clear()
        assert 0 < tracemalloc.get_traced_memory()[0] < quota // 2
    finally:
        tracemalloc.stop()


def test_the_number_of_blocks_is_limited(monkeypatch):
    monkeypatch.setattr(allocators, "BLOCKS_PER_TENANT", 3)
    allocator = Allocator(MemoryPool({0: 64 * MIB}, []), 1, None)
    *_, last = (allocator.allocate(0, 1) for _ in range(3))
    with pytest.raises(AclError, match="holds 3 blocks"):
        allocator.allocate(0, 1)
    allocator.free(last)
    assert allocator.allocate(0, 1).address == last.address


def test_freed_segments_are_few_and_those_that_fit_nothing_go():
    pool = MemoryPool({0: 1 << 40}, [])
    allocator = Allocator(pool, 1, None)
    for block in [allocator.allocate(0, 3 * MIB) for _ in range(1000)]:
        allocator.free(block)
    assert len(pool.idle) == IDLE_SEGMENTS
    for size in range(4 * MIB, 300 * MIB, MIB):
        allocator.free(allocator.allocate(0, size))
        assert pool.reserved[0] <= 256 * MIB + size


def test_lent_memory_stays_on_the_books_of_a_tenant_that_has_gone():
    pool = MemoryPool({0: 64 * MIB}, [])
    lender, borrower = Allocator(pool, 1, None), Allocator(pool, 2, None)
    lent, _ = lender.allocate(0, 4 * MIB), lender.allocate(0, 8 * MIB)
    window = borrower.borrow(lender, lent, lent.address, 4096)
    lender.write_off()
    assert (pool.reserved[0], pool.used[0]) == (4 * MIB, 0)
    list(lender.close())
    borrower.free(window)
    assert (pool.reserved[0], pool.used[0], pool.idle) == (0, 0, {})


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1), st.booleans(), SIZES), min_size=20))
def test_limits_hold_blocks_never_overlap_and_everything_comes_back(actions):
    capacity, quota, effects, segments = 16 * MIB, 10 * MIB, [], {}
    memory = MemoryPool({0: capacity, 1: capacity}, effects)
    allocators = [Allocator(memory, 0, None), Allocator(memory, 1, quota)]
    blocks = [[], []]
    for tenant, device, is_free, size in actions:
        allocator = allocators[tenant]
        if is_free and blocks[tenant]:
            allocator.free(blocks[tenant].pop(size % len(blocks[tenant])))
        else:
            try:
                block = allocator.allocate(device, size)
                blocks[tenant].append(block)
                assert (block.address % 128, block.size) == (0, size)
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
        for owner, each in enumerate(blocks):
            for block in each:
                assert allocators[owner].find(block.address + block.size - 1) is block
                start = block.segment.address
                assert segments[start][0] == owner
                assert start <= block.address <= start + segments[start][1] - block.size
                spans.append((block.address, block.address + block.size))
        assert all(end <= start for (_, end), (start, _) in pairwise(sorted(spans)))

    for allocator, held in zip(allocators, blocks, strict=True):
        for block in held:
            allocator.free(block)
    newcomer = Allocator(memory, 2, None)
    assert [newcomer.allocate(device, capacity).size for device in (0, 1)] == [capacity] * 2
