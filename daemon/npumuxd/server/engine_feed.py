"""Sends a batch to an engine, after whatever the engine must be told in order to run it."""

from collections.abc import Callable, Iterable, Iterator

from npumux_protocol.limits import BYTES_A_CACHE_SLOT, CACHED_KERNELS

from ..compiler.kernel import Kernel
from ..effects import RunBatch
from ..engine import messages
from ..engine.messages import CODEC, NO_CHECKS, Checks
from ..engine.settings import Placement
from .link import Link
from .poller import Poller
from .segments import Segments

BYTES_PER_TURN = 32 * 1024
"""A new engine may need thousands of mappings and kernels, so they are sent over several turns."""

_MESSAGE_COST_BYTES = 512
"""What sending any message counts for, however short it is."""


class EngineFeed:
    """The sender for one engine. It remembers which mappings and kernels that engine has."""

    def __init__(
        self,
        link: Link,
        poller: Poller,
        segments: Segments,
        placements: tuple[Placement, ...],
        checks: Checks = NO_CHECKS,
    ) -> None:
        self._link = link
        self._poller = poller
        self._segments = segments
        self._mappings = segments.add_mapper()
        self._placements = placements
        self._unsent_checks = None if checks == NO_CHECKS else checks
        self.placement: Placement | None = None
        self._kernels: set[int] = set()
        self._cache_used = 0
        self._rest: Iterator[int] | None = None
        """Sends the next message of an unfinished batch, and yields its size."""
        self._cancel_turn: Callable[[], None] | None = None

    def is_current_for(self, device: int) -> bool:
        """Whether the engine could run a command for this device without being told anything."""
        return self.placement == self._placements[device] and not self._mappings.outdated

    def send(self, batch: RunBatch) -> None:
        self._rest = self._sending(batch)
        self.carry_on()

    def carry_on(self) -> None:
        """Sends more of an unfinished batch. Call it also when the link has drained."""
        self._stop_timer()
        spent = 0
        while self._rest is not None and not self._link.is_backed_up:
            if spent >= BYTES_PER_TURN:
                self._cancel_turn = self._poller.call_later(0, self.carry_on)
                return
            size = next(self._rest, None)
            if size is None:
                self._rest = None
            else:
                spent += size + _MESSAGE_COST_BYTES

    def close(self) -> None:
        self._stop_timer()
        self._rest = None
        self._segments.remove_mapper(self._mappings)

    def _stop_timer(self) -> None:
        if self._cancel_turn is not None:
            self._cancel_turn()
            self._cancel_turn = None

    def _sending(self, batch: RunBatch) -> Iterator[int]:
        if (checks := self._unsent_checks) is not None:
            self._unsent_checks = None
            yield self._send(checks)
        if (placement := self._placements[batch.device]) != self.placement:
            self.placement = placement
            yield self._send(messages.SetPlacement(placement.threads, tuple(placement.cpus)))
        if self._mappings.outdated:
            yield from self._updating_mappings()
        if self._cache_used > CACHED_KERNELS:
            self._cache_used = 0
            self._kernels.clear()
            yield self._send(messages.Forget())
        kernels, addresses, scalars, *_ = zip(*batch.commands, strict=True)
        ids = tuple([kernel.id for kernel in kernels])
        if not self._kernels.issuperset(ids):
            yield from self._defining(kernels)
        self._send(messages.Run(ids, addresses, scalars, batch.is_timed))

    def _updating_mappings(self) -> Iterator[int]:
        mapped, outdated = self._mappings.mapped, self._mappings.outdated
        while outdated:
            key, _ = outdated.popitem(last=False)
            window = self._segments.windows.get(key)
            if window is None:
                self._send(messages.Unmap(mapped.pop(key)))
            elif window.file.fd is not None and not window.is_physical and key not in mapped:
                mapped[key], *reservation = window.place or (key,)
                message = messages.Map(mapped[key], window.size, window.offset, *reservation)
                self._link.send(CODEC.encode(message), [window.file.fd])
            yield 0

    def _defining(self, kernels: Iterable[Kernel]) -> Iterator[int]:
        for kernel in kernels:
            if kernel.id not in self._kernels:
                self._kernels.add(kernel.id)
                self._cache_used += 1 + len(kernel.recipe.program) // BYTES_A_CACHE_SLOT
                yield self._send(messages.Define(kernel.id, kernel.name, kernel.recipe))

    def _send(self, message: messages.EngineMessage) -> int:
        packed = CODEC.encode(message)
        self._link.send_whole(packed)
        return len(packed)
