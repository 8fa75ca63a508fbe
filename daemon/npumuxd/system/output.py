"""Keeps the standard descriptors from harming a process, whether they are closed or unread."""

import os
import select
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from threading import Condition, Thread

BACKLOG_BYTES = 1 << 20
"""How much output may wait for a slow reader. Further output is dropped, and counted."""

_FLUSH_SECONDS = 1
_CHUNK_BYTES = 64 << 10
_STDERR = 2


def fill_closed_descriptors() -> None:
    """Open /dev/null as each standard descriptor that is closed.

    Otherwise a socket would get that number, and printing would write into it. The stand-ins
    close on exec, so a program that replaces this process finds the descriptors as they were.
    """
    while (fd := os.open(os.devnull, os.O_RDWR)) <= _STDERR:
        pass
    os.close(fd)


@contextmanager
def relayed_output() -> Iterator[None]:
    """Replace `sys.stdout` and `sys.stderr` with a pipe that is always drained.

    Threads pass its content on to the real stderr, so a reader that stalls or goes away blocks
    neither this process nor the children that are given the pipe.
    """
    reading, writing = os.pipe()
    relay = _Relay(reading)
    try:
        with (
            open(writing, "w", buffering=1, errors="backslashreplace") as pipe,
            redirect_stdout(pipe),
            redirect_stderr(pipe),
        ):
            yield
    finally:
        relay.flush()


class _Relay:
    """Copies a pipe to stderr through a bounded backlog. One thread reads, and another writes."""

    def __init__(self, source: int) -> None:
        self._source = source
        self._backlog: deque[bytes] = deque()
        """An empty chunk marks the end."""
        self._backlog_bytes = self._dropped_bytes = 0
        self._changed = Condition()
        self._writer = Thread(target=self._write, name="output writer", daemon=True)
        self._writer.start()
        Thread(target=self._read, name="output reader", daemon=True).start()

    def flush(self) -> None:
        """Wait briefly for the last output to be written, once the pipe has been closed."""
        self._writer.join(_FLUSH_SECONDS)

    def _read(self) -> None:
        is_open = True
        while is_open:
            chunk = os.read(self._source, _CHUNK_BYTES)
            is_open = bool(chunk)
            with self._changed:
                if is_open and (self._dropped_bytes or self._backlog_bytes >= BACKLOG_BYTES):
                    self._dropped_bytes += len(chunk)
                else:
                    self._backlog.append(chunk)
                    self._backlog_bytes += len(chunk)
                    self._changed.notify()
        os.close(self._source)

    def _write(self) -> None:
        while chunk := self._next_chunk():
            with suppress(OSError):  # The reader is gone, or the disk is full.
                while chunk:
                    select.select([], [_STDERR], [])  # Another process may have set O_NONBLOCK.
                    chunk = chunk[os.write(_STDERR, chunk) :]

    def _next_chunk(self) -> bytes:
        with self._changed:
            if self._dropped_bytes and not self._backlog_bytes:
                dropped, self._dropped_bytes = self._dropped_bytes, 0
                return (
                    b"\nnpumuxd: %d bytes of this log were dropped, as nobody read it\n" % dropped
                )
            self._changed.wait_for(lambda: self._backlog)
            chunk = self._backlog.popleft()
            self._backlog_bytes -= len(chunk)
            return chunk
