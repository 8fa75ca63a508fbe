"""ACL's contexts and streams. The scheduler's stream knows nothing of credits or captures."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from operator import attrgetter
from typing import Protocol

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import CREDIT_BATCH, STREAM_CREDITS
from npumux_protocol.messages import ContextChanged, Credit

from ...effects import Compute
from ...scheduler.stream import Command, Failure, Nanoseconds, Record, Stream, Wait
from ..memory.freeing import FreeGuard
from ..process import Process
from .checking import StreamCheck

ADDRESSES_PER_BATCH = 4096
"""A batch ends with the command that takes it past this, since a free looks at all of them."""

_ADDRESSES = attrgetter("addresses")

ExternalDependency = Callable[["TenantStream"], None]
"""Submits a record or a wait that work outside a capture can see. Each replay calls it anew."""


class CommandStore(Protocol):
    """Where a capturing stream's commands go."""

    def store(self, stream: TenantStream, command: Command) -> None: ...

    def store_external(
        self, stream: TenantStream, it: ExternalDependency, waits: bool, size: int = 1
    ) -> None: ...


class StreamOwner(Protocol):
    """What all the streams of a tenant have in common."""

    process: Process
    frees: FreeGuard
    queued: int
    event_waits: Counter[int]
    wait_timeout_ns: Nanoseconds

    def stream_failed(self, stream: TenantStream, failure: Failure) -> None: ...


@dataclass(eq=False)
class Context:
    handle: int
    device: int
    visible_device: int
    """The id by which the tenant knows the device."""
    default_stream: int = 0
    streams: dict[int, TenantStream] = field(default_factory=dict)
    open_captures: int = 0
    options: dict[int, int] = field(default_factory=dict)
    stops_on_failure: bool = False
    is_discarded: bool = False
    failure: Failure | None = None
    """What stopped it, for good."""

    def state(self) -> ContextChanged:
        """What the shim needs to know of it in order to check launches."""
        code, message = self.failure[:2] if self.failure else (0, "")
        return ContextChanged(self.handle, bool(self.open_captures), code, message)


class TenantStream(Stream):
    def __init__(
        self, owner: StreamOwner, context: Context, handle: int, number: int, priority: int
    ) -> None:
        super().__init__(owner.process.account, context.device, priority, number)
        self.owner = owner
        self.context = context
        self.handle = handle
        self.flags = 0
        self.attributes: dict[int, int] = {}
        """Those that have no effect, and are only kept to be read back."""
        self.capture: CommandStore | None = None
        self.check: StreamCheck | None = None
        """Set for a checked tenant."""
        self.credits_spent = 0
        self.submitted = 0
        self.is_discarded = False
        self.latest_fault: Failure | None = None
        """Unlike `failure`, it stays when a synchronisation has reported it."""
        self.held_calls: list[Callable[[], None]] = []
        """Answers the calls that overfilled the queue, once there is room again."""
        self.on_progress: Callable[[TenantStream], None] | None = None
        self._scheduler = owner.process.scheduler
        self._counted = 0
        """How many of its commands are in the owner's count."""
        self._surcharges: deque[tuple[int, int]] | None = None
        """How many commands are done once a large one is, and what it counts beyond one."""

    @property
    def is_default(self) -> bool:
        return self.handle == self.context.default_stream

    @property
    def finished(self) -> int:
        """How many of the commands submitted so far have left the queue."""
        return self.submitted - len(self.queue)

    def submit(self, command: Command) -> None:
        failure = self.context.failure
        if self.capture is None and failure is None:
            self._count(1)
            if type(command) is Wait and command.event:
                self.owner.event_waits[command.event] += 1
            self._scheduler.submit(self, command)
            return
        if self.capture is not None:
            self.capture.store(self, command)
        elif type(command) is Record:
            self._scheduler.submit(self, Record(command.fence, failure))
        else:
            self.failure = failure  # The command is dropped, even if the context recovers.
        self.progressed()

    def submit_work(self, commands: Sequence[Compute]) -> None:
        """Submits many commands, faster than one by one."""
        if self.capture is None and self.context.failure is None:
            self._count(len(commands))
            self._scheduler.submit_work(self, commands)
        else:
            for command in commands:
                self.submit(command)
            self.owner.process.charge(len(commands))

    def submit_external(self, dependency: ExternalDependency, waits: bool = False) -> None:
        """Submits a record or a wait now or, in a capture, at each replay."""
        if self.capture is None:
            dependency(self)
        else:
            self.capture.store_external(self, dependency, waits)

    def surcharge(self, commands: int) -> None:
        """Counts the latest command as this many more, for as long as it is queued."""
        if self.queue and self.capture is None and self.context.failure is None:
            self._surcharges = self._surcharges or deque()
            self._surcharges.append((self.submitted, commands))
            self.owner.queued += commands

    def refuse_if_capturing(self) -> None:
        if self.capture is not None:
            message = f"stream {self.handle:#x} is capturing (end the capture first)"
            raise AclError(Code.RT_STREAM_CAPTURED, message)

    def take_failure(self) -> Failure | None:
        """A synchronisation reports a failure once, unless it has stopped the context."""
        failure, self.failure = self.failure, None
        return self.context.failure or failure

    def screen(self, batch: list[Compute]) -> list[Compute] | Failure:
        if len(batch) > 1 and sum(map(len, map(_ADDRESSES, batch))) > 8 * ADDRESSES_PER_BATCH:
            totals = [*accumulate(map(len, map(_ADDRESSES, batch)))]
            batch = batch[: 1 + bisect_right(totals, 8 * ADDRESSES_PER_BATCH)]
        return self.owner.frees.screen(batch) if self.needs_device else batch

    def failed(self, failure: Failure) -> None:
        self.failure = self.latest_fault = failure
        self.owner.stream_failed(self, failure)

    def wait_ended(self, wait: Wait) -> None:
        if wait.event:
            counts = self.owner.event_waits
            counts[wait.event] -= 1
            if not counts[wait.event]:
                del counts[wait.event]

    def progressed(self) -> None:
        queued, owner = len(self.queue), self.owner
        owner.queued += queued - self._counted
        self._counted = queued
        while self._surcharges and self._surcharges[0][0] <= self.finished:
            owner.queued -= self._surcharges.popleft()[1]
        returned = self.credits_spent - queued
        if returned >= CREDIT_BATCH:
            self.credits_spent -= returned
            owner.process.tell(Credit(self.handle, returned))
        while self.held_calls and queued <= STREAM_CREDITS:
            self.held_calls.pop()()
        if self.on_progress is not None:
            self.on_progress(self)

    def _count(self, commands: int) -> None:
        self.submitted += commands
        self._counted += commands
        self.owner.queued += commands
