"""Contexts, streams and events, and which of them each thread is using."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from math import ceil
from typing import Any, Protocol, Self, TypeVar, Unpack

import acl

from .._native import library
from .._native.errors import ArgumentError, check, value
from .._native.orders import Hints, give_order
from .._protocol.codes import Code
from .._protocol.enums import EventFlag, Progress, RecordedStatus

T = TypeVar("T")


class Context:
    """A thread's context on one device. It is current only during a call, unlike `acl`'s."""

    def __init__(self, device: int, handle: int = 0) -> None:
        """Given a handle, it stands for a context that another library owns."""
        self.device = device
        self.handle = handle
        self.is_blocking = os.environ.get("TASK_QUEUE_ENABLE", "").strip() == "0"
        if not handle:
            self.handle = value(self.call(acl.rt.create_context, device))
            library.when_gone(self, library.discard, self.handle)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        previous = library.exchange_context(self.handle)
        try:
            return function(*arguments)
        finally:
            library.exchange_context(previous)


class Stream:
    """A queue of work on the thread's device. In a `with` block it is the current stream.

    Priority 0 is the most urgent and 7 the least, among the streams of equal tenants.
    """

    def __init__(self, priority: int = 0) -> None:
        self._open(current_stream()._context, priority)

    def _open(self, context: Context, priority: int) -> Self:
        self._context = context
        self._handle = value(context.call(acl.rt.create_stream_with_config, priority, 0))
        library.when_gone(self, lambda handle, _: library.discard(handle), self._handle, context)
        return self

    @classmethod
    def _of(cls, handle: int, context: Context) -> Self:
        """Stands for a stream that another library owns."""
        stream = cls.__new__(cls)
        stream._handle, stream._context = handle, context
        return stream

    def __enter__(self) -> Self:
        current_stream()
        this_thread.streams.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        this_thread.streams.pop()

    @property
    def device(self) -> int:
        return self._context.device

    def wait(self, other: Event | Stream) -> None:
        """Hold this stream's later work until the event, or all that the stream now holds."""
        event = other if isinstance(other, Event) else Event().record(other)
        if scope := this_thread.scope:
            scope._receive(self, event)
        else:
            check(self._context.call(acl.rt.stream_wait_event, self._handle, event._handle))

    def set_hints(self, **hints: Unpack[Hints]) -> None:
        """Schedule this stream by hints of its own. Its tenant's cap still applies."""
        give_order("set-stream", stream=self._handle, values=hints)

    def is_done(self) -> bool:
        refuse_in_scope()
        return value(self._context.call(acl.rt.stream_query, self._handle)) == Progress.COMPLETE

    def synchronize(self) -> None:
        refuse_in_scope()
        check(acl.rt.synchronize_stream(self._handle))


class Event:
    """A marker in a stream's work. A `with` block records it at the block's end."""

    def __init__(self) -> None:
        context, flags = current_stream()._context, EventFlag.SYNC | EventFlag.TIME_LINE
        self._handle = value(context.call(acl.rt.create_event_ex_with_flag, flags))
        library.when_gone(self, lambda handle, _: library.discard(handle), self._handle, context)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.record()

    def record(self, stream: Stream | None = None) -> Self:
        stream = stream or current_stream()
        if scope := this_thread.scope:
            scope._send(stream, self)
        else:
            check(stream._context.call(acl.rt.record_event, self._handle, stream._handle))
        return self

    def is_done(self) -> bool:
        refuse_in_scope()
        return value(acl.rt.query_event_status(self._handle)) == RecordedStatus.COMPLETE

    def synchronize(self, timeout: float | None = None) -> bool:
        """Wait for the event. Returns False if `timeout` seconds pass first."""
        refuse_in_scope()
        milliseconds = -1 if timeout is None else min(max(ceil(timeout * 1000), 1), (1 << 31) - 1)
        status = acl.rt.synchronize_event_with_timeout(self._handle, milliseconds)
        if status != Code.RT_EVENT_SYNC_TIMEOUT:
            check(status)
        return not status

    def seconds_since(self, start: Event) -> float:
        """The time between two events. It waits for both."""
        start.synchronize()
        self.synchronize()
        return value(acl.rt.event_elapsed_time(start._handle, self._handle)) / 1000


class Scope(Protocol):
    """A `super_kernel` block, which collects a thread's records and waits in place of a stream."""

    _stream: Stream

    def _receive(self, stream: Stream, event: Event) -> None: ...

    def _send(self, stream: Stream, event: Event) -> None: ...


class _Thread(threading.local):
    def __init__(self) -> None:
        self.defaults: dict[int, Stream] = {}
        """The thread's default stream on each device."""
        self.streams: list[Stream] = []
        """Its default stream, and then those that it has entered."""
        self.scope: Scope | None = None


this_thread = _Thread()


def device_count() -> int:
    return value(acl.rt.get_device_count())


def set_device(device: int) -> None:
    """Put this thread's new tensors, streams and work on that device."""
    if len(this_thread.streams) > 1:
        raise ArgumentError("the device cannot change inside a stream's block")
    if device not in this_thread.defaults:
        this_thread.defaults[device] = Stream.__new__(Stream)._open(Context(device), 0)
    this_thread.streams[:] = [this_thread.defaults[device]]


def current_stream() -> Stream:
    """A thread starts on the device that it has set through `acl`, or else on device 0."""
    if not this_thread.streams:
        library.exchange_context(context := library.exchange_context(0))
        device, status = acl.rt.get_device() if context else (0, 0)
        set_device(0 if status else device)
    return this_thread.streams[-1]


def synchronize() -> None:
    """Wait for the work of all streams that this thread has made, and raise what went wrong."""
    refuse_in_scope()
    for stream in {*this_thread.defaults.values(), *this_thread.streams}:
        check(stream._context.call(acl.rt.synchronize_device))


def refuse_in_scope() -> None:
    if this_thread.scope:
        raise ArgumentError(
            "a super kernel runs when its block ends, so it cannot be awaited in it"
        )
