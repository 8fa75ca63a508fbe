"""The host's waits for streams and events."""

from collections.abc import Callable, Sequence
from functools import partial

from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import EventRecord, Follow, Unfollow

from ...scheduler.stream import Failure, Point
from ..tenant import Tenant, ViolationError
from .stream import TenantStream


class HostWait:
    """Calls `then` once each point is reached or lost, with the loss if there was one."""

    __slots__ = ("_loss", "_points", "_tenant", "_then", "_ticket")

    def __init__(
        self,
        tenant: Tenant,
        ticket: int,
        points: list[Point],
        then: Callable[[Failure | None], None],
    ) -> None:
        self._tenant = tenant
        self._ticket = ticket
        self._points = [point for point in points if point.reached_ns is None]
        self._then = then
        self._loss: Failure | None = None
        tenant.begin_wait(ticket, self._cancel)
        self._listen()

    def _listen(self) -> None:
        points = self._points
        while points:
            if points[-1].is_pending:
                points[-1].listeners.append(self._listen)
                return
            self._loss = points.pop().loss or self._loss
        del self._tenant.waits[self._ticket]
        self._then(self._loss)

    def _cancel(self) -> None:
        self._points[-1].listeners.remove(self._listen)


def follow(tenant: Tenant, request: Follow) -> None:
    ticket, target = request
    if ticket in tenant.waits:
        raise ViolationError("it began one wait twice")
    tenant.follows.add(ticket)
    try:
        if stream := tenant.streams.get(target):
            _follow_streams(tenant, ticket, (stream,))
        elif context := tenant.contexts.get(target):
            _follow_streams(tenant, ticket, list(context.streams.values()))
        elif event := tenant.events.get(target):
            event.refuse_if_capturing()
            point = event.signal.latest or Point(reached_ns=0)
            HostWait(tenant, ticket, [point], partial(_event_reached, tenant, ticket, point))
        else:
            raise AclError(Code.RT_INVALID_HANDLE, "another thread has just destroyed it")
    except AclError as error:
        tenant.follows.discard(ticket)
        tenant.tell(EventRecord(ticket, error.code, error.message, 0))


def unfollow(tenant: Tenant, request: Unfollow) -> None:
    """A call cannot be withdrawn, since its late answer is what holds a flood back."""
    if request.ticket in tenant.follows:
        tenant.follows.remove(request.ticket)
        tenant.waits.pop(request.ticket)()


def _follow_streams(tenant: Tenant, ticket: int, streams: Sequence[TenantStream]) -> None:
    for stream in streams:
        stream.refuse_if_capturing()
    points = [*map(tenant.machine.scheduler.end_of, streams)]
    HostWait(tenant, ticket, points, partial(_streams_done, tenant, ticket, streams))


def _streams_done(
    tenant: Tenant, ticket: int, streams: Sequence[TenantStream], loss: Failure | None
) -> None:
    failure = loss
    for stream in streams:
        taken = stream.take_failure()
        failure = failure or taken
    _send_record(tenant, ticket, failure)


def _event_reached(tenant: Tenant, ticket: int, point: Point, loss: Failure | None) -> None:
    _send_record(tenant, ticket, loss or point.failure)


def _send_record(tenant: Tenant, ticket: int, failure: Failure | None) -> None:
    code, message, _ = failure or (0, "", 0)
    tenant.follows.discard(ticket)
    tenant.tell(EventRecord(ticket, code, message, tenant.machine.scheduler.now))
