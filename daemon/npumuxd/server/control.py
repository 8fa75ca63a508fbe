"""The control socket. It carries what ZeroMQ cannot: credentials, descriptors and secrets."""

from __future__ import annotations

import logging
import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from npumux_protocol.codes import AclError, Code
from npumux_protocol.fingerprint import fingerprint
from npumux_protocol.locations import CONTROL_SOCKET
from npumux_protocol.messages import Granted, Hello, Message, Refused
from npumux_protocol.wire import CODEC, MalformedError

from ..runtime.rules import Identity
from .directory import Directory
from .link import Link
from .poller import Poller

log = logging.getLogger(__name__)

_CREDENTIALS = struct.Struct("iII")

Answerer = Callable[["Client", Message, int | None], None]
"""Gets a question and the descriptor that came with it, on loan. It may raise `AclError`."""


class Client:
    """One connection. Its first packet must show that it speaks this protocol."""

    def __init__(self, listener: Listener, connection: socket.socket) -> None:
        credentials = connection.getsockopt(
            socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size
        )
        self.pid, self._uid, _ = _CREDENTIALS.unpack(credentials)
        self.identity = Identity(self._uid)
        self.log = logging.LoggerAdapter(log, {"uid": self._uid})
        self.on_close: Callable[[], None] | None = None
        self._listener = listener
        self._has_said_hello = False
        self._link = Link(listener.poller, connection, self._received, self.close)

    def answer(self, message: Message, *fds: int) -> None:
        self._link.send(CODEC.encode(message), fds)

    def close(self) -> None:
        self._link.close()
        self._listener.clients.remove(self)
        if self.on_close is not None:
            self.on_close()

    def _received(self, packet: memoryview, fd: int | None) -> None:
        try:
            question = CODEC.decode(packet)
            if self._has_said_hello:
                self._listener.answerer(self, question, fd)
            else:
                self._greet(question)
        except AclError as error:
            self.answer(Refused(error.code, error.message))
        except OSError as error:
            self.answer(Refused(Code.RT_MEMORY_ALLOCATION, f"the daemon's host refused: {error}"))
        except MalformedError as error:
            self.answer(Refused(Code.RT_INTERNAL_ERROR, f"malformed question: {error}"))
            self.close()
        finally:
            if fd is not None:
                os.close(fd)

    def _greet(self, hello: Message) -> None:
        if not isinstance(hello, Hello):
            raise MalformedError("it did not begin with Hello")
        directory = self._listener.directory.path
        if hello.protocol != fingerprint():
            raise AclError(
                Code.RT_DEV_SETUP_ERROR,
                f"the daemon in {directory} speaks protocol {fingerprint()}, and this program "
                f"speaks {hello.protocol[:32]} (restart npumuxd from the same installation)",
            )
        if self._uid not in (0, os.geteuid()):
            raise AclError(
                Code.RT_NO_PERMISSION,
                f"the daemon in {directory} serves only user {os.geteuid()} (start your own)",
            )
        self._has_said_hello = True
        self.answer(Granted())


class Listener:
    def __init__(self, poller: Poller, directory: Directory, answerer: Answerer) -> None:
        self.poller = poller
        self.directory = directory
        self.answerer = answerer
        self.clients: set[Client] = set()
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._socket.bind(directory.socket_path(CONTROL_SOCKET))
        self._socket.listen(socket.SOMAXCONN)
        self._spare = os.open(os.devnull, os.O_RDONLY)
        poller.watch(self._socket.fileno(), self._accept)

    def close(self, last_words: Refused) -> None:
        self._socket.close()
        for client in self.clients:
            client.answer(last_words)

    def _accept(self) -> None:
        try:
            self.clients.add(Client(self, self._socket.accept()[0]))
        except BlockingIOError:
            pass
        except OSError as error:
            # Out of descriptors. Left in the queue, the connection would wake the loop for ever.
            log.error("turned a client away: %s", error)
            os.close(self._spare)
            with suppress(OSError):
                self._socket.accept()[0].close()
            self._spare = os.open(os.devnull, os.O_RDONLY)
