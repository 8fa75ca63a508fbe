"""A tenant that speaks the wire protocol itself, so that it need not wait for each answer.

It reaches a limit in seconds, and is harder on the daemon than any one thread under the shim.
"""

import os
import socket
import sys
from collections.abc import Iterable
from itertools import count, islice
from typing import Any

import msgpack

from npumux_protocol import locations
from npumux_protocol import messages as m
from npumux_protocol.c_api.functions import CALLS
from npumux_protocol.fingerprint import fingerprint
from npumux_protocol.limits import MESSAGE_BYTES
from npumux_protocol.wire import CODEC, frame
from npumuxd.system import linux

_WINDOW = 1024
"""How many calls are sent before their answers are read."""


class WireTenant:
    def __init__(self) -> None:
        self._control = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._control.connect(os.path.join(os.environ["NPUMUX_DIR"], locations.CONTROL_SOCKET))
        self.question(m.Hello(fingerprint()))
        listeners = self.question(m.Attach(b"limits", ()), linux.pidfd_open(os.getpid()))
        self._commands, notices = (socket.socket(fileno=fd).accept()[0] for fd in listeners)
        self._notices = notices.makefile("rb")
        self._tickets = count()
        self._answers: dict[int, Any] = {}
        self.context = self.default_stream = 0
        self.call("aclrtSetDevice", 0)

    def question(self, message: m.Message, *fds: int) -> list[int]:
        """Asks on the control socket, and returns the descriptors that come with the answer."""
        socket.send_fds(self._control, [CODEC.encode(message)], fds)
        packet, received, _, _ = socket.recv_fds(self._control, MESSAGE_BYTES, 2)
        if isinstance(answer := CODEC.decode(packet), m.Refused):
            raise RuntimeError(answer.message)
        return received

    def ticket(self) -> int:
        return next(self._tickets)

    def request(self, name: str, *arguments: object) -> m.Call:
        return m.Call(self.ticket(), CALLS.index(name), self.context, arguments)

    def send(self, requests: Iterable[m.Message]) -> None:
        self._commands.sendall(b"".join(frame(CODEC.encode(each)) for each in requests))

    def ask(self, requests: Iterable[m.Call | m.Compile | m.Follow]) -> list[Any]:
        """The first result of each request. All of them must succeed."""
        results, remaining = [], iter(requests)
        while window := [*islice(remaining, _WINDOW)]:
            self.send(window)
            results += [self.answer(each.ticket) for each in window]
        return results

    def call(self, name: str, *arguments: object) -> Any:
        return self.ask([self.request(name, *arguments)])[0]

    def repeat(self, times: int, name: str, *arguments: object) -> list[Any]:
        return self.ask(self.request(name, *arguments) for _ in range(times))

    def synchronize(self, target: int) -> None:
        self.ask([m.Follow(self.ticket(), target)])

    def answer(self, ticket: int) -> Any:
        while ticket not in self._answers:
            size = int.from_bytes(self._notices.read(4), sys.byteorder)
            if not size:
                raise RuntimeError(CODEC.decode(self._control.recv(MESSAGE_BYTES)))
            for kind, fields in msgpack.unpackb(self._notices.read(size)):
                if m.MESSAGES[kind] in (m.Reply, m.EventRecord):
                    self._answers[fields[0]] = fields
                elif m.MESSAGES[kind] is m.ContextOpened:
                    self.context, _, _, self.default_stream = fields
        _, code, message, *rest = self._answers.pop(ticket)
        if code:
            raise RuntimeError(message)
        return rest[1][0] if rest[1:] and rest[1] else None
