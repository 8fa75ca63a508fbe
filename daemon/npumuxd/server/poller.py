"""Sleeps until a descriptor is ready or a deadline passes, and wakes for nothing else."""

import os
import select
from collections.abc import Callable
from functools import partial
from time import monotonic_ns

from ..scheduler.alarms import Alarms
from ..system import linux

Handler = Callable[[], None]


class Poller:
    def __init__(self) -> None:
        self.on_wake: Handler | None = None
        """If set, it is called before the handlers of whatever is ready."""
        self._epoll = select.epoll()
        self._handlers: dict[int, Handler] = {}
        # epoll's own timeout is in whole milliseconds.
        self._timer = linux.create_timer()
        self._deadline_ns: int | None = None
        self._alarms = Alarms()
        self.watch(self._timer, self._timer_fired)

    def watch(self, fd: int, handler: Handler) -> None:
        self._epoll.register(fd, select.EPOLLIN)
        self._handlers[fd] = handler

    def watch_process(self, pidfd: int, exited: Handler) -> int:
        """Watch a copy of the pidfd, which the caller must forget and close."""
        copy = os.dup(pidfd)
        try:
            self.watch(copy, exited)
        except OSError:
            os.close(copy)
            raise
        return copy

    def await_room(self, fd: int, is_full: bool) -> None:
        """While a socket is full, wake when it can be written to, not when it can be read."""
        self._epoll.modify(fd, select.EPOLLOUT if is_full else select.EPOLLIN)

    def mute(self, fd: int, is_muted: bool) -> None:
        self._epoll.modify(fd, 0 if is_muted else select.EPOLLIN)

    def forget(self, fd: int) -> None:
        self._epoll.unregister(fd)
        del self._handlers[fd]

    def call_later(self, delay_ns: int, handler: Handler) -> Callable[[], None]:
        """Returns the way to cancel it, which is harmless once it has been called."""
        return partial(self._alarms.cancel, self._alarms.set(monotonic_ns() + delay_ns, handler))

    def poll(self, deadline_ns: int | None, may_sleep: bool) -> None:
        if due := self._alarms.due:
            deadline_ns = due[0].at if deadline_ns is None else min(deadline_ns, due[0].at)
        if deadline_ns != self._deadline_ns:
            self._deadline_ns = deadline_ns
            linux.set_timer(self._timer, deadline_ns or 0)
        handlers = self._handlers
        ready = [(fd, handlers[fd]) for fd, _ in self._epoll.poll(-1 if may_sleep else 0, 64)]
        if ready and self.on_wake is not None:
            self.on_wake()
        for fd, handler in ready:
            # An earlier handler may have closed this descriptor, and another reused its number.
            if handlers.get(fd) is handler:
                handler()

    def _timer_fired(self) -> None:
        os.read(self._timer, 8)
        self._deadline_ns = None
        self._alarms.ring(monotonic_ns())
