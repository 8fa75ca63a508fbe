"""Serves the requests that queue commands. They have no answer, as the shim has checked them.

A handle that is gone by now was destroyed by another thread while the request was on its way.
"""

from collections.abc import Callable
from functools import partial
from itertools import repeat
from operator import add
from typing import Any

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import (
    BYTES_A_COMMAND,
    LAUNCHES_A_MESSAGE,
    QUEUED_PER_TENANT,
    STREAM_CREDITS,
)
from npumux_protocol.messages import LaneLaunch, Launch, Launches, RecordEvent, WaitEvent

from ...compiler.kernel import Kernel
from ...effects import Compute
from ...scheduler.pacing import Task
from ...scheduler.stream import Delay, Failure
from ..process import ViolationError
from ..streams import event_commands
from ..streams.events import Event
from ..streams.stream import TenantStream
from ..tenant import Tenant

EventCommand = Callable[[TenantStream, Event], None]

_new_compute: Callable[[Any], Compute] = partial(tuple.__new__, Compute)
"""Makes a command from a row of its fields, without running any Python."""


def launch(tenant: Tenant, request: Launch) -> None:
    if tenant.check is not None:
        tenant.process.run(_launching_each(tenant, [request]))
        return
    handle, kernel_id, addresses, scalars, origin = request
    kernel = tenant.kernels.for_launch(kernel_id, addresses, scalars)
    if stream := _spend_credit(tenant, handle):
        if kernel.stages:
            tenant.process.run(_launching_stages(tenant, stream, kernel, request))
        else:
            stream.submit(command_for(tenant, kernel, addresses, scalars, origin))
            _surcharge(stream, request)


def launch_once(tenant: Tenant, request: LaneLaunch) -> None:
    """Queues a launch that was sent on a lane, unless the core has heard of it from the engine."""
    if request.number != tenant.process.latest_lane_launch:
        tenant.process.latest_lane_launch = request.number
        launch(tenant, Launch(*request[1:]))


def launch_all(tenant: Tenant, request: Launches) -> None:
    """Queues a row of launches. Small launches of plain kernels are checked and queued together."""
    handle, ids, addresses, scalars, origin = request
    if not len(ids) == len(addresses) == len(scalars) <= LAUNCHES_A_MESSAGE:
        raise ViolationError("its launches are uneven, or too many")
    origins = range(origin, origin + len(ids))
    kernels = {each: tenant.kernels.by_id.get(each) for each in {*ids}}
    sizes = {number: _plain_size(each) for number, each in kernels.items()}
    lengths = [*map(len, addresses)]
    if (
        tenant.check is not None
        or lengths != [*map(sizes.get, ids)]
        or max(map(add, lengths, map(len, scalars)), default=BYTES_A_COMMAND) >= BYTES_A_COMMAND
    ):
        launches = [*map(Launch, repeat(handle), ids, addresses, scalars, origins)]
        tenant.process.run(_launching_each(tenant, launches))
    elif stream := _spend_credit(tenant, handle, len(ids)):
        same = repeat(tenant.allocator.epoch), repeat(tenant.process.site.frames)
        rows = zip(map(kernels.get, ids), addresses, scalars, origins, *same, strict=False)
        stream.submit_work([*map(_new_compute, rows)])


def command_for(
    tenant: Tenant, kernel: Kernel, addresses: bytes, scalars: bytes, origin: int = 0
) -> Compute | Delay:
    if kernel.delay_ns is None:
        return Compute(
            kernel, addresses, scalars, origin, tenant.allocator.epoch, tenant.process.site.frames
        )
    return Delay(kernel.delay_ns, origin)


def use_event(command: EventCommand, tenant: Tenant, request: RecordEvent | WaitEvent) -> None:
    if stream := _spend_credit(tenant, request.stream):
        _apply(command, stream, tenant.events.by_handle.get(request.event))
        stream.progressed()


def is_plain(kernel: Kernel) -> bool:
    """Whether a launch of it is a single command for an engine."""
    return not kernel.stages and kernel.delay_ns is None


def _plain_size(kernel: Kernel | None) -> int | None:
    """The bytes of a plain kernel's addresses."""
    return 8 * len(kernel.spans) if kernel and is_plain(kernel) else None


def _launching_each(tenant: Tenant, launches: list[Launch]) -> Task:
    for each in launches:
        request, workspace = _split_workspace(tenant, each)
        kernel = tenant.kernels.for_launch(*request[1:4])
        if stream := _spend_credit(tenant, request.stream):
            yield from _launching_stages(tenant, stream, kernel, request, workspace)


def _split_workspace(tenant: Tenant, request: Launch) -> tuple[Launch, int]:
    """A checked `aclnn` launch may end with its workspace's address, which no engine needs."""
    kernel, addresses = tenant.kernels.by_id.get(request.kernel), request.addresses
    if tenant.check and kernel and len(addresses) == 8 * len(kernel.spans) + 8:
        return request._replace(addresses=addresses[:-8]), memoryview(addresses).cast("Q")[-1]
    return request, 0


def _launching_stages(
    tenant: Tenant, stream: TenantStream, kernel: Kernel, request: Launch, workspace: int = 0
) -> Task:
    """Queues each stage of a super kernel, with the waits and records between them."""
    if not kernel.stages:
        if stream.check is not None:
            stream.check.launch(kernel, request.addresses, request.scalars, workspace)
        stream.submit(command_for(tenant, kernel, *request[2:]))
        yield 1
    elif len(request.scalars) % 8:
        raise ViolationError("it launched a super kernel with bad events")
    else:
        if stream.check is not None:
            stream.check.report_refusal(kernel)
        handles = memoryview(request.scalars).cast("Q")
        events = dict(enumerate(map(tenant.events.by_handle.get, handles)))
        for piece, stage in kernel.stages:
            for number in piece.receives:
                _apply(event_commands.wait, stream, events.get(number))
            if stream.check is not None:
                stream.check.launch(stage, request.addresses, b"")
            stream.submit(command_for(tenant, stage, request.addresses, b"", request.origin))
            for number in piece.sends:
                _apply(event_commands.record, stream, events.get(number))
            yield 1 + len(piece.receives) + len(piece.sends)
    _surcharge(stream, request)


def _surcharge(stream: TenantStream, request: Launch) -> None:
    if (size := len(request.addresses) + len(request.scalars)) >= BYTES_A_COMMAND:
        stream.surcharge(size // BYTES_A_COMMAND)


def _apply(command: EventCommand, stream: TenantStream, event: Event | None) -> None:
    """The caller has returned by now, so a refusal shows at the next synchronisation."""
    try:
        if event is not None:
            command(stream, event)
    except AclError as error:
        stream.submit(Failure(Code(error.code), error.message))


def _spend_credit(tenant: Tenant, handle: int, count: int = 1) -> TenantStream | None:
    stream = tenant.contexts.streams.get(handle)
    if stream is not None:
        if stream.credits_spent + count > STREAM_CREDITS:
            raise ViolationError(f"it queued more than {STREAM_CREDITS} commands on a stream")
        if tenant.contexts.queued + count > QUEUED_PER_TENANT:
            raise ViolationError(f"it queued more than {QUEUED_PER_TENANT} commands in all")
        stream.credits_spent += count
    return stream
