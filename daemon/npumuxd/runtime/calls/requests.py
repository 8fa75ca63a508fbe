"""The handler for each kind of request that a tenant's command socket carries."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from npumux_protocol import messages
from npumux_protocol.codes import AclError, Code
from npumux_protocol.findings import Culprit, Finding
from npumux_protocol.limits import SITE_FRAMES
from npumux_protocol.messages import Complaint, Discard, EventRecord, Follow, Message, Site

from ...compiler.kernel import BUILTIN_KERNELS
from ..process import ViolationError
from ..streams import event_commands
from ..streams.host_waits import FenceWait, ends_of, synchronize_event, synchronize_streams
from ..streams.stream import TenantStream
from ..tenant import Tenant
from . import commands
from .dispatch import serve


def _follow(tenant: Tenant, request: Follow) -> None:
    """Begins a synchronisation of a stream, a context or an event."""
    (ticket, target, wants_lane), process = request, tenant.process
    try:
        if stream := tenant.contexts.streams.get(target):
            synchronize_streams(process, ticket, (stream,))
            if wants_lane:
                tenant.machine.lane_request = ticket, stream
        elif context := tenant.contexts.by_handle.get(target):
            synchronize_streams(process, ticket, [*context.streams.values()])
        elif event := tenant.events.by_handle.get(target):
            synchronize_event(process, ticket, event, tenant.check)
        else:
            raise AclError(Code.RT_INVALID_HANDLE, "another thread has just destroyed it")
    except AclError as error:
        process.tell(EventRecord(ticket, error.code, error.message, 0))


def _discard(tenant: Tenant, request: Discard) -> None:
    """Closes a handle, or frees a block, once the work that is queued so far is done with it."""
    target, contexts = request.target, tenant.contexts

    def after(streams: list[TenantStream], close: Callable[[], None]) -> None:
        FenceWait(tenant.process, ends_of(tenant.process, streams), lambda _: close()).start()

    if stream := contexts.streams.get(target):
        if not stream.is_default and not stream.is_discarded:
            stream.is_discarded = True
            after([stream], partial(contexts.close_stream, stream))
    elif event := tenant.events.by_handle.get(target):
        tenant.events.close(event)
    elif context := contexts.by_handle.get(target):
        if not contexts.is_default(context) and not context.is_discarded:
            context.is_discarded = True
            after([*context.streams.values()], partial(tenant.close_context, context))
    elif (block := tenant.allocator.block_at(target)) and not block.is_import:
        tenant.discards.add(block, filter(None, map(contexts.streams.get, request.streams)))


def _set_site(tenant: Tenant, request: Site) -> None:
    tenant.process.site = request._replace(frames=request.frames[:SITE_FRAMES])


def _complain(tenant: Tenant, request: Complaint) -> None:
    kind, operation, message, advice = (each[:1000] for each in request)
    culprit = Culprit("", operation, tenant.process.site.frames)
    tenant.process.findings.add(Finding(kind, message, advice, (culprit,)))


def _check_transfer(tenant: Tenant, request: messages.PlainTransfer) -> None:
    if request.kernel not in BUILTIN_KERNELS:
        raise ViolationError(f"it reported kernel {request.kernel} as a copy or a fill")
    kernel = tenant.kernels.for_launch(*request)
    if tenant.check is not None:
        tenant.check.transfer(kernel, request.addresses, request.scalars)


def _check_access(tenant: Tenant, request: messages.HostAccess) -> None:
    if tenant.check is not None:
        tenant.check.touch(request)


def _refuse(_: Tenant, request: Message) -> None:
    raise ViolationError(f"it sent {type(request).__name__} as a command")


HANDLERS: dict[type, Callable[[Tenant, Any], None]] = defaultdict(
    lambda: _refuse,
    {
        messages.Launch: commands.launch,
        messages.Launches: commands.launch_all,
        messages.LaneLaunch: commands.launch_once,
        messages.RecordEvent: partial(commands.use_event, event_commands.record),
        messages.WaitEvent: partial(commands.use_event, event_commands.wait),
        messages.Compile: lambda tenant, request: tenant.kernels.compile(request),
        messages.Release: lambda tenant, request: tenant.kernels.release(request.kernel),
        messages.Discard: _discard,
        messages.Site: _set_site,
        messages.Complaint: _complain,
        messages.PlainTransfer: _check_transfer,
        messages.HostAccess: _check_access,
        messages.Follow: _follow,
        messages.Unfollow: lambda tenant, request: tenant.process.blocked_calls.abandon(*request),
        messages.Call: serve,
        messages.CallbackReturned: lambda tenant, request: tenant.callbacks.returned(*request),
    },
)
