"""One attached process, and the life of each thing that it owns."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import EventFlag
from npumux_protocol.limits import DISCARDS_PER_TENANT, WAITS_PER_TENANT
from npumux_protocol.messages import (
    ContextChanged,
    ContextOpened,
    EventOpened,
    HandleClosed,
    Notice,
    StreamOpened,
)
from npumux_protocol.settings import Settings

from ..compiler.kernel import BUILTIN_KERNELS
from ..effects import Tell, TenantId
from ..scheduler.stream import Account, Failure, Nanoseconds
from .access.users import User
from .kernels.budget import KernelBudget
from .machine import Machine
from .memory.allocator import Block, Holding
from .memory.freeing import free_block
from .memory.sharing import SharedMemory
from .streams.callbacks import Callbacks
from .streams.capture import Capture, Replay
from .streams.discards import Discards
from .streams.resources import Presence
from .streams.stream import Context, Event, EventKind, Notify, NotifySignal, Signal, TenantStream

_DESTROYED = Failure(Code.RT_STREAM_ABORT, "a stream was destroyed before its work was done")
_DIED = Failure(Code.RT_STREAM_ABORT, "the process that was to record it has ended")


class ViolationError(Exception):
    """A request that no shim sends, or one past a limit that has no answer to carry a refusal.

    It costs the tenant its connection.
    """


@dataclass
class Options:
    """What a process has set for itself."""

    default_device: int | None = None
    has_model_directory: bool = False
    wait_timeout_ns: Nanoseconds = 0
    compile: dict[int, bytes] = field(default_factory=dict)
    system: dict[int, int] = field(default_factory=dict)
    scope_names: dict[bytes, bytes] = field(default_factory=dict)
    """Each maps to itself, so that all marks share one copy."""
    core_limits: dict[tuple[int, int], int] = field(default_factory=dict)


class Tenant:
    def __init__(
        self, machine: Machine, tenant_id: TenantId, pid: int, settings: Settings, user: User
    ) -> None:
        self.machine = machine
        self.id = tenant_id
        self.pid = pid
        self.name = settings.name
        self.options = Options()
        self.user = user
        self.account = Account(tenant_id, user.hints_for(settings), settings.name, user.uid)
        user.members.add(self.account.hints)
        self.holding = Holding(machine.memory, tenant_id, settings.quota_bytes, user.allowance)
        self.shared_memory = SharedMemory(
            machine.exports, self.holding, lambda block: free_block(self, block)
        )
        self.discards = Discards(self._free_discarded)
        self.callbacks = Callbacks(machine.scheduler, lambda device: self.devices.index(device))
        self.presences: dict[int, Presence] = {}
        self.contexts: dict[int, Context] = {}
        self.streams: dict[int, TenantStream] = {}
        self.events: dict[int, Event] = {}
        self.notifies: dict[int, Notify] = {}
        self.replays: dict[int, Replay] = {}
        self.captured_commands = 0
        self.queued = 0
        """Commands over all streams, with large ones counted as several."""
        self.kernel_budget = KernelBudget()
        self.kernels = dict(BUILTIN_KERNELS)
        self.kernel_ids = count(max(BUILTIN_KERNELS) + 1)
        self.waits: dict[int, Callable[[], None]] = {}
        """How to cancel each wait in progress, by its ticket."""
        self.follows: set[int] = set()
        """The tickets of those that the tenant may cancel."""
        self.init_count = 0
        self.is_leaving = False
        self.device_references: Counter[int] = Counter()
        self.default_contexts: dict[int, int] = {}
        """By device. The handle outlives a reset, so other threads see the context come back."""
        self._wanted_devices = settings.visible_devices

    @cached_property
    def devices(self) -> list[int]:
        """The machine's devices, by the ids that this tenant uses. Raises if it sees none."""
        return self.user.rule.visible(self._wanted_devices, len(self.machine.config.devices))

    def tell(self, notice: Notice) -> None:
        self.machine.effects.append(Tell(self.id, notice))

    def begin_wait(self, ticket: int, cancel: Callable[[], None]) -> None:
        if ticket in self.waits or len(self.waits) == WAITS_PER_TENANT:
            raise ViolationError(f"it began more than {WAITS_PER_TENANT} waits, or one wait twice")
        self.waits[ticket] = cancel

    def discard_block(self, block: Block, streams: Iterable[int]) -> None:
        if self.discards.marks >= DISCARDS_PER_TENANT:
            raise ViolationError(f"more than {DISCARDS_PER_TENANT} of its blocks wait to be freed")
        self.discards.add(block, filter(None, map(self.streams.get, streams)))

    def open_context(self, device: int, handle: int) -> Context:
        if device not in self.presences:
            self._arrive_on(device)
        context = Context(handle, device)
        context.default_stream = self.open_stream(context, 0)
        self.contexts[handle] = context
        self.presences[device].contexts += 1
        visible = self.devices.index(device)
        self.tell(ContextOpened(handle, device, visible, context.default_stream.handle))
        self.machine.scheduler.pool.warm(self.account)
        return context

    def context_changed(self, context: Context) -> None:
        code, message = context.failure[:2] if context.failure else (0, "")
        self.tell(ContextChanged(context.handle, bool(context.captures), code, message))

    def stop_context(self, context: Context, cause: Failure) -> None:
        if context.failure is None:
            message = f"{cause.message} (this stopped the context, as ACL_STOP_ON_FAILURE asks)"
            context.failure = cause._replace(message=message)
            self.context_changed(context)
            for stream in list(context.streams.values()):
                self.drop_work(stream, context.failure)

    def close_context(self, context: Context, loss: Failure = _DESTROYED) -> None:
        if self.contexts.pop(context.handle, None) is None:
            return
        for replay in [each for each in self.replays.values() if each.context is context]:
            self.close_replay(replay)
        for stream in list(context.streams.values()):
            self.close_stream(stream, loss)
        self.tell(HandleClosed(context.handle))
        self.presences[context.device].contexts -= 1
        if not self.presences[context.device].contexts:
            self._depart_from(context.device)

    def open_stream(self, context: Context, priority: int) -> TenantStream:
        number = self.presences[context.device].streams.take()
        stream = TenantStream(self, context, next(self.machine.handles), number, priority)
        self.streams[stream.handle] = context.streams[stream.handle] = stream
        self.tell(StreamOpened(stream.handle, context.handle))
        return stream

    def drop_work(self, stream: TenantStream, loss: Failure) -> None:
        self.callbacks.forget(stream)
        self.machine.scheduler.drop(stream, loss)

    def close_stream(self, stream: TenantStream, loss: Failure = _DESTROYED) -> None:
        if self.streams.pop(stream.handle, None) is None:
            return
        if stream.capture is not None:
            self.close_replay(stream.capture.replay)
        del stream.context.streams[stream.handle]
        self.presences[stream.device].streams.give_back(stream.number)
        self.tell(HandleClosed(stream.handle))
        self.drop_work(stream, loss)
        for channel in list(stream.subscriptions):
            self.callbacks.unsubscribe(channel, stream)

    def open_event(self, device: int, signal: Signal, kind: EventKind, flags: EventFlag) -> Event:
        handle, number = next(self.machine.handles), self.presences[device].events.take()
        event = self.events[handle] = Event(handle, device, number, signal, kind, flags)
        signal.holders.append(self)
        self.tell(EventOpened(handle, event.is_waitable))
        return event

    def close_event(self, event: Event) -> None:
        """Queued records and waits hold their points, so they need the event no longer."""
        del self.events[event.handle]
        self.presences[event.device].events.give_back(event.number)
        self._let_go(event.signal)
        self.tell(HandleClosed(event.handle))

    def open_notify(self, device: int, signal: NotifySignal) -> Notify:
        handle, number = next(self.machine.handles), self.presences[device].notifies.take()
        notify = self.notifies[handle] = Notify(handle, device, number, signal)
        signal.holders.append(self)
        return notify

    def close_notify(self, notify: Notify) -> None:
        del self.notifies[notify.handle]
        self.presences[notify.device].notifies.give_back(notify.number)
        self._let_go(notify.signal)

    def end_capture(self, capture: Capture) -> None:
        capture.close()
        capture.replay.context.captures.remove(capture)
        self.context_changed(capture.replay.context)

    def close_replay(self, replay: Replay) -> None:
        if self.replays.pop(replay.handle, None) is not None:
            self.captured_commands -= replay.places
            replay.close()
            if replay.capture is not None:
                self.end_capture(replay.capture)

    def close(self) -> None:
        while self.waits:
            self.waits.popitem()[1]()
        self.callbacks.exception_function = 0
        self.shared_memory.close()
        self.holding.close()
        notified = [notify.signal for notify in self.notifies.values()]
        for context in list(self.contexts.values()):
            self.close_context(context, _DIED)
        for signal in notified:
            if len(set(signal.holders)) == 1:
                self.machine.scheduler.abandon(signal.slot, _DIED)
        self.machine.scheduler.pool.dismiss(self.account)
        # A notify that another tenant imported still points here.
        self.kernels.clear()
        self.user.members.remove(self.account.hints)

    def _free_discarded(self, block: Block) -> None:
        if self.holding.is_live(block):
            free_block(self, block)

    def _arrive_on(self, device: int) -> None:
        most = self.machine.config.max_processes
        if self.machine.processes[device] == most:
            raise AclError(
                Code.RT_DEV_SETUP_ERROR,
                f"{most} processes use the device, the most that npumuxd --max-processes allows",
            )
        self.user.arrive_on(device)
        self.machine.processes[device] += 1
        self.presences[device] = Presence()

    def _depart_from(self, device: int) -> None:
        """With a device's last context goes all else that the tenant has there."""
        for event in [each for each in self.events.values() if each.device == device]:
            self.close_event(event)
        for notify in [each for each in self.notifies.values() if each.device == device]:
            self.close_notify(notify)
        self.shared_memory.depart_from(device)
        self.holding.vacate(device)
        self.machine.processes[device] -= 1
        self.user.presences[device] -= 1
        del self.presences[device]

    def _let_go(self, signal: Signal) -> None:
        signal.holders.remove(self)
        if not signal.holders:
            self.machine.exports.withdraw(signal)
