"""A thread of a tenant, during one call: what its handles mean, and how it is answered."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import QUEUED_PER_TENANT, STREAM_CREDITS
from npumux_protocol.messages import Reply, Values

from ...scheduler.stream import Fence, Nanoseconds
from ..streams.events import Event, Notify
from ..streams.host_waits import block_until, ends_of, learning_first
from ..streams.resources import DeviceResources
from ..streams.stream import Context, TenantStream
from ..tenant import Tenant

T = TypeVar("T")
Result = Values | int | float | bytes | None

SECOND: Nanoseconds = 1_000_000_000


def invalid(message: str) -> AclError:
    return AclError(Code.RT_PARAM_INVALID, message)


def timeout_ns(seconds: int) -> Nanoseconds:
    """The timeout of a stream's wait, where zero means none."""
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
        if self.context_handle not in tenant.contexts.by_handle:
            if tenant.options.default_device is None:
                raise AclError(
                    Code.RT_CONTEXT_NULL,
                    "this thread has no context (call aclrtSetDevice or aclrtSetCurrentContext)",
                )
            device = self.device(tenant.options.default_device)
            self.enter_default_context(device)
            tenant.contexts.references[device] = max(tenant.contexts.references[device], 1)
        return tenant.contexts.by_handle[self.context_handle]

    @property
    def resources(self) -> DeviceResources:
        return self.tenant.contexts.resources[self.context.device]

    def enter_default_context(self, device: int) -> None:
        tenant = self.tenant
        handle = tenant.contexts.defaults.setdefault(device, tenant.process.new_handle())
        if handle not in tenant.contexts.by_handle:
            tenant.open_context(device, handle)
        self.context_handle = handle

    def device(self, device_id: int) -> int:
        """The machine's number for the device that the tenant knows by this id."""
        devices = self.tenant.access.visible_devices
        if not 0 <= device_id < len(devices):
            raise AclError(
                Code.RT_INVALID_DEVICEID,
                f"there is no device {device_id}: they go from 0 to {len(devices) - 1}",
            )
        return devices[device_id]

    def stream(self, handle: int) -> TenantStream:
        if handle:
            return look_up(self.tenant.contexts.streams, handle, "stream")
        context = self.context
        return context.streams[context.default_stream]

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
        if self.tenant.contexts.queued >= QUEUED_PER_TENANT:
            message = f"this process has {QUEUED_PER_TENANT} commands queued (synchronise first)"
            raise AclError(Code.RT_STREAM_TASK_FULL, message)
        return stream

    def event(self, handle: int) -> Event:
        return look_up(self.tenant.events.by_handle, handle, "event")

    def notify(self, handle: int) -> Notify:
        return look_up(self.tenant.events.notifies, handle, "notify")

    def answer(self, result: Result | AclError = None) -> None:
        """Sends the reply, once any long work that the call began is done."""
        process = self.tenant.process
        process.scheduler.pacer.call_in_order(process.account, partial(self._reply, result))

    def defer(
        self, cancel: Callable[[], None], is_abandonable: bool = False
    ) -> Callable[[Result | AclError], None]:
        """Blocks the call. The function returned answers it, unless `cancel` is called first."""

        def answer(result: Result | AclError) -> None:
            self.tenant.process.blocked_calls.end(self.ticket)
            self.answer(result)

        self.tenant.process.blocked_calls.begin(self.ticket, cancel, is_abandonable)
        self.is_deferred = True
        return answer

    def wait_for_room(self, stream: TenantStream) -> None:
        """Blocks the call while the stream is full, since calls spend no credits."""
        if len(stream.queue) > STREAM_CREDITS:

            def resume() -> None:
                answer(None)

            answer = self.defer(lambda: stream.held_calls.remove(resume))
            stream.held_calls.append(resume)

    def after(self, fences: list[Fence], then: Callable[[], Result | AclError]) -> None:
        """Finishes the call once no fence is pending, whatever became of the work."""
        self.is_deferred = True
        block_until(self.tenant.process, self.ticket, fences, lambda _: self.answer(then()))

    def after_work(
        self, streams: list[TenantStream], then: Callable[[], Result | AclError]
    ) -> None:
        """Finishes the call once the streams have done the work that they now hold."""
        self.is_deferred, process = True, self.tenant.process
        finish = learning_first(streams, lambda _: self.answer(then()))
        block_until(process, self.ticket, ends_of(process, streams), finish)

    def _reply(self, result: Result | AclError) -> None:
        code, message = (result.code, result.message) if isinstance(result, AclError) else (0, "")
        if result is None or isinstance(result, AclError):
            result = ()
        results = result if isinstance(result, tuple) else (result,)
        self.tenant.process.tell(Reply(self.ticket, code, message, self.context_handle, results))
