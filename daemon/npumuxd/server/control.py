"""The control socket. It carries what ZeroMQ cannot: credentials and descriptors."""

from __future__ import annotations

import logging
import os
import socket
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from npumux_protocol.codes import AclError, Code
from npumux_protocol.fingerprint import fingerprint
from npumux_protocol.locations import CONTROL_SOCKET
from npumux_protocol.messages import Granted, Hello, Message, Refused
from npumux_protocol.wire import CODEC, MalformedError

from ..runtime.access.rules import Identity, Rules
from .credentials import peer_of
from .directory import Directory
from .link import Link
from .poller import Poller

log = logging.getLogger(__name__)

HELLO_SECONDS = 10
STRANGERS = 64
"""Connections of all the users who are not served, which last until they are told so."""

Answerer = Callable[["Client", Message, int | None], None]
"""Gets a question and the descriptor that came with it, on loan. It may raise `AclError`."""


class Client:
    """One connection. Its first packet must show that it speaks this protocol."""

    def __init__(
        self, listener: Listener, connection: socket.socket, pid: int, identity: Identity
    ) -> None:
        self.pid = pid
        self.identity = identity
        self.log = logging.LoggerAdapter(log, {"uid": identity.uid})
        self.on_close: Callable[[], None] | None = None
        self._listener = listener
        self._has_said_hello = False
        self._link = Link(listener.poller, connection, self._received, self.close)
        self._give_back = listener.take_place(identity)
        self._stop_waiting = listener.poller.call_later(HELLO_SECONDS * 10**9, self._time_out)

    def answer(self, message: Message, *fds: int) -> None:
        self._link.send(CODEC.encode(message), fds)

    def hold(self, pidfd: int) -> None:
        """Count as a connection for as long as the process lives."""

        def release() -> None:
            listener.poller.forget(watched)
            os.close(watched)
            give_back()

        listener = self._listener
        listener.check_room(self.identity)
        watched = listener.poller.watch_process(pidfd, release)
        give_back = listener.take_place(self.identity)

    def dismiss(self, error: AclError) -> None:
        self.log.warning("dropped pid %d: %r", self.pid, error.message)
        self.answer(Refused(error.code, error.message))
        self.close()

    def close(self) -> None:
        if self in self._listener.clients:
            self._listener.clients.remove(self)
            self._link.close()
            self._stop_waiting()
            self._give_back()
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
            if self._has_said_hello:
                self.answer(Refused(error.code, error.message))
            else:
                self.dismiss(error)
        except OSError as error:
            self.answer(Refused(Code.RT_MEMORY_ALLOCATION, f"the daemon's host refused: {error}"))
        except MalformedError as error:
            self.dismiss(AclError(Code.RT_INTERNAL_ERROR, f"malformed question: {error}"))
        finally:
            if fd is not None:
                os.close(fd)

    def _greet(self, hello: Message) -> None:
        if not isinstance(hello, Hello):
            raise MalformedError("it did not begin with Hello")
        if hello.protocol != fingerprint():
            raise AclError(
                Code.RT_DEV_SETUP_ERROR,
                f"the daemon in {self._listener.directory.path} speaks protocol {fingerprint()}, "
                f"and this program speaks {hello.protocol[:32]} "
                "(restart npumuxd from the same installation)",
            )
        self._listener.check_served(self.identity)
        self._has_said_hello = True
        self._stop_waiting()
        self.answer(Granted())

    def _time_out(self) -> None:
        self.dismiss(AclError(Code.RT_INTERNAL_ERROR, f"no Hello came in {HELLO_SECONDS} seconds"))


class Listener:
    def __init__(self, poller: Poller, directory: Directory, answerer: Answerer) -> None:
        self.poller = poller
        self.directory = directory
        self.answerer = answerer
        self.clients: set[Client] = set()
        self._rules = Rules(os.geteuid())
        self._places_per_user = 0
        self._places: Counter[int | None] = Counter()
        """Connections and holds, by user. Strangers count as one."""
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._socket.bind(directory.socket_path(CONTROL_SOCKET))
        self._socket.listen(socket.SOMAXCONN)
        self._spare = os.open(os.devnull, os.O_RDONLY)
        poller.watch(self._socket.fileno(), self._accept)

    @property
    def is_needed(self) -> bool:
        return any(self._places.values())

    def follow(self, rules: Rules, connections: int) -> None:
        """Whoever is no longer served is told so, and so is a tracer who has lost the right."""
        former, self._rules, self._places_per_user = self._rules, rules, connections
        if rules.admit_others:
            self.directory.open_to_others()
        for client in list(self.clients):
            try:
                self.check_served(client.identity)
                if former.is_admin(client.identity) and not rules.is_admin(client.identity):
                    message = f"user {client.identity.uid} is no longer an administrator"
                    raise AclError(Code.RT_NO_PERMISSION, message)
            except AclError as error:
                client.dismiss(error)

    def check_served(self, identity: Identity) -> None:
        if self._rules.find(identity) is None:
            raise AclError(
                Code.RT_NO_PERMISSION,
                f"the daemon in {self.directory.path} has no rule for user {identity.uid} or their "
                "groups (ask its administrator for one, or use npumux run --private)",
            )

    def check_room(self, identity: Identity) -> None:
        user = self._user(identity)
        most = STRANGERS if user is None else self._places_per_user
        if self._places[user] >= most and not self._rules.is_admin(identity):
            self.check_served(identity)
            raise AclError(
                Code.RT_OVER_LIMIT,
                f"user {user} has {most} connections, the most that limits.connections allows",
            )

    def take_place(self, identity: Identity) -> Callable[[], None]:
        """Returns the way to give it back."""
        user = self._user(identity)
        self._places[user] += 1
        return lambda: self._places.subtract([user])

    def close(self, last_words: Refused) -> None:
        self._socket.close()
        for client in self.clients:
            client.answer(last_words)

    def _user(self, identity: Identity) -> int | None:
        return None if self._rules.find(identity) is None else identity.uid

    def _accept(self) -> None:
        try:
            connection = self._socket.accept()[0]
        except BlockingIOError:
            return
        except OSError as error:
            # Out of descriptors. Left in the queue, the connection would wake the loop for ever.
            log.error("turned a client away: %s", error, extra={"uid": os.geteuid()})
            os.close(self._spare)
            with suppress(OSError):
                message = f"the daemon's host refused: {error}"
                _turn_away(self._socket.accept()[0], Refused(Code.RT_MEMORY_ALLOCATION, message))
            self._spare = os.open(os.devnull, os.O_RDONLY)
            return
        try:
            pid, identity = peer_of(connection)
            self.check_room(identity)
            self.clients.add(Client(self, connection, pid, identity))
        except AclError as error:
            _turn_away(connection, Refused(error.code, error.message))
        except OSError:
            connection.close()


def _turn_away(connection: socket.socket, refusal: Refused) -> None:
    """Closed with a packet unread, the connection would be reset and the refusal lost."""
    with connection, suppress(OSError):
        connection.setblocking(False)
        connection.shutdown(socket.SHUT_RD)
        connection.send(CODEC.encode(refusal))
        connection.recv(1)
