"""Frees device memory. The call does not wait, so queued commands that still use the block fail.

A free does not look for those commands, of which there may be a million. It only begins a new
epoch. Each command and each block carries the epoch in which it was made, so when an older command
is about to start, we can tell whether its addresses still belong to the blocks that it meant.
Unmapping virtual memory is a free like any other.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from npumux_protocol.codes import Code
from npumux_protocol.limits import DEVICE_ADDRESS_BASE

from ...checker.operands import transfer_spans
from ...compiler.kernel import BUILTIN_KERNELS
from ...effects import Compute
from ...scheduler.pacing import CHEAP_ITEMS
from ...scheduler.stream import Failure, Flight, Stream
from ..process import Process
from .allocator import Allocator
from .blocks import Block
from .reservations import Reservation

_CACHED_COMMANDS = 8192
_EPOCH = attrgetter("epoch")


class Newest(NamedTuple):
    """The epochs of the newest allocation and the newest mapping that a command uses."""

    allocation: int
    mapping: int


_GONE = Newest(1 << 63, 1 << 63)
"""For a command whose memory is not there. It is later than any epoch."""


class FreeGuard:
    """Keeps one tenant's commands from using memory after it is freed."""

    def __init__(self, process: Process, allocator: Allocator) -> None:
        self.allocator = allocator
        self._process = process
        self._newest: dict[tuple[int, bytes, bytes], Newest] = {}
        """It is kept until the next free, so that a replay checks each command once."""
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
        return command.epoch != self.allocator.epoch and max(self._look_up(command)) > command.epoch

    def remapped(self, command: Compute, epoch: int) -> Compute:
        """A captured command, for a run launched in this epoch. As on a chip, it uses whatever
        was mapped at its addresses by then."""
        if command.epoch >= min(epoch, self.allocator.unmap_epoch):
            return command
        is_stale = self._look_up(command).allocation > command.epoch
        return command if is_stale else command._replace(epoch=epoch)

    def _look_up(self, command: Compute) -> Newest:
        epoch = self.allocator.epoch
        if self._cache_epoch != epoch or len(self._newest) >= _CACHED_COMMANDS:
            self._newest, self._cache_epoch = {}, epoch
        kernel = command.kernel.id
        key = kernel, command.addresses, command.scalars if kernel in BUILTIN_KERNELS else b""
        if (newest := self._newest.get(key)) is None:
            if (newest := self._find_newest(command)) is None:
                return _GONE  # It is not kept, since its addresses may yet be mapped.
            self._newest[key] = newest
        return newest

    def _find_newest(self, command: Compute) -> Newest | None:
        allocation = mapping = 0
        sizes: dict[int, int] = {}
        for address in used_addresses([command]):
            if (block := self.allocator.find(address)) is None:
                return None
            if type(reservation := block.segment) is not Reservation:
                allocation = max(allocation, block.epoch)
                continue
            sizes = sizes or _sizes(command)
            if not reservation.is_mapped(address, size := sizes.get(address, 1)):
                return None
            mapping = max(mapping, block.epoch, reservation.newest_epoch(address, size))
        return Newest(allocation, mapping)

    def _may_use(self, stream: Stream, flight: Flight, block: Block) -> bool:
        if flight.addresses is None:
            batch = [each for each in islice(stream.queue, flight.size) if type(each) is Compute]
            flight.addresses = sorted(used_addresses(batch))
            self._process.charge(len(batch) // 4 + len(flight.addresses) // CHEAP_ITEMS)
        # An operand that starts in an earlier mapping may reach into this one.
        start = block.segment.address if type(block.segment) is Reservation else block.address
        end = block.address + block.footprint
        return bisect_left(flight.addresses, start) < bisect_left(flight.addresses, end)


def _sizes(command: Compute) -> dict[int, int]:
    """How many bytes the command uses from each of its addresses on."""
    spans = transfer_spans(command.kernel, command.scalars) or command.kernel.spans
    pairs = zip(memoryview(command.addresses).cast("Q"), spans, strict=True)
    return {address: max(span, 1) for address, span in sorted(pairs)}


def used_addresses(commands: Iterable[Compute]) -> Iterator[int]:
    """The addresses that the commands touch. That of an empty operand may point anywhere."""
    for kernel, packed in {each[:2] for each in commands}:
        is_sized_by_launch = kernel.id in BUILTIN_KERNELS
        for address, span in zip(memoryview(packed).cast("Q"), kernel.spans, strict=True):
            if (span or is_sized_by_launch) and address >= DEVICE_ADDRESS_BASE:
                yield address
