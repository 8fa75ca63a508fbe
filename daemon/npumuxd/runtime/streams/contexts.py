"""Opens and closes one tenant's contexts and streams."""

from collections import Counter

from npumux_protocol.codes import Code
from npumux_protocol.messages import ContextOpened, HandleClosed, StreamOpened

from ...scheduler.pacing import Task
from ...scheduler.stream import Action, Failure, Nanoseconds
from ..memory.freeing import FreeGuard
from ..process import Process
from .callbacks import Callbacks
from .capture import Captures, capture_of
from .checking import ProcessCheck, StreamCheck
from .resources import DeviceResources
from .stream import Context, TenantStream

DESTROYED = Failure(Code.RT_STREAM_ABORT, "a stream was destroyed before its work was done")


class Contexts:
    def __init__(
        self,
        process: Process,
        frees: FreeGuard,
        callbacks: Callbacks,
        captures: Captures,
        check: ProcessCheck | None,
    ) -> None:
        self.process = process
        self.frees = frees
        self.by_handle: dict[int, Context] = {}
        self.streams: dict[int, TenantStream] = {}
        self.resources: dict[int, DeviceResources] = {}
        """For each device on which the tenant has a context."""
        self.defaults: dict[int, int] = {}
        """Each device's default context. The handle outlives a reset, as other threads hold it."""
        self.references: Counter[int] = Counter()
        """How often each device has been set, and not yet reset."""
        self.queued = 0
        """The commands in all streams, with large ones counted as several."""
        self.event_waits: Counter[int] = Counter()
        """How many waits are queued for each event."""
        self.wait_timeout_ns: Nanoseconds = 0
        """The timeout of a stream's wait that names none itself. Zero is none."""
        self._callbacks = callbacks
        self._captures = captures
        self._check = check

    def is_default(self, context: Context) -> bool:
        return context.handle == self.defaults.get(context.device)

    def open(self, handle: int, device: int, visible_device: int) -> Context:
        if device not in self.resources:
            self.resources[device] = DeviceResources()
        context = Context(handle, device, visible_device)
        context.default_stream = self.open_stream(context, 0, "the default stream").handle
        self.by_handle[handle] = context
        self.resources[device].contexts += 1
        self.process.tell(ContextOpened(handle, device, visible_device, context.default_stream))
        self.process.scheduler.pool.warm(self.process.account)
        return context

    def open_stream(self, context: Context, priority: int, name: str = "") -> TenantStream:
        """Findings call the stream by the name, if it has one, or else by its number."""
        number = self.resources[context.device].streams.take()
        stream = TenantStream(self, context, self.process.new_handle(), number, priority)
        if self._check is not None:
            where = f" of device {context.visible_device}" if context.visible_device else ""
            stream.check = StreamCheck(self._check, (name or f"stream {number}") + where)
        self.streams[stream.handle] = context.streams[stream.handle] = stream
        self.process.tell(StreamOpened(stream.handle, context.handle))
        return stream

    def stream_failed(self, stream: TenantStream, failure: Failure) -> None:
        self.resources[stream.device].has_faulted = True
        if stream.context.stops_on_failure:
            stream.do_next(Action(lambda runner: self.stop(runner, failure)))
        self._callbacks.report_exception(stream, failure)

    def stop(self, stream: TenantStream, cause: Failure) -> None:
        """Stops the stream's context for good. Its work is cancelled, and later calls fail."""
        context = stream.context
        if context.failure is None:
            message = f"{cause.message} (this stopped the context, as ACL_STOP_ON_FAILURE asks)"
            context.failure = cause._replace(message=message)
            self.process.tell(context.state())
            self.process.run(self._cancelling_all(context, context.failure))
        self.cancel_work(stream, context.failure)

    def cancel_work(self, stream: TenantStream, cause: Failure) -> None:
        self._callbacks.forget(stream)
        if stream.check is not None:
            stream.check.cancel()
        self.process.scheduler.drop(stream, cause)

    def close_stream(self, stream: TenantStream, cause: Failure = DESTROYED) -> None:
        if self.streams.pop(stream.handle, None) is None:
            return
        if capture := capture_of(stream):
            self._captures.destroy(capture.replay)
        del stream.context.streams[stream.handle]
        self.resources[stream.device].streams.give_back(stream.number)
        self.process.tell(HandleClosed(stream.handle))
        self.cancel_work(stream, cause)
        self._callbacks.unsubscribe_all(stream)
        if stream.check is not None:
            stream.check.close()

    def close(self, context: Context, cause: Failure = DESTROYED) -> Task:
        """Closes a live context, with its streams and the models that were captured in it."""
        del self.by_handle[context.handle]
        yield from self._captures.destroy_all(context)
        for stream in [*context.streams.values()]:
            self.process.scheduler.pacer.guard(stream.account, self.close_stream, stream, cause)
            yield 5
        self.process.tell(HandleClosed(context.handle))
        self.resources[context.device].contexts -= 1

    def _cancelling_all(self, context: Context, cause: Failure) -> Task:
        for stream in [*context.streams.values()]:
            self.cancel_work(stream, cause)
            yield 4
