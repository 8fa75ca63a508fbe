"""What a tenant's handles stand for."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import EventFlag
from npumux_protocol.limits import CREDIT_BATCH, STREAM_CREDITS
from npumux_protocol.messages import Credit

from ...effects import Compute
from ...scheduler.stream import Action, Command, Failure, Point, Record, Stream
from ..access.exports import Export

if TYPE_CHECKING:
    from ..tenant import Tenant
    from .callbacks import CallbackQueue, Channel
    from .capture import Capture, Meeting, Progress


@dataclass(eq=False)
class Context:
    handle: int
    device: int
    default_stream: TenantStream = field(init=False)
    streams: dict[int, TenantStream] = field(default_factory=dict)
    captures: set[Capture] = field(default_factory=set)
    options: dict[int, int] = field(default_factory=dict)
    stops_on_failure: bool = False
    is_discarded: bool = False
    failure: Failure | None = None
    """What stopped it, for good."""


class TenantStream(Stream):
    def __init__(
        self, tenant: Tenant, context: Context, handle: int, number: int, priority: int
    ) -> None:
        super().__init__(tenant.account, context.device, priority, number)
        self.tenant = tenant
        self.context = context
        self.handle = handle
        self.flags = 0
        self.notes: dict[int, int] = {}
        """Its attributes that are only kept, to be read back."""
        self.capture: Capture | None = None
        self.subscriptions: dict[Channel, CallbackQueue] = {}
        self.credits_spent = 0
        self.submitted = 0
        self.is_discarded = False
        self.has_discards = False
        self._counted = 0
        """How many of its commands are in the tenant's count."""
        self._surcharges: deque[tuple[int, int]] | None = None
        """How many commands are done once a large one is, and what it counts beyond one."""
        self.held_calls: list[Callable[[], None]] = []
        """Calls that queued a command past the limit, and return once there is room again."""

    def submit(self, command: Command) -> None:
        scheduler, failure = self.tenant.machine.scheduler, self.context.failure
        if self.capture is None and failure is None:
            self.submitted += 1
            self._counted += 1
            self.tenant.queued += 1
            scheduler.submit(self, command)
            return
        if self.capture is not None:
            self.capture.store(self, command)
        elif type(command) is Record:
            scheduler.submit(self, Record(command.point, failure))
        self.progressed()

    def submit_work(self, commands: Sequence[Compute]) -> None:
        """The same as one by one."""
        if self.capture is None and self.context.failure is None:
            self.submitted += len(commands)
            self._counted += len(commands)
            self.tenant.queued += len(commands)
            self.tenant.machine.scheduler.submit_work(self, commands)
        else:
            for command in commands:
                self.submit(command)

    def surcharge(self, places: int) -> None:
        """Its latest command counts for this many more, for as long as it is queued."""
        if self.queue and self.capture is None and self.context.failure is None:
            self._surcharges = self._surcharges or deque()
            self._surcharges.append((self.submitted, places))
            self.tenant.queued += places

    def meet(self, meeting: Meeting, waits: bool = False) -> None:
        """Have a function submit commands that meet other streams: now, or at each replay."""
        if self.capture is None:
            meeting(self)
        else:
            self.capture.store_meeting(self, meeting, waits)

    def refuse_if_capturing(self) -> None:
        if self.capture is not None:
            message = f"stream {self.handle:#x} is capturing (end the capture first)"
            raise AclError(Code.RT_STREAM_CAPTURED, message)

    def take_failure(self) -> Failure | None:
        """A synchronisation reports a failure once, unless it has stopped the context."""
        failure, self.failure = self.failure, None
        return self.context.failure or failure

    def failed(self, failure: Failure) -> None:
        self.failure = failure
        if self.context.stops_on_failure:
            self.do_next(Action(lambda _: self.tenant.stop_context(self.context, failure)))
        self.tenant.callbacks.report_exception(self, failure)

    def progressed(self) -> None:
        queued = len(self.queue)
        self.tenant.queued += queued - self._counted
        self._counted = queued
        while self._surcharges and self._surcharges[0][0] <= self.submitted - queued:
            self.tenant.queued -= self._surcharges.popleft()[1]
        returned = self.credits_spent - queued
        if returned >= CREDIT_BATCH:
            self.credits_spent -= returned
            self.tenant.tell(Credit(self.handle, returned))
        while self.held_calls and len(self.queue) <= STREAM_CREDITS:
            self.held_calls.pop()()
        if self.has_discards:
            self.tenant.discards.advance(self)


@dataclass(eq=False)
class Signal(Export):
    """The state behind an event or a notify. Handles in several processes may share it."""

    holders: list[Tenant] = field(default_factory=list)
    latest: Point | None = None
    """Its latest record."""
    slot: Point = field(default_factory=lambda: Point(is_reusable=True))
    """Set by every record, until something clears it."""


@dataclass(eq=False, kw_only=True)
class NotifySignal(Signal):
    creator: Tenant
    device: int


@dataclass(eq=False)
class Notify:
    handle: int
    device: int
    number: int
    signal: NotifySignal


class EventKind(Enum):
    """The three ways to create an event give it three sets of rules."""

    PLAIN = auto()
    FLAGGED = auto()
    """Streams wait on its slot. On the others they wait for the latest record."""
    EXTENDED = auto()


@dataclass(eq=False)
class Event:
    handle: int
    device: int
    number: int
    signal: Signal
    kind: EventKind
    flags: EventFlag
    captured: Progress | None = None
    """Its latest record, if that went into a capture."""

    @property
    def is_waitable(self) -> bool:
        return bool(self.flags & (EventFlag.SYNC | EventFlag.EXTERNAL | EventFlag.IPC))

    @property
    def is_capturing(self) -> bool:
        return self.captured is not None and self.captured.capture.is_open

    def refuse_if_capturing(self) -> None:
        if self.is_capturing:
            message = f"event {self.handle:#x} was recorded in a capture that has not ended"
            raise AclError(Code.RT_EVENT_CAPTURED, message)
