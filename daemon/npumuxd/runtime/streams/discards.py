"""Blocks that the program has let go of, and that queued commands may still need.

No record marks their place in a stream, since that would end a batch at every temporary.
"""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..memory.allocator import Block

if TYPE_CHECKING:
    from .stream import TenantStream


@dataclass(eq=False, slots=True)
class Discarded:
    block: Block
    streams: int
    """Those that have yet to pass it."""


class Discards:
    def __init__(self, free: Callable[[Block], None]) -> None:
        self.marks = 0
        """Over all streams."""
        self._free = free
        self._waiting: set[Block] = set()
        self._marks: dict[TenantStream, OrderedDict[Discarded, int]] = {}
        """How many commands each stream must have done, in rising order."""
        self._reusable = defaultdict[tuple["TenantStream", int], dict[Discarded, None]](dict)

    def add(self, block: Block, streams: Iterable[TenantStream]) -> None:
        if block in self._waiting:
            return
        busy = {stream for stream in streams if stream.queue}
        discarded = Discarded(block, len(busy))
        for stream in busy:
            self._marks.setdefault(stream, OrderedDict())[discarded] = stream.submitted
            stream.has_discards = True
            if len(busy) == 1 and block.place == stream.device:
                self._reusable[stream, block.size][discarded] = None
        self.marks += len(busy)
        if busy:
            self._waiting.add(block)
        else:
            self._free(block)

    def reuse(self, stream: TenantStream, size: int) -> Block | None:
        """A block for this stream's next command to write, when all before it are done with it."""
        discarded = next(reversed(self._reusable.get((stream, size), {})), None)
        if discarded is None:
            return None
        self._unmark(stream, discarded)
        return discarded.block

    def advance(self, stream: TenantStream) -> None:
        if stream.quiet.is_pending:
            return
        marks, done = self._marks[stream], stream.submitted - len(stream.queue)
        while marks and marks[first := next(iter(marks))] <= done:
            self._unmark(stream, first)
            if not first.streams:
                self._free(first.block)

    def _unmark(self, stream: TenantStream, discarded: Discarded) -> None:
        self.marks -= 1
        discarded.streams -= 1
        if not discarded.streams:
            self._waiting.remove(discarded.block)
        del self._marks[stream][discarded]
        if not self._marks[stream]:
            del self._marks[stream]
            stream.has_discards = False
        key = stream, discarded.block.size
        self._reusable[key].pop(discarded, None)
        if not self._reusable[key]:
            del self._reusable[key]
