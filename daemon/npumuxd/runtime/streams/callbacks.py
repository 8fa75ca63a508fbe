"""Functions that a stream has its tenant's threads run. The daemon only passes their addresses."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import CALLBACK_BACKLOG, CALLBACKS_PER_TENANT, REPORT_THREADS

from ...scheduler.scheduler import Scheduler
from ...scheduler.stream import Failure, Point, Wait
from .stream import TenantStream


class Channel(Enum):
    """Which threads run a callback."""

    REPORT = auto()
    HOST_FUNCTION = auto()
    INTERNAL = auto()


class Callback(NamedTuple):
    id: int
    stream: TenantStream
    function: int
    data: int
    returned: Point | None
    """What the stream waits for, if the callback blocks it."""
    exception: tuple[int, ...]


Taker = Callable[[Callback | AclError], None]


@dataclass(eq=False)
class CallbackQueue:
    thread: int = 0
    device: int = 0
    streams: int = 0
    backlog: deque[Callback] = field(default_factory=deque)
    takers: deque[Taker] = field(default_factory=deque)
    """Threads that wait for a callback to run."""

    def dismiss_takers(self, error: AclError) -> None:
        while self.takers:
            self.takers.popleft()(error)


def unsubscribed_thread() -> AclError:
    return AclError(Code.RT_THREAD_SUBSCRIBE, "no stream is subscribed to this thread")


UNSUBSCRIBED_STREAM = Failure(
    Code.RT_STREAM_NO_CB_REG, "no thread is subscribed to the stream (call aclrtSubscribeReport)"
)


class Callbacks:
    """One tenant's."""

    def __init__(self, scheduler: Scheduler, visible_id: Callable[[int], int]) -> None:
        self.queues: dict[tuple[Channel, int], CallbackQueue] = {}
        self.internal = CallbackQueue()
        self.exception_function = 0
        self._scheduler = scheduler
        self._visible_id = visible_id
        self._ids = count(1)
        self._blocking: dict[int, Callback] = {}
        """Those that threads have taken, by the handle of the stream that each holds."""
        self._backlogged = 0

    def subscribe(self, channel: Channel, thread: int, stream: TenantStream) -> None:
        if channel in stream.subscriptions or Channel.INTERNAL in stream.subscriptions:
            raise AclError(Code.RT_STREAM_SUBSCRIBE, "the stream's callbacks already have a thread")
        queue = self.queues.get((channel, thread))
        if queue is None:
            if len(self.queues) == REPORT_THREADS:
                message = f"{REPORT_THREADS} threads are subscribed, which is the most"
                raise AclError(Code.RT_THREAD_SUBSCRIBE, message)
            queue = self.queues[channel, thread] = CallbackQueue(thread, stream.device)
        elif queue.device != stream.device:
            raise AclError(Code.RT_THREAD_SUBSCRIBE, "the thread serves streams of another device")
        queue.streams += 1
        stream.subscriptions[channel] = queue

    def unsubscribe(self, channel: Channel, stream: TenantStream) -> None:
        queue = stream.subscriptions.pop(channel)
        for callback in self._withdraw(queue, stream):
            if callback.returned is not None:
                self._scheduler.abandon(callback.returned, UNSUBSCRIBED_STREAM)
        if queue is not self.internal:
            queue.streams -= 1
            if not queue.streams:
                del self.queues[channel, queue.thread]
                queue.dismiss_takers(unsubscribed_thread())

    def forget(self, stream: TenantStream) -> None:
        """The stream's work was dropped."""
        self._blocking.pop(stream.handle, None)
        for queue in (self.internal, *stream.subscriptions.values()):
            self._withdraw(queue, stream)

    def call(
        self, channel: Channel, function: int, data: int, blocks: bool, stream: TenantStream
    ) -> None:
        """The stream has come to a callback. A replay's may have no subscription to go by."""
        fallback = None if channel is Channel.REPORT else self.internal
        if queue := stream.subscriptions.get(channel, fallback):
            is_full = (
                len(queue.backlog) >= CALLBACK_BACKLOG or self._backlogged >= CALLBACKS_PER_TENANT
            )
            self._post(queue, stream, function, data, blocks or is_full)
        else:
            stream.do_next(UNSUBSCRIBED_STREAM)

    def report_exception(self, stream: TenantStream, failure: Failure) -> None:
        """It blocks, so that it has run by the time a synchronisation reports the failure."""
        if self.exception_function:
            thread, task = divmod(failure.origin % (1 << 64), 1 << 32)
            facts = (task, stream.number, thread, self._visible_id(stream.device), failure.code)
            self._post(self.internal, stream, self.exception_function, 0, True, facts)

    def offer(self, queue: CallbackQueue, taker: Taker) -> None:
        """The thread gets the first callback that waits, or else the next to come."""
        if queue.backlog:
            self._backlogged -= 1
            self._hand_over(queue.backlog.popleft(), taker)
        else:
            queue.takers.append(taker)

    def returned(self, stream: int, callback_id: int) -> None:
        callback = self._blocking.get(stream)
        if callback is not None and callback.id == callback_id and callback.returned is not None:
            del self._blocking[stream]
            self._scheduler.reach(callback.returned)

    def _post(
        self,
        queue: CallbackQueue,
        stream: TenantStream,
        function: int,
        data: int,
        blocks: bool,
        exception: tuple[int, ...] = (),
    ) -> None:
        returned = Point() if blocks else None
        callback = Callback(next(self._ids), stream, function, data, returned, exception)
        if returned is not None:
            stream.do_next(Wait(returned))
        if queue.takers:
            self._hand_over(callback, queue.takers.popleft())
        else:
            self._backlogged += 1
            queue.backlog.append(callback)

    def _hand_over(self, callback: Callback, taker: Taker) -> None:
        if callback.returned is not None:
            self._blocking[callback.stream.handle] = callback
        taker(callback)

    def _withdraw(self, queue: CallbackQueue, stream: TenantStream) -> list[Callback]:
        withdrawn = [each for each in queue.backlog if each.stream is stream]
        if withdrawn:
            self._backlogged -= len(withdrawn)
            queue.backlog = deque(each for each in queue.backlog if each.stream is not stream)
        return withdrawn
