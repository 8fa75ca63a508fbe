"""The two units of memory: blocks, which programs allocate, and the segments that hold them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

from ...checker.shadow import Shadow

PAGE_BYTES = 4096

Location = int
"""Where memory is: a device's number, or `HOST` for pinned memory."""

_ADDRESS = attrgetter("address")


@dataclass(eq=False, slots=True)
class Segment:
    """A run of addresses that one memory file backs. It has one tenant for its whole life."""

    location: Location
    address: int
    size: int
    blocks: list[Block] = field(default_factory=list)
    """Its live blocks, in order of address."""
    loans: int = 0
    """How many imports there are of its blocks. They keep the file after its tenant has gone."""
    is_physical: bool = False
    """Whether it is from `aclrtMallocPhysical`. Its address then only names it, and its one block
    is reached through mappings."""

    def index_after(self, address: int) -> int:
        return bisect_right(self.blocks, address, key=_ADDRESS)


@dataclass(eq=False, slots=True)
class Block:
    """One allocation, or the part of another tenant's that this tenant has imported."""

    segment: Segment
    address: int
    size: int
    footprint: int
    """The bytes of its segment that it takes, with padding."""
    epoch: int
    """How many frees its tenant had made when it was allocated."""
    references: int = 1
    """One for being live, and one for each import and batch that uses it. At zero it is reused."""
    end_import: Callable[[], None] | None = None
    """Set for an import. It gives the memory back to its exporter."""
    shadow: Shadow | None = None
    """Set once a checked tenant has used it. An import may share its exporter's."""
    shadow_offset: int = 0

    @property
    def location(self) -> Location:
        return self.segment.location

    @property
    def is_import(self) -> bool:
        return self.end_import is not None

    def position_of(self, address: int) -> tuple[int, int]:
        """The server's name for the memory that holds this byte, and the byte's offset there."""
        return self.segment.address, address - self.segment.address


def round_up(size: int, grain: int) -> int:
    return -(-size // grain) * grain
