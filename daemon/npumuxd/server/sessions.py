"""Who is attached: each tenant's channel, control connection, process and segments."""

import logging
import os
from collections.abc import Callable, Container
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import count

from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import Attached, Granted, Notice, OpenSegment, Refused
from npumux_protocol.settings import Settings
from npumux_protocol.wire import CODEC, MalformedError

from ..effects import TenantId, evicted_for_bug
from ..runtime.inputs import Input, Received, TenantAttached, TenantLeft
from .channel import Channel, Channels
from .control import Client
from .directory import Directory
from .poller import Poller
from .segments import Segments, Shredder

log = logging.getLogger(__name__)

FRAMES_PER_TURN = 64
"""Shared among the tenants that have sent something, so a flood delays nobody for long."""

LEAST_FRAMES_PER_TENANT = 4


@dataclass(eq=False)
class Session:
    tenant: TenantId
    channel: Channel
    client: Client
    pidfd: int


class Sessions:
    def __init__(
        self, poller: Poller, directory: Directory, report: Callable[[Input], None]
    ) -> None:
        self.by_tenant: dict[TenantId, Session] = {}
        self.segments: dict[TenantId, Segments] = {}
        """These outlast a session until the core has dropped each segment."""
        self._poller = poller
        self._report = report
        self._senders: dict[TenantId, Session] = {}
        """Those whose channels may hold commands."""
        self._by_client: dict[Client, Session] = {}
        self._ids = count(1)
        self._shredder = Shredder()
        self._channels = Channels(directory)

    @property
    def has_input(self) -> bool:
        return bool(self._senders)

    def receive(self, skipped: Container[TenantId]) -> None:
        """Reports a bounded number of requests. Those of the skipped tenants stay unread."""
        senders, decode = self._senders, CODEC.decode
        share = max(FRAMES_PER_TURN // (len(senders) or 1), LEAST_FRAMES_PER_TENANT)
        for tenant, session in [*senders.items()]:
            if tenant in skipped:
                continue
            try:
                requests = [*map(decode, session.channel.receive(share))]
            except MalformedError as error:
                self.evict(tenant, f"it sent a malformed command: {error}")
                continue
            except Exception as error:
                self.evict(*evicted_for_bug(tenant, error))
                continue
            if requests:
                self._report(Received(tenant, requests))
            if session.channel.is_drained:
                del senders[tenant]

    def tell(self, tenant: TenantId, notices: list[Notice]) -> None:
        session = self.by_tenant.get(tenant)
        try:
            if session and not session.channel.send(CODEC.encode_all(notices)):
                self.evict(tenant, "it no longer takes the daemon's notices")
        except Exception as error:
            self.evict(*evicted_for_bug(tenant, error))

    def close(self) -> None:
        self._channels.close()

    def attach(self, client: Client, settings: Settings, pidfd: int) -> None:
        tenant = next(self._ids)
        with self._channels.open(tenant) as (channel, listeners), ExitStack() as undo:
            self._poller.watch(channel.fd, partial(self._signalled, tenant))
            undo.callback(self._poller.forget, channel.fd)
            # A forked child can keep the connection open, so the process itself is watched too.
            pidfd = self._poller.watch_process(pidfd, client.close)
            undo.pop_all()
            client.answer(Attached(), *listeners)
        session = Session(tenant, channel, client, pidfd)
        self.by_tenant[tenant] = self._by_client[client] = self._senders[tenant] = session
        self.segments[tenant] = Segments(self._shredder, tenant)
        client.on_close = partial(self._end, session)
        self._report(TenantAttached(tenant, client.pid, settings, client.identity))
        job = f", in job {settings.job!r}" * bool(settings.job)
        client.log.info("tenant %d attached: %r, pid %d%s", tenant, settings.name, client.pid, job)

    def open_segment(self, client: Client, request: OpenSegment) -> None:
        session = self._by_client.get(client)
        if session is None:
            raise AclError(Code.RT_PARAM_INVALID, f"{request.address:#x} is not this tenant's")
        client.answer(Granted(), self.segments[session.tenant].open(request.address))

    def evict(self, tenant: TenantId, reason: str, bug: Exception | None = None) -> None:
        if bug is not None:
            log.error("a bug in npumux struck tenant %d", tenant, exc_info=bug)
        if session := self.by_tenant.get(tenant):
            session.client.log.warning("tenant %d evicted: %r", tenant, reason)
            message = f"the daemon evicted this process: {reason}"
            session.client.answer(Refused(Code.RT_INTERNAL_ERROR, message))
            session.client.close()

    def _signalled(self, tenant: TenantId) -> None:
        self._senders[tenant] = self.by_tenant[tenant]

    def _end(self, session: Session) -> None:
        self._poller.forget(session.pidfd)
        os.close(session.pidfd)
        self._poller.forget(session.channel.fd)
        session.channel.close()
        del self.by_tenant[session.tenant], self._by_client[session.client]
        self._senders.pop(session.tenant, None)
        self._report(TenantLeft(session.tenant))
        session.client.log.info("tenant %d left", session.tenant)
