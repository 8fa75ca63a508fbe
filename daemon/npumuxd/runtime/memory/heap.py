"""One tenant's memory in one place: which addresses are free, and which segments are idle."""

from bisect import bisect_left, insort
from dataclasses import dataclass

SLAB_BYTES = 2 << 20
SMALL_BYTES = 1 << 20
"""Blocks up to this size share slabs. A larger one has a segment to itself."""


@dataclass(eq=False, slots=True)
class Segment:
    """A run of addresses that one memfd backs."""

    address: int
    size: int
    loans: int = 0
    """Imports of its blocks. They keep the file, even once its tenant has let go."""


@dataclass(eq=False, slots=True)
class Extent:
    """A run of addresses within a segment."""

    segment: Segment
    address: int
    size: int


class Heap:
    """Best fit, with neighbouring holes merged. It never makes or drops a segment itself."""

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
        """The start of a hole that is not in the heap. What remains of a slab goes in."""
        if hole.segment.size > SLAB_BYTES or hole.size == size:
            return hole
        self._add(Extent(hole.segment, hole.address + size, hole.size - size))
        return Extent(hole.segment, hole.address, size)

    def give_back(self, extent: Extent) -> None:
        # Segments are never adjacent, so a neighbour is always in the same one.
        start, end = extent.address, extent.address + extent.size
        if before := self._by_end.get(start):
            self._remove(before)
            start = before.address
        if after := self._by_start.get(end):
            self._remove(after)
            end += after.size
        self._add(Extent(extent.segment, start, end - start))

    def take_idle_segments(self) -> list[Segment]:
        idle = [hole for hole in self._by_start.values() if hole.size == hole.segment.size]
        for hole in idle:
            self._remove(hole)
        return [hole.segment for hole in idle]

    def _add(self, hole: Extent) -> None:
        insort(self._sizes, (hole.size, hole.address))
        self._by_start[hole.address] = self._by_end[hole.address + hole.size] = hole

    def _remove(self, hole: Extent) -> None:
        del self._sizes[bisect_left(self._sizes, (hole.size, hole.address))]
        del self._by_start[hole.address], self._by_end[hole.address + hole.size]
