"""Functions that a stream has its tenant's threads run. The daemon only passes their addresses."""

from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import CALLBACK_BACKLOG, CALLBACKS_PER_TENANT, REPORT_THREADS

from ...checker.steps import Mark
from ...scheduler.stream import Failure, Fence, Wait
from ..process import Process
from .stream import TenantStream


class ThreadKind(Enum):
    """Which threads run a callback."""

    REPORT = auto()
    """Those that call `aclrtProcessReport`."""
    HOST_FUNCTION = auto()
    """Those that call `aclrtProcessHostFunc`."""
    INTERNAL = auto()
    """The shim's own."""


class Callback(NamedTuple):
    id: int
    stream: TenantStream
    function: int
    data: int
    returned: Fence | None
    """What the stream waits for, if the callback blocks it."""
    exception: tuple[int, ...]
    """For an exception callback, the facts that it is told."""
    mark: Mark | None
    """For a checked tenant, its place in the stream."""


Taker = Callable[[Callback | AclError], None]
"""Answers a thread that waits for a callback to run."""


@dataclass(eq=False)
class CallbackQueue:
    """The callbacks for one thread."""

    thread: int = 0
    device: int = 0
    streams: int = 0
    backlog: OrderedDict[int, Callback] = field(default_factory=OrderedDict)
    ids_by_stream: dict[TenantStream, set[int]] = field(default_factory=dict)
    takers: deque[Taker] = field(default_factory=deque)

    def dismiss_takers(self, error: AclError) -> None:
        while self.takers:
            self.takers.popleft()(error)


def unsubscribed_thread() -> AclError:
    return AclError(Code.RT_THREAD_SUBSCRIBE, "no stream is subscribed to this thread")


UNSUBSCRIBED_STREAM = Failure(
    Code.RT_STREAM_NO_CB_REG, "no thread is subscribed to the stream (call aclrtSubscribeReport)"
)


class Callbacks:
    """One tenant's subscriptions, and the callbacks that are on their way to its threads."""

    def __init__(self, process: Process) -> None:
        self.queues: dict[tuple[ThreadKind, int], CallbackQueue] = {}
        self.internal = CallbackQueue()
        self.exception_function = 0
        self._process = process
        self._subscriptions: dict[TenantStream, dict[ThreadKind, CallbackQueue]] = {}
        self._ids = count(1)
        self._blocking: dict[int, Callback] = {}
        """Those that threads have taken, by the handle of the stream that each holds."""
        self._backlogged = 0

    def subscriptions(self, stream: TenantStream) -> dict[ThreadKind, CallbackQueue]:
        return self._subscriptions.get(stream, {})

    def subscribe(self, kind: ThreadKind, thread: int, stream: TenantStream) -> None:
        if self.subscriptions(stream).keys() & {kind, ThreadKind.INTERNAL}:
            raise AclError(Code.RT_STREAM_SUBSCRIBE, "the stream's callbacks already have a thread")
        queue = self.queues.get((kind, thread))
        if queue is None:
            if len(self.queues) == REPORT_THREADS:
                message = f"{REPORT_THREADS} threads are subscribed, which is the most"
                raise AclError(Code.RT_THREAD_SUBSCRIBE, message)
            queue = self.queues[kind, thread] = CallbackQueue(thread, stream.device)
        elif queue.device != stream.device:
            raise AclError(Code.RT_THREAD_SUBSCRIBE, "the thread serves streams of another device")
        queue.streams += 1
        self._subscriptions.setdefault(stream, {})[kind] = queue

    def subscribe_internal(self, stream: TenantStream) -> None:
        self._subscriptions.setdefault(stream, {})[ThreadKind.INTERNAL] = self.internal

    def unsubscribe(self, kind: ThreadKind, stream: TenantStream) -> None:
        queue = self._subscriptions[stream].pop(kind)
        for callback in self._withdraw(queue, stream):
            if callback.returned is not None:
                self._process.scheduler.cancel(callback.returned, UNSUBSCRIBED_STREAM)
        if queue is not self.internal:
            queue.streams -= 1
            if not queue.streams:
                del self.queues[kind, queue.thread]
                queue.dismiss_takers(unsubscribed_thread())

    def unsubscribe_all(self, stream: TenantStream) -> None:
        for kind in [*self.subscriptions(stream)]:
            self.unsubscribe(kind, stream)
        self._subscriptions.pop(stream, None)

    def forget(self, stream: TenantStream) -> None:
        """Withdraws the callbacks of a stream whose work has been cancelled."""
        self._blocking.pop(stream.handle, None)
        for queue in (self.internal, *self.subscriptions(stream).values()):
            self._withdraw(queue, stream)

    def call(
        self, kind: ThreadKind, function: int, data: int, blocks: bool, stream: TenantStream
    ) -> None:
        """The stream has come to a callback. If it runs a replay, it may have no subscription."""
        mark = stream.check.callbacks.popleft() if stream.check and stream.check.callbacks else None
        fallback = None if kind is ThreadKind.REPORT else self.internal
        if queue := self.subscriptions(stream).get(kind, fallback):
            is_full = (
                len(queue.backlog) >= CALLBACK_BACKLOG or self._backlogged >= CALLBACKS_PER_TENANT
            )
            self._post(queue, stream, function, data, blocks or is_full, mark=mark)
        else:
            stream.do_next(UNSUBSCRIBED_STREAM)

    def report_exception(self, stream: TenantStream, failure: Failure) -> None:
        """Posts the exception callback. It blocks, so it has run when a synchronisation fails."""
        if self.exception_function:
            thread, task = divmod(failure.origin % (1 << 64), 1 << 32)
            facts = (task, stream.number, thread, stream.context.visible_device, failure.code)
            self._post(self.internal, stream, self.exception_function, 0, True, facts)

    def offer(self, queue: CallbackQueue, taker: Taker) -> None:
        """Gives the thread the first callback that waits, or else the next to come."""
        if queue.backlog:
            _, callback = queue.backlog.popitem(last=False)
            self._backlogged -= 1
            queue.ids_by_stream[callback.stream].remove(callback.id)
            self._hand_over(callback, taker)
        else:
            queue.takers.append(taker)

    def put_back(self, queue: CallbackQueue, callback: Callback) -> None:
        """Takes back a callback that was handed to a thread just as that stopped waiting."""
        stream, returned = callback.stream, callback.returned
        if returned is not None:
            if self._blocking.get(stream.handle) is not callback:
                return
            del self._blocking[stream.handle]
        if queue in self.subscriptions(stream).values():
            self._enqueue(queue, callback)
            if callback.id in queue.backlog:
                queue.backlog.move_to_end(callback.id, last=False)
        elif returned is not None:
            self._process.scheduler.cancel(returned, UNSUBSCRIBED_STREAM)

    def returned(self, stream: int, callback_id: int) -> None:
        callback = self._blocking.get(stream)
        if callback is not None and callback.id == callback_id and callback.returned is not None:
            del self._blocking[stream]
            if check := callback.stream.check:
                check.owner.end_callbacks(check.timeline)
            self._process.scheduler.reach(callback.returned)

    def _post(
        self,
        queue: CallbackQueue,
        stream: TenantStream,
        function: int,
        data: int,
        blocks: bool,
        exception: tuple[int, ...] = (),
        mark: Mark | None = None,
    ) -> None:
        returned = Fence() if blocks else None
        if returned is not None:
            stream.do_next(Wait(returned))
        self._enqueue(
            queue, Callback(next(self._ids), stream, function, data, returned, exception, mark)
        )

    def _enqueue(self, queue: CallbackQueue, callback: Callback) -> None:
        if queue.takers:
            self._hand_over(callback, queue.takers.popleft())
        else:
            self._backlogged += 1
            queue.backlog[callback.id] = callback
            queue.ids_by_stream.setdefault(callback.stream, set()).add(callback.id)

    def _hand_over(self, callback: Callback, taker: Taker) -> None:
        if callback.returned is not None:
            self._blocking[callback.stream.handle] = callback
        taker(callback)

    def _withdraw(self, queue: CallbackQueue, stream: TenantStream) -> list[Callback]:
        withdrawn = [*map(queue.backlog.pop, queue.ids_by_stream.pop(stream, ()))]
        self._backlogged -= len(withdrawn)
        self._process.charge(len(withdrawn) // 8)
        return withdrawn
