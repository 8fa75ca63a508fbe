"""Connections to the control socket: who may have one, and how their questions are answered.

The control socket carries what ZeroMQ cannot, which is credentials and descriptors.
"""

from __future__ import annotations

import errno
import logging
import os
import socket
from collections import Counter
from collections.abc import Callable

from npumux_protocol.codes import AclError, Code
from npumux_protocol.fingerprint import fingerprint
from npumux_protocol.messages import Granted, Hello, Message, Refused
from npumux_protocol.wire import CODEC, MalformedError

from ..runtime.access.rules import Identity, Rules
from .control_socket import ControlSocket, host_refusal, turn_away
from .credentials import peer_of
from .directory import Directory
from .link import Link
from .poller import Poller

log = logging.getLogger(__name__)

HELLO_SECONDS = 10
UNSERVED_CONNECTIONS = 64
"""The most connections of all users without a rule together. Each lasts until it is refused."""

Answerer = Callable[["Client", Message, int | None], None]
"""Answers a question, or raises `AclError`. The descriptor is valid only during the call."""


class Client:
    """One connection. Its first packet must be a `Hello` with this daemon's protocol version."""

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
        self._uncount = listener.count_connection(identity)
        self._stop_waiting = listener.poller.call_later(HELLO_SECONDS * 10**9, self._time_out)

    def answer(self, message: Message, *fds: int) -> None:
        if self in self._listener.clients:
            self._link.send(CODEC.encode(message), fds)

    def hold(self, pidfd: int, on_exit: Callable[[], None] = lambda: None) -> None:
        """Count the process as a connection until it exits, which keeps an idle daemon running."""

        def release() -> None:
            listener.poller.forget(watched)
            os.close(watched)
            uncount()
            on_exit()

        listener = self._listener
        listener.check_room(self.identity)
        watched = listener.poller.watch_process(pidfd, release)
        uncount = listener.count_connection(self.identity)

    def dismiss(self, error: AclError) -> None:
        self.log.warning("dropped pid %d: %r", self.pid, error.message)
        self.answer(Refused(error.code, error.message))
        self.close()

    def close(self) -> None:
        if self in self._listener.clients:
            self._listener.clients.remove(self)
            self._link.close()
            self._stop_waiting()
            self._uncount()
            if self.on_close is not None:
                self.on_close()

    def _received(self, packet: memoryview, fd: int | None) -> None:
        try:
            if self._link.has_lost_descriptor:
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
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
            self.answer(host_refusal(error))
        except MalformedError as error:
            self.dismiss(AclError(Code.RT_INTERNAL_ERROR, f"malformed question: {error}"))
        except Exception as error:
            self.log.exception("a bug in npumuxd was hit while it answered pid %d", self.pid)
            message = f"the daemon failed while it answered: {error!r:.300} (its log has more)"
            self.dismiss(AclError(Code.RT_INTERNAL_ERROR, message))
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
    """Admits clients as the rules allow, and limits each user's connections."""

    def __init__(self, poller: Poller, directory: Directory, answerer: Answerer) -> None:
        self.poller = poller
        self.directory = directory
        self.answerer = answerer
        self.clients: set[Client] = set()
        self._rules = Rules(os.geteuid())
        self._connections_per_user = 0
        self._connections: Counter[int | None] = Counter()
        """Connections and held processes, by user id. Users without a rule share `None`."""
        self._socket = ControlSocket(poller, directory, self._accepted)

    @property
    def is_needed(self) -> bool:
        return any(self._connections.values())

    def follow(self, rules: Rules, connections: int) -> None:
        """Apply new rules, and drop clients who are no longer served, or administrators."""
        former, self._rules, self._connections_per_user = self._rules, rules, connections
        if rules.admit_others:
            self._socket.open_to_others()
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
        most = UNSERVED_CONNECTIONS if user is None else self._connections_per_user
        if self._connections[user] >= most and not self._rules.is_admin(identity):
            self.check_served(identity)
            raise AclError(
                Code.RT_OVER_LIMIT,
                f"user {user} has {most} connections, the most that limits.connections allows",
            )

    def count_connection(self, identity: Identity) -> Callable[[], None]:
        """Count a connection against the user's limit. Returns the function that undoes that."""
        user = self._user(identity)
        self._connections[user] += 1
        return lambda: self._connections.subtract([user])

    def close(self, farewell: Refused) -> None:
        self._socket.close()
        for client in self.clients:
            client.answer(farewell)

    def _user(self, identity: Identity) -> int | None:
        return None if self._rules.find(identity) is None else identity.uid

    def _accepted(self, connection: socket.socket) -> None:
        try:
            pid, identity = peer_of(connection)
            self.check_room(identity)
            self.clients.add(Client(self, connection, pid, identity))
        except AclError as error:
            turn_away(connection, Refused(error.code, error.message))
        except OSError as error:
            turn_away(connection, host_refusal(error))
