"""The free space in one tenant's segments at one location."""

from bisect import bisect_left, insort
from typing import NamedTuple

from ...scheduler.pacing import Task, emptying
from .blocks import Segment

SLAB_BYTES = 2 << 20
SMALL_BYTES = 1 << 20
"""Blocks up to this size share slabs. A larger one has a segment to itself."""


class Extent(NamedTuple):
    """A run of addresses within a segment."""

    segment: Segment
    address: int
    size: int


class Heap:
    """A best-fit heap that merges neighbouring holes. It never makes or drops a segment itself."""

    def __init__(self) -> None:
        self._sizes: list[tuple[int, int]] = []
        """The size and address of every hole, sorted."""
        self._by_start: dict[int, Extent] = {}
        self._by_end: dict[int, Extent] = {}

    def take(self, size: int) -> Extent | None:
        index = bisect_left(self._sizes, (size, 0))
        if index == len(self._sizes):
            return None
        hole = self._by_start[self._sizes[index][1]]
        # A block in a much larger segment would keep all of it from being reclaimed.
        if hole.segment.size > max(SLAB_BYTES, size + size // 8):
            return None
        self._remove(hole)
        return self.carve(hole, size)

    def carve(self, hole: Extent, size: int) -> Extent:
        """Takes the start of a hole that is not in the heap. What remains of a slab goes in."""
        if hole.segment.size > SLAB_BYTES or hole.size == size:
            return hole
        self._add(Extent(hole.segment, hole.address + size, hole.size - size))
        return Extent(hole.segment, hole.address, size)

    def give_back(self, extent: Extent) -> bool:
        """Returns whether the whole of its segment is now free."""
        # Segments are never adjacent, so a neighbour is always in the same one.
        start, end = extent.address, extent.address + extent.size
        if before := self._by_end.get(start):
            self._remove(before)
            start = before.address
        if after := self._by_start.get(end):
            self._remove(after)
            end += after.size
        self._add(Extent(extent.segment, start, end - start))
        return end - start == extent.segment.size

    def forget(self, free_segment: Segment) -> None:
        self._remove(self._by_start[free_segment.address])

    def close(self) -> Task:
        for table in (self._sizes, self._by_start, self._by_end):
            yield from emptying(table)

    def _add(self, hole: Extent) -> None:
        insort(self._sizes, (hole.size, hole.address))
        self._by_start[hole.address] = self._by_end[hole.address + hole.size] = hole

    def _remove(self, hole: Extent) -> None:
        del self._sizes[bisect_left(self._sizes, (hole.size, hole.address))]
        del self._by_start[hole.address], self._by_end[hole.address + hole.size]
