"""Reserved device addresses, and the physical memory that a program has mapped into them.

A tensor may span thousands of mappings, so no question about a range walks over them.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from ...checker.shadow import View
from .blocks import Block, Segment

GRANULE_BYTES = 2 << 20
"""Reservations, physical memory and mappings all come in multiples of this."""


@dataclass(eq=False, slots=True, kw_only=True)
class Mapping(Block):
    """All of one block of physical memory, at an address in a reservation."""

    physical: Block
    window: int
    """The number by which the server knows it. Unlike its address, that is never used again."""
    view: View | None = None
    """Set if the tenant is checked."""

    def position_of(self, address: int) -> tuple[int, int]:
        return self.window, address - self.address


@dataclass(eq=False, slots=True)
class Reservation(Segment):
    """A run of addresses with no memory of its own. Its blocks are mappings, and give it their
    location."""

    _edges: list[int] = field(default_factory=list)
    """Where each run of adjacent mappings starts and ends, in order."""
    _epochs: dict[int, int] = field(default_factory=dict)
    """A sparse segment tree over granules. A leaf is the epoch of the mapping that starts there,
    and any other node is the latest epoch that was given to a leaf below it."""

    def note_mapped(self, mapping: Mapping) -> None:
        self._toggle_edges(mapping)
        node = self._leaf(mapping.address)
        while node:
            self._epochs[node] = mapping.epoch
            node //= 2

    def note_unmapped(self, mapping: Mapping) -> None:
        self._toggle_edges(mapping)
        node = self._leaf(mapping.address)
        while node and self._epochs.keys().isdisjoint((2 * node, 2 * node + 1)):
            del self._epochs[node]
            node //= 2

    def is_mapped(self, address: int, size: int) -> bool:
        index = bisect_right(self._edges, address)
        return index % 2 == 1 and address + size <= self._edges[index]

    def is_vacant(self, address: int, size: int) -> bool:
        index = bisect_right(self._edges, address)
        return index % 2 == 0 and index == bisect_left(self._edges, address + size)

    def newest_epoch(self, address: int, size: int) -> int:
        """That of the newest mapping that starts in these bytes, all of which must be mapped."""
        low, high, newest = self._leaf(address), self._leaf(address + size - 1) + 1, 0
        while low < high:
            if low % 2:
                newest = max(newest, self._epochs.get(low, 0))
            if high % 2:
                newest = max(newest, self._epochs.get(high - 1, 0))
            low, high = (low + 1) // 2, high // 2
        return newest

    def _leaf(self, address: int) -> int:
        leaves = 1 << (self.size // GRANULE_BYTES).bit_length()
        return leaves + (address - self.address) // GRANULE_BYTES

    def _toggle_edges(self, mapping: Mapping) -> None:
        for edge in (mapping.address, mapping.address + mapping.size):
            index = bisect_left(self._edges, edge)
            if self._edges[index : index + 1] == [edge]:
                del self._edges[index]
            else:
                self._edges.insert(index, edge)
