"""Events and notifies: the two kinds of handle by which streams wait for each other."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import EventFlag
from npumux_protocol.messages import EventOpened, HandleClosed

from ...effects import TenantId
from ...scheduler.pacing import Task
from ...scheduler.stream import Failure, Fence
from ..access.exports import Export, Exports
from ..process import Process
from .capture import CapturedRecord
from .checking import ProcessCheck, Signal
from .resources import DeviceResources


@dataclass(eq=False, slots=True)
class EventState(Export):
    """The state behind an event or a notify. Handles in several processes may share it."""

    holders: Counter[TenantId] = field(default_factory=Counter)
    """How many handles to it each tenant has."""
    latest: Fence | None = None
    """Its latest record."""
    flag: Fence = field(default_factory=lambda: Fence(is_reusable=True))
    """Set by every record, until something clears it."""
    signal: Signal | None = None

    def signal_for(self, check: ProcessCheck) -> Signal:
        """It keeps the signal of only one user's checker. Others see none of its records."""
        self.signal = self.signal or Signal(check.checker)
        return self.signal if self.signal.checker is check.checker else Signal(check.checker)

    def tell_reached(self, check: ProcessCheck | None) -> None:
        """The program is about to be told that the latest record has been reached."""
        if check is not None and self.latest is not None:
            check.learn([self.signal_for(check).mark_of(self.latest)])


@dataclass(eq=False, kw_only=True)
class NotifyState(EventState):
    creator: TenantId
    device: int


@dataclass(eq=False, slots=True)
class Notify:
    handle: int
    device: int
    number: int
    state: NotifyState


class EventKind(Enum):
    """The three functions that create an event give it three sets of rules."""

    PLAIN = auto()
    FLAGGED = auto()
    """Streams wait for its flag. With the other kinds they wait for the latest record."""
    EXTENDED = auto()


@dataclass(eq=False, slots=True)
class Event:
    handle: int
    device: int
    number: int
    state: EventState
    kind: EventKind
    flags: EventFlag
    captured: CapturedRecord | None = None
    """Its latest record, if that went into a capture."""
    position: int = 0
    """How many commands its stream had been given before its latest record."""

    @property
    def is_waitable(self) -> bool:
        return bool(self.flags.value & _WAITABLE)

    @property
    def is_capturing(self) -> bool:
        return self.captured is not None and self.captured.capture.is_open

    def refuse_if_capturing(self) -> None:
        if self.is_capturing:
            message = f"event {self.handle:#x} was recorded in a capture that has not ended"
            raise AclError(Code.RT_EVENT_CAPTURED, message)


_WAITABLE = (EventFlag.SYNC | EventFlag.EXTERNAL | EventFlag.IPC).value


class Events:
    """One tenant's events and notifies."""

    def __init__(
        self, process: Process, exports: Exports, resources: dict[int, DeviceResources]
    ) -> None:
        self.by_handle: dict[int, Event] = {}
        self.notifies: dict[int, Notify] = {}
        self._process = process
        self._exports = exports
        self._resources = resources

    def open(self, device: int, state: EventState, kind: EventKind, flags: EventFlag) -> Event:
        handle, number = self._process.new_handle(), self._resources[device].events.take()
        event = self.by_handle[handle] = Event(handle, device, number, state, kind, flags)
        state.holders[self._process.account.id] += 1
        self._process.tell(EventOpened(handle, event.is_waitable))
        return event

    def close(self, event: Event) -> None:
        """Closes the handle at once. Queued records and waits hold their fences themselves."""
        del self.by_handle[event.handle]
        self._resources[event.device].events.give_back(event.number)
        self._release(event.state)
        self._process.tell(HandleClosed(event.handle))

    def open_notify(self, device: int, state: NotifyState) -> Notify:
        handle, number = self._process.new_handle(), self._resources[device].notifies.take()
        notify = self.notifies[handle] = Notify(handle, device, number, state)
        state.holders[self._process.account.id] += 1
        return notify

    def close_notify(self, notify: Notify, cause: Failure | None = None) -> None:
        """With a cause, it also fails a lone other process that would wait for it for ever."""
        del self.notifies[notify.handle]
        self._resources[notify.device].notifies.give_back(notify.number)
        holders = notify.state.holders
        self._release(notify.state)
        if cause is not None and len(holders) == 1 and self._process.account.id not in holders:
            self._process.run(self._cancelling(notify.state.flag, cause))

    def close_all(self, device: int, cause: Failure | None = None) -> Task:
        for handle in [*self.by_handle]:
            if self.by_handle[handle].device == device:
                self.close(self.by_handle[handle])
            yield 2
        for handle in [*self.notifies]:
            if self.notifies[handle].device == device:
                self.close_notify(self.notifies[handle], cause)
            yield 2

    def _cancelling(self, fence: Fence, cause: Failure) -> Task:
        """It is a task so that it comes after the records that the tenant's streams still held."""
        self._process.scheduler.cancel(fence, cause)
        yield 1

    def _release(self, state: EventState) -> None:
        tenant = self._process.account.id
        state.holders[tenant] -= 1
        if not state.holders[tenant]:
            del state.holders[tenant]
        if not state.holders:
            self._exports.withdraw(state)
