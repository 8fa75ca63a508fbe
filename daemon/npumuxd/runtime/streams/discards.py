"""Stream-ordered frees: blocks that the program has dropped, and that queued commands may need.

A discarded block is freed once each stream that used it has finished the commands that it then
held. No record marks that place in a stream, since it would end a batch at every temporary.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from npumux_protocol.limits import DISCARDS_PER_TENANT

from ...scheduler.pacing import Task
from ..memory.blocks import Block
from ..memory.freeing import FreeGuard
from ..process import Process, ViolationError
from .stream import TenantStream


@dataclass(eq=False, slots=True)
class Discarded:
    block: Block
    streams: int
    """How many streams may still use it."""


class Discards:
    def __init__(self, process: Process, frees: FreeGuard) -> None:
        self.count = 0
        """The waiting blocks, counted once for each stream that they wait for."""
        self._process = process
        self._frees = frees
        self._waiting: set[Block] = set()
        self._positions: dict[TenantStream, OrderedDict[Discarded, int]] = {}
        """How many commands each stream must have finished for each block, in rising order."""
        self._reusable = defaultdict[tuple[TenantStream, int], dict[Discarded, None]](dict)

    def add(self, block: Block, streams: Iterable[TenantStream]) -> None:
        if self.count >= DISCARDS_PER_TENANT:
            raise ViolationError(f"more than {DISCARDS_PER_TENANT} of its blocks wait to be freed")
        if block in self._waiting:
            return
        busy = {stream for stream in streams if stream.queue}
        discarded = Discarded(block, len(busy))
        for stream in busy:
            self._positions.setdefault(stream, OrderedDict())[discarded] = stream.submitted
            stream.on_progress = self._progressed
            if len(busy) == 1 and block.location == stream.device:
                self._reusable[stream, block.size][discarded] = None
        self.count += len(busy)
        self._process.charge(len(busy) // 2)
        if busy:
            self._waiting.add(block)
        else:
            self._frees.free(block)

    def reuse(self, stream: TenantStream, size: int) -> Block | None:
        """A block that the stream's next command may write, as only earlier ones of it use it."""
        discarded = next(reversed(self._reusable.get((stream, size), {})), None)
        if discarded is None:
            return None
        self._remove(stream, discarded)
        return discarded.block if self._frees.allocator.is_live(discarded.block) else None

    def _progressed(self, stream: TenantStream) -> None:
        if self._passed(stream):
            self._process.run(self._freeing(stream))

    def _freeing(self, stream: TenantStream) -> Task:
        while discarded := self._passed(stream):
            self._remove(stream, discarded)
            if not discarded.streams and self._frees.allocator.is_live(discarded.block):
                self._frees.free(discarded.block)
            yield 4

    def _passed(self, stream: TenantStream) -> Discarded | None:
        """The first block that the stream no longer needs."""
        if stream in self._positions and not stream.quiet.is_pending:
            discarded, position = next(iter(self._positions[stream].items()))
            if position <= stream.finished:
                return discarded
        return None

    def _remove(self, stream: TenantStream, discarded: Discarded) -> None:
        self.count -= 1
        discarded.streams -= 1
        if not discarded.streams:
            self._waiting.remove(discarded.block)
        del self._positions[stream][discarded]
        if not self._positions[stream]:
            del self._positions[stream]
            stream.on_progress = None
        key = stream, discarded.block.size
        self._reusable[key].pop(discarded, None)
        if not self._reusable[key]:
            del self._reusable[key]
