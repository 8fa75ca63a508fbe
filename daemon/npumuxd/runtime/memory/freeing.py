"""Frees device memory. The call does not wait, so queued commands that still use the block fail.

A free does not look for those commands, of which there may be a million. It only begins a new
epoch. Each command and each block carries the epoch in which it was made, so when an older command
is about to start, we can tell whether its addresses still belong to the blocks that it meant.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from operator import attrgetter

from npumux_protocol.codes import Code
from npumux_protocol.limits import DEVICE_ADDRESS_BASE

from ...compiler.kernel import BUILTIN_KERNELS
from ...effects import Compute
from ...scheduler.pacing import CHEAP_ITEMS
from ...scheduler.stream import Failure, Flight, Stream
from ..process import Process
from .allocator import Allocator
from .blocks import Block

_CACHED_COMMANDS = 8192
_EPOCH = attrgetter("epoch")


class FreeGuard:
    """Keeps one tenant's commands from using memory after it is freed."""

    def __init__(self, process: Process, allocator: Allocator) -> None:
        self.allocator = allocator
        self._process = process
        self._newest: dict[tuple[int, bytes], int] = {}
        """The epoch of the newest block that a command uses, so that a replay checks it once."""
        self._cache_epoch = 0

    def free(self, block: Block) -> None:
        """Frees the block. Its bytes are not reused while an engine may be working on them."""
        pool = self._process.scheduler.pool
        for stream in pool.lessees(self._process.account):
            if stream.flight is not None and self._may_use(stream, stream.flight, block):
                block.references += 1
                stream.flight.listeners.append(partial(self.allocator.release, block))
                pool.recall(stream.flight)
        self.allocator.free(block)

    def screen(self, batch: list[Compute]) -> list[Compute] | Failure:
        """The commands before the first that uses freed memory, or that one's failure."""
        if min(map(_EPOCH, batch)) == self.allocator.epoch:
            return batch
        for index, command in enumerate(batch):
            if self.uses_freed_memory(command):
                message = f"{command.kernel.name} names memory that was freed before it ran"
                return batch[:index] or Failure(Code.RT_AICORE_EXCEPTION, message)
        return batch

    def uses_freed_memory(self, command: Compute) -> bool:
        epoch = self.allocator.epoch
        if command.epoch == epoch:
            return False
        if self._cache_epoch != epoch or len(self._newest) >= _CACHED_COMMANDS:
            self._newest, self._cache_epoch = {}, epoch
        key = command.kernel.id, command.addresses
        if (newest := self._newest.get(key)) is None:
            newest = 0
            for address in used_addresses([command]):
                if (block := self.allocator.find(address)) is None:
                    return True
                newest = max(newest, block.epoch)
            self._newest[key] = newest
        return newest > command.epoch

    def _may_use(self, stream: Stream, flight: Flight, block: Block) -> bool:
        if flight.addresses is None:
            batch = [each for each in islice(stream.queue, flight.size) if type(each) is Compute]
            flight.addresses = sorted(used_addresses(batch))
            self._process.charge(len(batch) // 4 + len(flight.addresses) // CHEAP_ITEMS)
        first, end = (
            bisect_left(flight.addresses, block.address + each) for each in (0, block.footprint)
        )
        return first < end


def used_addresses(commands: Iterable[Compute]) -> Iterator[int]:
    """The addresses that the commands touch. That of an empty operand may point anywhere."""
    for kernel, packed in {each[:2] for each in commands}:
        is_sized_by_launch = kernel.id in BUILTIN_KERNELS
        for address, span in zip(memoryview(packed).cast("Q"), kernel.spans, strict=True):
            if (span or is_sized_by_launch) and address >= DEVICE_ADDRESS_BASE:
                yield address
