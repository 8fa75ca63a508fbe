"""A thread of a tenant, during one call: what its handles mean, and how it is answered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import QUEUED_PER_TENANT, STREAM_CREDITS
from npumux_protocol.messages import Reply, Values

from ...scheduler.stream import Failure, Nanoseconds, Point
from ..streams.host_waits import HostWait
from ..streams.resources import Presence
from ..streams.stream import Context, Event, Notify, TenantStream
from ..tenant import Tenant

T = TypeVar("T")
Result = Values | int | float | bytes | None

SECOND: Nanoseconds = 1_000_000_000


def invalid(message: str) -> AclError:
    return AclError(Code.RT_PARAM_INVALID, message)


def timeout_ns(seconds: int) -> Nanoseconds:
    """Of a stream's wait. Zero is none."""
    if not 0 <= seconds < 1 << 32:
        raise invalid(f"the timeout is {seconds}: give seconds from 1, or 0 for none")
    return seconds * SECOND


def look_up(table: dict[int, T], handle: int, kind: str) -> T:
    if handle not in table:
        raise AclError(Code.RT_INVALID_HANDLE, f"{handle:#x} is not a live {kind} of this process")
    return table[handle]


@dataclass(slots=True)
class Caller:
    tenant: Tenant
    ticket: int
    thread: int
    context_handle: int
    """Its current context. A function changes that by assigning here."""
    is_deferred: bool = False

    @property
    def context(self) -> Context:
        tenant = self.tenant
        if self.context_handle not in tenant.contexts:
            if tenant.options.default_device is None:
                raise AclError(
                    Code.RT_CONTEXT_NULL,
                    "this thread has no context (call aclrtSetDevice or aclrtSetCurrentContext)",
                )
            device = self.device(tenant.options.default_device)
            self.enter_default_context(device)
            tenant.device_references[device] = max(tenant.device_references[device], 1)
        return tenant.contexts[self.context_handle]

    @property
    def presence(self) -> Presence:
        return self.tenant.presences[self.context.device]

    def enter_default_context(self, device: int) -> None:
        tenant = self.tenant
        handle = tenant.default_contexts.setdefault(device, next(tenant.machine.handles))
        if handle not in tenant.contexts:
            tenant.open_context(device, handle)
        self.context_handle = handle

    def device(self, device_id: int) -> int:
        """The machine's number for the device that the tenant knows by this id."""
        devices = self.tenant.devices
        if not 0 <= device_id < len(devices):
            raise AclError(
                Code.RT_INVALID_DEVICEID,
                f"there is no device {device_id}: they go from 0 to {len(devices) - 1}",
            )
        return devices[device_id]

    def stream(self, handle: int) -> TenantStream:
        if handle:
            return look_up(self.tenant.streams, handle, "stream")
        return self.context.default_stream

    def own_stream(self, handle: int) -> TenantStream:
        context, stream = self.context, self.stream(handle)
        if stream.context is not context:
            raise AclError(
                Code.RT_STREAM_CONTEXT, f"stream {handle:#x} is not in this thread's context"
            )
        return stream

    def open_queue(self, handle: int) -> TenantStream:
        """A stream to queue a command on. The call then ends with `wait_for_room`."""
        stream = self.own_stream(handle)
        if failure := stream.context.failure:
            raise AclError(failure.code, failure.message)
        if self.tenant.queued >= QUEUED_PER_TENANT:
            message = f"this process has {QUEUED_PER_TENANT} commands queued (synchronise first)"
            raise AclError(Code.RT_STREAM_TASK_FULL, message)
        return stream

    def event(self, handle: int) -> Event:
        return look_up(self.tenant.events, handle, "event")

    def notify(self, handle: int) -> Notify:
        return look_up(self.tenant.notifies, handle, "notify")

    def answer(self, result: Result | AclError = None) -> None:
        code, message = (result.code, result.message) if isinstance(result, AclError) else (0, "")
        if result is None or isinstance(result, AclError):
            result = ()
        results = result if isinstance(result, tuple) else (result,)
        self.tenant.tell(Reply(self.ticket, code, message, self.context_handle, results))

    def defer(self, cancel: Callable[[], None]) -> Callable[[Result | AclError], None]:
        """The call is answered through the function returned, unless `cancel` is called first."""

        def answer(result: Result | AclError) -> None:
            del self.tenant.waits[self.ticket]
            self.answer(result)

        self.tenant.begin_wait(self.ticket, cancel)
        self.is_deferred = True
        return answer

    def wait_for_room(self, stream: TenantStream) -> None:
        """These calls carry no credit, so it is their answer that holds a flood back."""
        if len(stream.queue) > STREAM_CREDITS:

            def resume() -> None:
                answer(None)

            answer = self.defer(lambda: stream.held_calls.remove(resume))
            stream.held_calls.append(resume)

    def after(self, points: list[Point], then: Callable[[], Result | AclError]) -> None:
        """Finish the call once the points are reached, whatever became of the work."""

        def finish(_: Failure | None) -> None:
            self.answer(then())

        self.is_deferred = True
        HostWait(self.tenant, self.ticket, points, finish)

    def after_work(
        self, streams: list[TenantStream], then: Callable[[], Result | AclError]
    ) -> None:
        self.after([*map(self.tenant.machine.scheduler.end_of, streams)], then)
