"""What the checker remembers about one block of memory, and how commands use it."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from npumux_protocol.findings import CallSite

from .clocks import Moment, Timeline
from .footprints import CHUNK_BYTES, WHOLE_CHUNK, Footprint

CHUNK_EFFORT = 3
"""What it costs to draw and compare the masks of one chunk, in the pacer's units."""

_REMEMBERED_FOOTPRINTS = 4096


class Need(Enum):
    """How much of an operand must have been written before a command runs."""

    ALL = auto()
    SOME = auto()
    """The command picks elements by their values or by indices, so any part may be unused."""
    NONE = auto()


class Use(NamedTuple):
    """One operand of a command. Its footprint counts from the start of the block."""

    shadow: Shadow
    footprint: Footprint
    is_write: bool
    need: Need = Need.NONE
    source: Use | None = None
    """For the target of a copy, what it is copied from. Unwritten bytes stay so when copied."""
    keeps_layout: bool = False
    """Whether each byte of that source goes to the same place in this footprint."""
    is_scratch: bool = False
    """Whether it is a workspace, which is written but is left holding nothing of use."""
    view: View | None = None
    """For virtual memory, the mapping through which the shadow is reached."""
    rest: tuple[Use, ...] = ()
    """An operand that spans mappings has a use in each. The first has the need, and lists the
    others here."""


class Operation(NamedTuple):
    """A command, or something that the host does to memory."""

    name: str
    site: CallSite
    client: str
    """The library through which the program made the call. Advice is in its terms."""
    uses: tuple[Use, ...] = ()


class Access(NamedTuple):
    operation: Operation
    """Without its uses, which would keep other blocks' shadows alive."""
    moment: Moment


History = OrderedDict[tuple[Footprint, bool], Access]
"""One timeline's latest read and write of each footprint, oldest first. True marks a write."""


@dataclass(eq=False, slots=True, weakref_slot=True)
class View:
    """A range of virtual addresses. Several may show one shadow, and captured commands go on using
    a range when other memory is mapped there."""

    shadow: Shadow
    size: int
    freed_by: Operation | None = None
    """The call that unmapped it, unless it has been mapped again."""
    latest: dict[Timeline, tuple[Access, bool]] = field(default_factory=dict)
    """Each timeline's last access through it. True marks a write."""


@dataclass(eq=False, slots=True)
class Shadow:
    address: int = 0
    is_pinned: bool = False
    is_initialised: bool = False
    """Set if the checker cannot see every write, as for pinned memory. It then keeps no masks."""
    freed_by: Operation | None = None
    histories: dict[Timeline, History] = field(default_factory=dict)
    """The accesses that the host does not know to be finished."""
    words: dict[int, deque[tuple[int, Moment]]] = field(default_factory=dict)
    """The latest values that `aclrtValueWrite` has put at each offset."""
    _written: dict[int, int] = field(default_factory=dict)
    """The mask of the written bytes in each chunk that has any."""
    _complete: set[Footprint] = field(default_factory=set)
    """Footprints that are all written. A loop uses the same ones again, and so draws no masks."""

    def is_complete(self, footprint: Footprint) -> bool:
        """A quick test of whether all of it is written. It may say no when the answer is yes."""
        return self.is_initialised or footprint in self._complete

    def counting(self, footprint: Footprint) -> Generator[int, None, tuple[int, int]]:
        """Counts its unwritten bytes, and all of its bytes."""
        unwritten = total = 0
        for chunk in footprint.chunks:
            mask = footprint.mask(chunk * CHUNK_BYTES)
            total += mask.bit_count()
            unwritten += (mask & ~self._written_from(chunk * CHUNK_BYTES)).bit_count()
            yield CHUNK_EFFORT
        if not unwritten:
            self._remember(footprint)
        return unwritten, total

    def writing(self, footprint: Footprint) -> Iterator[int]:
        for chunk in footprint.chunks:
            self._store(chunk, self._written.get(chunk, 0) | footprint.mask(chunk * CHUNK_BYTES))
            yield CHUNK_EFFORT
        self._remember(footprint)

    def copying(self, footprint: Footprint, source: Shadow, distance: int) -> Iterator[int]:
        """Gives each byte of the footprint the state of the source's byte `distance` further on."""
        self._complete.clear()
        # As in memmove, the direction keeps a copy within one block from reading its own writes.
        for chunk in footprint.chunks[:: 1 if distance > 0 else -1]:
            mask = footprint.mask(chunk * CHUNK_BYTES)
            copied = source._written_from(chunk * CHUNK_BYTES + distance) & mask
            self._store(chunk, self._written.get(chunk, 0) & ~mask | copied)
            yield CHUNK_EFFORT

    def _written_from(self, origin: int) -> int:
        if self.is_initialised:
            return WHOLE_CHUNK
        chunk, shift = divmod(origin, CHUNK_BYTES)
        mask = self._written.get(chunk, 0)
        return (mask | self._written.get(chunk + 1, 0) << CHUNK_BYTES) >> shift if shift else mask

    def _store(self, chunk: int, mask: int) -> None:
        # Whole chunks share one mask, so a large tensor costs a pointer for each.
        self._written[chunk] = WHOLE_CHUNK if mask == WHOLE_CHUNK else mask

    def _remember(self, footprint: Footprint) -> None:
        if len(self._complete) == _REMEMBERED_FOOTPRINTS:
            self._complete.clear()
        self._complete.add(footprint)
