"""Gives each internal tensor of a graph a place, which it shares with those not alive with it."""

from bisect import insort
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

ALIGNMENT = 64


class Lifetime(NamedTuple):
    size: int
    first: int
    last: int
    """The steps that use it first and last."""


def plan(lifetimes: Sequence[Lifetime]) -> tuple[list[int], int]:
    """Each tensor's offset and the whole size. They come in order of first use, and fit first."""
    offsets, total = [], 0
    alive: list[tuple[int, int]] = []
    ending = defaultdict[int, list[tuple[int, int]]](list)
    now = 0
    for size, first, last in lifetimes:
        for step in range(now, first):
            for extent in ending.pop(step, ()):
                alive.remove(extent)
        now, offset, size = first, 0, -(-size // ALIGNMENT) * ALIGNMENT
        for start, end in alive:
            if start - offset >= size:
                break
            offset = max(offset, end)
        insort(alive, (offset, offset + size))
        ending[last].append((offset, offset + size))
        offsets.append(offset)
        total = max(total, offset + size)
    return offsets, total
