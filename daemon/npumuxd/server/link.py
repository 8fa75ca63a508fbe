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
_TRUNCATED = int(socket.MSG_CTRUNC)
_BUFFER = memoryview(bytearray(MESSAGE_BYTES))


class Link:
    """One end of a connection.

    Packets that the peer has no room for wait in a backlog. Nothing is read from the peer until
    the backlog is empty, so a peer that does not read cannot make it grow.
    """

    def __init__(
        self,
        poller: Poller,
        connection: socket.socket,
        received: Callable[[memoryview, int | None], None],
        ended: Callable[[], None],
        drained: Callable[[], None] | None = None,
    ) -> None:
        """`received` gets each packet, valid only during the call, and any pidfd, which it owns.

        `drained` is called whenever a backlog has been written in full.
        """
        self.has_lost_descriptor = False
        """Whether the latest packet came with a descriptor that this process had no room for."""
        connection.setblocking(False)
        self._poller = poller
        self._socket = connection
        self._received = received
        self._ended = ended
        self._drained = drained
        self._backlog: deque[tuple[bytes, list[int]]] = deque()
        poller.watch(connection.fileno(), self._wake)

    @property
    def is_backed_up(self) -> bool:
        return bool(self._backlog)

    def send(self, packet: bytes, fds: Sequence[int] = ()) -> None:
        """Send or queue a packet. The caller keeps `fds`. A failure calls `ended`, but later."""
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
            if not self._backlog and self._drained is not None:
                self._drained()
            return
        try:
            size, ancillary, flags, _ = self._socket.recvmsg_into([_BUFFER], _FD_SPACE)
        except BlockingIOError:
            return
        except OSError:
            size, ancillary, flags = 0, [], 0
        fds = memoryview(ancillary[0][2]).cast("i").tolist() if ancillary else []
        self.has_lost_descriptor = bool(flags & _TRUNCATED) and not fds
        pidfd = fds.pop(0) if size and fds and _is_pidfd(fds[0]) else None
        for fd in fds:
            os.close(fd)
        if size:
            self._received(_BUFFER[:size], pidfd)
        else:
            self._ended()

    def _write(self, packet: bytes, fds: Sequence[int]) -> bool:
        """Try to send a packet. Returns False if the socket is full and it must be tried again."""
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
    """Only pidfds are accepted: another file might never be ready, or pin unlimited memory."""
    try:
        return os.readlink(f"/proc/self/fd/{fd}").startswith(("anon_inode:[pidfd]", "pidfd:"))
    except OSError:
        return False
