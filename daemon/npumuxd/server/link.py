"""A Unix packet socket that carries descriptors and never blocks."""

import os
import socket
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from npumux_protocol.limits import MESSAGE_BYTES

from ..system import packets
from .poller import Poller

_FD_SPACE = socket.CMSG_SPACE(4)
_BUFFER = memoryview(bytearray(MESSAGE_BYTES))


class Link:
    """What the peer has no room for waits here, and nothing is read from it meanwhile."""

    def __init__(
        self,
        poller: Poller,
        connection: socket.socket,
        received: Callable[[memoryview, int | None], None],
        ended: Callable[[], None],
    ) -> None:
        """`received` gets a packet that is valid during the call, and a pidfd to own."""
        connection.setblocking(False)
        self._poller = poller
        self._socket = connection
        self._received = received
        self._ended = ended
        self._backlog: deque[tuple[bytes, list[int]]] = deque()
        poller.watch(connection.fileno(), self._wake)

    def send(self, packet: bytes, fds: Sequence[int] = ()) -> None:
        """The descriptors stay the caller's. A failure ends the link, at a later turn."""
        if not self._backlog and self._write(packet, fds):
            return
        if not self._backlog:
            self._poller.await_room(self._socket.fileno(), True)
        self._backlog.append((packet, []))
        try:
            self._backlog[-1][1].extend(map(os.dup, fds))
        except OSError:
            self.hang_up()

    def send_whole(self, message: bytes) -> None:
        for packet in packets.split(message):
            self.send(packet)

    def hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        while self._backlog:
            self._drop_first()
        self._poller.forget(self._socket.fileno())
        self._socket.close()

    def _wake(self) -> None:
        if self._backlog:
            while self._backlog and self._write(*self._backlog[0]):
                self._drop_first()
            self._poller.await_room(self._socket.fileno(), bool(self._backlog))
            return
        try:
            size, ancillary, _, _ = self._socket.recvmsg_into([_BUFFER], _FD_SPACE)
        except BlockingIOError:
            return
        except OSError:
            size, ancillary = 0, []
        fds = memoryview(ancillary[0][2]).cast("i").tolist() if ancillary else []
        pidfd = fds.pop(0) if size and fds and _is_pidfd(fds[0]) else None
        for fd in fds:
            os.close(fd)
        if size:
            self._received(_BUFFER[:size], pidfd)
        else:
            self._ended()

    def _write(self, packet: bytes, fds: Sequence[int]) -> bool:
        """Whether the packet is dealt with."""
        try:
            if fds:
                socket.send_fds(self._socket, [packet], fds)
            else:
                self._socket.send(packet)
        except BlockingIOError:
            return False
        except OSError:
            self.hang_up()
        return True

    def _drop_first(self) -> None:
        for fd in self._backlog.popleft()[1]:
            os.close(fd)


def _is_pidfd(fd: int) -> bool:
    """The daemon takes no other kind: it might never be ready, or hold any amount of memory."""
    try:
        return os.readlink(f"/proc/self/fd/{fd}").startswith(("anon_inode:[pidfd]", "pidfd:"))
    except OSError:
        return False
