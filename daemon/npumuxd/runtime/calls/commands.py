"""Turns a tenant's asynchronous calls into commands. The shim has checked them already.

A handle that is gone by now was destroyed by another thread while the call was on its way.
"""

from collections.abc import Callable
from functools import partial
from operator import add
from typing import Any

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import (
    BYTES_A_COMMAND,
    LAUNCHES_A_MESSAGE,
    QUEUED_PER_TENANT,
    SCALAR_BYTES,
    STREAM_CREDITS,
)
from npumux_protocol.messages import Launch, Launches, RecordEvent, WaitEvent

from ...compiler.kernel import Kernel
from ...effects import Compute
from ...scheduler.stream import Delay, Failure
from ..streams import events as event_commands
from ..streams.stream import Event, TenantStream
from ..tenant import Tenant, ViolationError

Rule = Callable[[TenantStream, Event], None]

_new_compute: Callable[[Any], Compute] = partial(tuple.__new__, Compute)
"""From a row of its fields, with no Python in between."""


def launch(tenant: Tenant, request: Launch) -> None:
    handle, kernel_id, addresses, scalars, origin = request
    kernel = checked_kernel(tenant, kernel_id, addresses, scalars)
    if stream := _spend_credit(tenant, handle):
        if kernel.stages:
            _launch_stages(stream, kernel, request)
        else:
            stream.submit(command_for(kernel, addresses, scalars, origin))
        if (size := len(addresses) + len(scalars)) >= BYTES_A_COMMAND:
            stream.surcharge(size // BYTES_A_COMMAND)


def launch_all(tenant: Tenant, request: Launches) -> None:
    """The same as one by one. Small launches of plain kernels are checked and queued together."""
    handle, ids, addresses, scalars, origin = request
    if not len(ids) == len(addresses) == len(scalars) <= LAUNCHES_A_MESSAGE:
        raise ViolationError("its launches are uneven, or too many")
    origins = range(origin, origin + len(ids))
    kernels = {each: tenant.kernels.get(each) for each in {*ids}}
    sizes = {number: _plain_size(each) for number, each in kernels.items()}
    lengths = [*map(len, addresses)]
    if (
        lengths != [*map(sizes.get, ids)]
        or max(map(add, lengths, map(len, scalars)), default=BYTES_A_COMMAND) >= BYTES_A_COMMAND
    ):
        for fields in zip(ids, addresses, scalars, origins, strict=True):
            launch(tenant, Launch(handle, *fields))
    elif stream := _spend_credit(tenant, handle, len(ids)):
        rows = zip(map(kernels.get, ids), addresses, scalars, origins, strict=True)
        stream.submit_work([*map(_new_compute, rows)])


def _plain_size(kernel: Kernel | None) -> int | None:
    """The bytes of its addresses, if it is one command for an engine."""
    is_plain = kernel and not kernel.stages and kernel.delay_ns is None
    return 8 * len(kernel.spans) if kernel and is_plain else None


def checked_kernel(tenant: Tenant, kernel_id: int, addresses: bytes, scalars: bytes) -> Kernel:
    kernel = tenant.kernels.get(kernel_id)
    if kernel is None or len(addresses) != 8 * len(kernel.spans) or len(scalars) > SCALAR_BYTES:
        raise ViolationError(f"it launched kernel {kernel_id}, unknown or with bad arguments")
    return kernel


def command_for(
    kernel: Kernel, addresses: bytes, scalars: bytes, origin: int = 0
) -> Compute | Delay:
    if kernel.delay_ns is None:
        return Compute(kernel, addresses, scalars, origin)
    return Delay(kernel.delay_ns, origin)


def _launch_stages(stream: TenantStream, kernel: Kernel, request: Launch) -> None:
    if len(request.scalars) % 8:
        raise ViolationError("it launched a super kernel with bad events")
    events = dict(enumerate(map(stream.tenant.events.get, memoryview(request.scalars).cast("Q"))))
    for piece, stage in kernel.stages:
        for number in piece.receives:
            _apply(event_commands.wait, stream, events.get(number))
        stream.submit(command_for(stage, request.addresses, b"", request.origin))
        for number in piece.sends:
            _apply(event_commands.record, stream, events.get(number))


def use_event(rule: Rule, tenant: Tenant, request: RecordEvent | WaitEvent) -> None:
    if stream := _spend_credit(tenant, request.stream):
        _apply(rule, stream, tenant.events.get(request.event))
        stream.progressed()


def _apply(rule: Rule, stream: TenantStream, event: Event | None) -> None:
    """Its caller has returned by now, so a refusal shows at the next synchronisation."""
    try:
        if event is not None:
            rule(stream, event)
    except AclError as error:
        stream.submit(Failure(Code(error.code), error.message))


def _spend_credit(tenant: Tenant, handle: int, count: int = 1) -> TenantStream | None:
    stream = tenant.streams.get(handle)
    if stream is not None:
        if stream.credits_spent + count > STREAM_CREDITS:
            raise ViolationError(f"it queued more than {STREAM_CREDITS} commands on a stream")
        if tenant.queued + count > QUEUED_PER_TENANT:
            raise ViolationError(f"it queued more than {QUEUED_PER_TENANT} commands in all")
        stream.credits_spent += count
    return stream
