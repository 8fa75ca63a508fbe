"""Masks against NumPy's own idea of which bytes a strided view covers."""

from random import Random

import numpy as np
import pytest

from npumuxd.checker.footprints import CHUNK_BYTES, contiguous, strided
from npumuxd.checker.shadow import Shadow


def covered(footprint):
    found = []
    for chunk in footprint.chunks:
        mask = footprint.mask(chunk * CHUNK_BYTES).to_bytes(CHUNK_BYTES // 8, "little")
        bits = np.unpackbits(np.frombuffer(mask, np.uint8), bitorder="little")
        found.append(np.flatnonzero(bits) + chunk * CHUNK_BYTES)
    return np.concatenate(found)


def finish(job):
    while True:
        try:
            next(job)
        except StopIteration as stop:
            return stop.value


@pytest.mark.parametrize("seed", range(60))
def test_a_slice_covers_exactly_its_bytes(seed):
    random = Random(seed)
    width = random.choice([1, 2, 4])
    shape = random.choice([(7, 9, 5), (3, 300, 301), (4, 2, 40_000), (30_000, 3, 4)])
    offsets = np.arange(np.prod(shape) * width, dtype=np.int32).reshape(*shape, width)
    cuts = [slice(random.randrange(2), None, random.choice([1, 1, 2, 3])) for _ in shape]
    view = offsets[tuple(cuts)].transpose(*random.sample(range(3), 3), 3)
    axes = [(stride // 4, size) for stride, size in zip(view.strides, view.shape[:3], strict=False)]
    footprint = strided(width, axes).moved(int(view.min()) + 100)
    assert np.array_equal(covered(footprint), np.sort(view, axis=None) + 100)


def test_a_view_that_overlaps_itself():
    footprint = strided(1, [(3, 4), (5, 3), (0, 9)])
    assert {*covered(footprint)} == {3 * i + 5 * j for i in range(4) for j in range(3)}


@pytest.mark.parametrize("seed", range(10))
def test_copies_carry_the_state_of_each_byte(seed):
    random, size = Random(seed), 3 * CHUNK_BYTES
    shadows, models = [Shadow(), Shadow()], [np.zeros(size, bool), np.zeros(size, bool)]
    for _ in range(30):
        count, target, source = random.randrange(1, size), *random.choices([0, 1], k=2)
        to, start = random.randint(0, size - count), random.randint(0, size - count)
        if random.random() < 0.2:
            finish(shadows[target].writing(contiguous(to, count := count // 8 + 1)))
            models[target][to : to + count] = True
        else:
            finish(shadows[target].copying(contiguous(to, count), shadows[source], start - to))
            models[target][to : to + count] = models[source][start : start + count].copy()
        unwritten = count - models[target][start : start + count].sum()
        assert finish(shadows[target].counting(contiguous(start, count))) == (unwritten, count)
