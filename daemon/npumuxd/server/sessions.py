"""Who is attached: ties each tenant's secret, control connection, process and segments together."""

import os
import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import SECRET_BYTES
from npumux_protocol.messages import Attached, Granted, Message, Notice, OpenSegment, Refused
from npumux_protocol.settings import Settings
from npumux_protocol.wire import CODEC, MalformedError

from ..effects import TenantId
from ..runtime.runtime import Input, Received, TenantAttached, TenantLeft
from .channel import Channel
from .control import Client
from .directory import Directory
from .poller import Poller
from .segments import Segments, Shredder


@dataclass(eq=False)
class Session:
    tenant: TenantId
    secret: bytes
    client: Client
    pidfd: int


class Sessions:
    def __init__(
        self, poller: Poller, directory: Directory, report: Callable[[Input], None]
    ) -> None:
        self.by_tenant: dict[TenantId, Session] = {}
        self.ungreeted: set[bytes] = set()
        """The secrets of tenants whose notice sockets have yet to connect."""
        self.segments: dict[TenantId, Segments] = {}
        """These outlast a session until the core has dropped each segment."""
        self._poller = poller
        self._report = report
        self._by_secret: dict[bytes, Session] = {}
        self._by_client: dict[Client, Session] = {}
        self._ids = count(1)
        self._shredder = Shredder()
        self._channel = Channel(poller, directory)

    @property
    def has_input(self) -> bool:
        return self._channel.has_commands

    def receive(self) -> None:
        """Report a bounded number of requests."""
        self._deliver(self._channel.receive())

    def tell(self, tenant: TenantId, notices: list[Notice]) -> None:
        session = self.by_tenant.get(tenant)
        if session and not self._channel.send(session.secret, CODEC.encode_all(notices)):
            self.evict(tenant, "it no longer takes the daemon's notices")

    def settle(self) -> None:
        """Call it after a turn's last `tell`."""
        if self._channel.has_greetings or self.ungreeted:
            for secret in self._channel.greetings():
                self._greet(secret)

    def close(self) -> None:
        self._channel.close()

    def attach(self, client: Client, settings: Settings, pidfd: int) -> None:
        # A forked child can keep the connection open, so the process itself is watched too.
        pidfd = self._poller.watch_process(pidfd, client.close)
        session = Session(
            next(self._ids), secrets.token_urlsafe()[:SECRET_BYTES].encode(), client, pidfd
        )
        self.by_tenant[session.tenant] = session
        self._by_secret[session.secret] = self._by_client[client] = session
        self.segments[session.tenant] = Segments(self._shredder)
        self.ungreeted.add(session.secret)
        client.on_close = partial(self._end, session)
        client.answer(Attached(session.secret))
        self._report(TenantAttached(session.tenant, client.pid, settings, client.identity))
        client.log.info("tenant %d attached: %r, pid %d", session.tenant, settings.name, client.pid)

    def _greet(self, secret: bytes) -> None:
        """Until it hears this, the shim asks for nothing, so no notice lacks a way back."""
        if secret in self.ungreeted:
            self.ungreeted.remove(secret)
            self._by_secret[secret].client.answer(Granted())

    def open_segment(self, client: Client, request: OpenSegment) -> None:
        session = self._by_client.get(client)
        if session is None:
            raise AclError(Code.RT_PARAM_INVALID, f"{request.address:#x} is not this tenant's")
        client.answer(Granted(), self.segments[session.tenant].open(request.address))

    def _deliver(self, frames: list[bytes]) -> None:
        """A frame without a live secret is from a tenant that has left, or from nobody."""
        requests: defaultdict[bytes, list[Message]] = defaultdict(list)
        decode = CODEC.decode
        for frame in frames:
            try:
                requests[frame[:SECRET_BYTES]].append(decode(frame[SECRET_BYTES:]))
            except MalformedError as error:
                if session := self._by_secret.get(frame[:SECRET_BYTES]):
                    self.evict(session.tenant, f"it sent a malformed command: {error}")
        for secret, messages in requests.items():
            if session := self._by_secret.get(secret):
                self._report(Received(session.tenant, messages))

    def evict(self, tenant: TenantId, reason: str) -> None:
        if session := self.by_tenant.get(tenant):
            session.client.log.warning("tenant %d evicted: %r", tenant, reason)
            message = f"the daemon evicted this process: {reason}"
            session.client.answer(Refused(Code.RT_INTERNAL_ERROR, message))
            session.client.close()

    def _end(self, session: Session) -> None:
        self._poller.forget(session.pidfd)
        os.close(session.pidfd)
        del self.by_tenant[session.tenant]
        del self._by_secret[session.secret], self._by_client[session.client]
        self.ungreeted.discard(session.secret)
        self._report(TenantLeft(session.tenant))
        session.client.log.info("tenant %d left", session.tenant)
