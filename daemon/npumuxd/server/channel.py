"""The ZeroMQ sockets: commands come in on one, and notices go out on the other."""

from collections.abc import Iterator

import zmq

from npumux_protocol.limits import MESSAGE_BYTES, SECRET_BYTES
from npumux_protocol.locations import COMMAND_SOCKET, NOTICE_SOCKET

from .directory import Directory
from .poller import Poller

FRAMES_PER_TURN = 64
"""ZeroMQ takes them from the tenants in rotation, so a flood delays nobody for long."""

FRAMES_AFTER_SLEEP = 2
"""A launch and its sync. Finding out that nothing follows is slow, and waits for the next turn."""

UNREAD_FRAMES_PER_TENANT = 1 << 16

_DONTWAIT = int(zmq.DONTWAIT)
_DONTWAIT_MORE = int(zmq.DONTWAIT | zmq.SNDMORE)


class Channel:
    """A ZeroMQ socket's descriptor signals only a change, and any call may use the signal up.

    With commands on a socket of their own, nothing but receiving touches it, and the daemon can
    sleep in plain epoll.
    """

    def __init__(self, poller: Poller, directory: Directory) -> None:
        self.has_commands = True
        self.has_greetings = True
        self._limit = FRAMES_AFTER_SLEEP
        self._context = zmq.Context()
        self._commands = self._context.socket(zmq.PULL)
        self._commands.maxmsgsize = MESSAGE_BYTES
        self._commands.bind(f"ipc://{directory.socket_path(COMMAND_SOCKET)}")
        self._notices = self._context.socket(zmq.ROUTER)
        self._notices.maxmsgsize = SECRET_BYTES * 16
        self._notices.sndhwm = UNREAD_FRAMES_PER_TENANT
        self._notices.router_mandatory = True
        self._notices.bind(f"ipc://{directory.socket_path(NOTICE_SOCKET)}")
        poller.watch(self._commands.fileno(), self._commands_signalled)
        poller.watch(self._notices.fileno(), self._notices_signalled)

    def receive(self) -> list[bytes]:
        """Each frame is a tenant's secret and then a request."""
        frames: list[bytes] = []
        receive = self._commands.recv
        limit, self._limit = self._limit, FRAMES_PER_TURN
        try:
            for _ in range(limit):
                frames.append(receive(_DONTWAIT))
        except zmq.Again:
            self.has_commands = False
            self._limit = FRAMES_AFTER_SLEEP
        return frames

    def greetings(self) -> Iterator[bytes]:
        """The secrets of notice sockets that have connected. Call it after a turn's last send."""
        self.has_greetings = False
        while self._notices.poll(0):
            yield self._notices.recv_multipart()[0]

    def send(self, secret: bytes, frame: bytes) -> bool:
        """False if the tenant is gone, or has stopped reading. Nothing is dropped in silence."""
        try:
            self._notices.send(secret, _DONTWAIT_MORE)
            self._notices.send(frame, _DONTWAIT)
        except zmq.ZMQError:
            return False
        return True

    def close(self) -> None:
        self._context.destroy(linger=0)

    def _commands_signalled(self) -> None:
        self.has_commands = True

    def _notices_signalled(self) -> None:
        self.has_greetings = True
