"""Serves the profilers in a tenant, which see that tenant's own commands and no other's."""

import json
from collections.abc import Sequence

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import TRACE_SPANS
from npumux_protocol.messages import Advisory, Values

from ...compiler.kernel import Layout
from ...scheduler.tracer import Profile, Run
from ..streams.stream import TenantStream
from .caller import Caller
from .dispatch import serves

_PAGE_BYTES = 32 * 1024
_OPERANDS_SHOWN = 64
"""A list of tensors may be longer, and would not fit a page."""


@serves("begin_profile")
def begin(caller: Caller, clock_offset_ns: int) -> None:
    """The offset turns the daemon's times into those that the tenant wants to read."""
    tenant = caller.tenant
    if tenant.account.id in tenant.machine.tracer.profiles:
        raise AclError(Code.PROF_ALREADY_RUN, "this process is being profiled already")
    if not 0 <= tenant.machine.scheduler.now + clock_offset_ns < 2**63:
        raise AclError(Code.INVALID_PARAM, "the clock is before the epoch, or far past it")
    tenant.process.run(tenant.discarding_profile())
    tenant.profile = Profile(tenant.account.uid, clock_offset_ns)
    with tenant.machine.retracing() as tracer:
        tracer.profiles[tenant.account.id] = tenant.profile


@serves("end_profile")
def end(caller: Caller) -> None:
    """What has been recorded can still be read."""
    tenant = caller.tenant
    tenant.end_profile()
    if tenant.profile and tenant.profile.dropped:
        text = f"the profile lacks its last {tenant.profile.dropped} tasks: it holds {TRACE_SPANS}"
        tenant.process.tell(Advisory(text))


@serves("read_profile")
def read(caller: Caller) -> Values:
    """The next page of tasks, which is empty after the last."""
    profile, page, size = caller.tenant.profile, [], 0
    while profile and profile.runs and size < _PAGE_BYTES:
        page.append(_task(profile.runs.popleft(), profile.clock_offset_ns))
        size += len(page[-1][-1])
    caller.tenant.process.charge(len(page))
    return (tuple(page),)


def _task(run: Run, offset_ns: int) -> tuple[str, int, int, int, int, str]:
    stream, start = run.stream, run.start_ns + offset_ns
    facts = {
        "name": run.name,
        "device": stream.device,
        "stream": stream.number,
        "stream_handle": stream.handle if isinstance(stream, TenantStream) else 0,
        "origin": run.origin,
        "start_ns": start,
        "duration_ns": run.duration_ns,
        "inputs": _operands(run.recipe.inputs),
        "outputs": _operands(run.recipe.outputs),
    }
    line = json.dumps(facts) + "\n"
    return run.name, stream.device, stream.number, start, start + run.duration_ns, line


def _operands(layouts: Sequence[Layout]) -> list[tuple[str, tuple[int, ...]]]:
    return [(each.dtype, each.dims) for each in layouts[:_OPERANDS_SHOWN]]
