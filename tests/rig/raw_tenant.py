"""A tenant with no shim, which writes whatever bytes a test gives it."""

import os
import socket
import sys
from contextlib import ExitStack, suppress

import msgpack

from npumux_protocol import locations
from npumux_protocol.c_api.functions import CALLS
from npumux_protocol.fingerprint import fingerprint
from npumux_protocol.limits import MESSAGE_BYTES
from npumux_protocol.messages import (
    MESSAGES,
    Attach,
    Attached,
    Call,
    Granted,
    Hello,
    Reply,
    Variable,
)
from npumux_protocol.wire import CODEC, frame

from .processes import PATIENCE_SECONDS


def accept(fd):
    """The daemon's connection to one of the listeners that it hands out."""
    with socket.socket(fileno=fd) as listener:
        listener.settimeout(PATIENCE_SECONDS)
        connection = listener.accept()[0]
    connection.settimeout(PATIENCE_SECONDS)
    return connection


def read_frame(connection):
    """Empty once the peer hangs up."""
    length = int.from_bytes(_read(connection, 4), sys.byteorder)
    return _read(connection, length)


def _read(connection, size):
    data = b""
    with suppress(ConnectionError):
        while len(data) < size and (more := connection.recv(size - len(data))):
            data += more
    return data if len(data) == size else b""


class RawControl(socket.socket):
    def __init__(self, directory):
        super().__init__(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.settimeout(PATIENCE_SECONDS)
        folder = os.open(directory, os.O_PATH)
        try:
            self.connect(locations.socket_path(folder, locations.CONTROL_SOCKET))
        finally:
            os.close(folder)

    def greet(self):
        assert self.ask(Hello(fingerprint())) == (Granted(), [])

    def ask(self, question, *fds):
        socket.send_fds(self, [CODEC.encode(question)], fds)
        return self.answer()

    def answer(self):
        """The next message and its descriptors. The message is None once the daemon hangs up."""
        try:
            packet, fds, _, _ = socket.recv_fds(self, MESSAGE_BYTES, 4)
        except ConnectionResetError:
            return self.answer()  # The error comes once, and before any last words.
        return CODEC.decode(packet) if packet else None, fds


class RawTenant(ExitStack):
    def __init__(self, directory, **settings):
        super().__init__()
        self.control = self.enter_context(RawControl(directory))
        self.control.greet()
        pidfd = os.pidfd_open(os.getpid())
        self.callback(os.close, pidfd)
        variables = [Variable(f"NPUMUX_{key.upper()}", each) for key, each in settings.items()]
        answer, listeners = self.control.ask(Attach(b"raw", variables), pidfd)
        assert type(answer) is Attached, answer
        self.commands, self.notices = (self.enter_context(accept(fd)) for fd in listeners[:2])
        self.lane_listener = self.enter_context(socket.socket(fileno=listeners[2]))
        self.heard = []

    def write(self, data):
        """The daemon may hang up at any byte."""
        with suppress(ConnectionError):
            self.commands.sendall(data)

    def send(self, *requests):
        self.write(b"".join(frame(CODEC.encode(request)) for request in requests))

    def call(self, function, *arguments, context=0, ticket=0):
        """The reply, or None if the daemon hangs up first."""
        self.send(Call(ticket, CALLS.index(function), context, arguments))
        return self.reply(ticket)

    def reply(self, ticket):
        while packed := read_frame(self.notices):
            notices = [MESSAGES[kind](*fields) for kind, fields in msgpack.unpackb(packed)]
            self.heard += notices
            for notice in notices:
                if type(notice) is Reply and notice.ticket == ticket:
                    return notice
        return None

    def last_words(self):
        """Waits for the daemon to hang up."""
        (refusal, _), (end, _) = self.control.answer(), self.control.answer()
        assert end is None
        return refusal.message
