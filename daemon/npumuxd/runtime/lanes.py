"""Decides when a stream may have a lane to its engine, and accounts for what a lane has run.

A lane lets a program that waits for each launch skip the daemon. It is offered only where the
scheduler would have nothing to decide, and the server closes it before the core's next step.
"""

from collections.abc import Mapping
from itertools import islice

from npumux_protocol.limits import KERNELS_A_LANE
from npumux_protocol.messages import LaneLaunch
from npumux_protocol.wire import CODEC

from ..effects import OfferLane, TenantId
from ..scheduler.stream import Delay
from .calls import commands
from .inputs import LaneAdopted, LaneUsed
from .machine import Machine
from .process import ViolationError
from .tenant import Tenant


def answer_request(machine: Machine, tenants: Mapping[TenantId, Tenant]) -> None:
    """Offers a lane, if it may have one, to the stream whose synchronisation has just ended."""
    assert machine.lane_request is not None
    ticket, stream = machine.lane_request
    is_live = stream.context.streams.get(stream.handle) is stream
    if is_live and stream.queue:
        return
    machine.lane_request = None
    engine = machine.scheduler.pool.next_engine(stream.account)
    is_plain = stream.capture is None and stream.check is None
    is_healthy = stream.failure is None and stream.context.failure is None
    if engine and is_live and is_plain and is_healthy and machine.scheduler.is_undisputed(stream):
        number = stream.account.id
        if tenant := tenants.get(number):
            where = ticket, stream.handle, stream.device, engine
            machine.effects.append(OfferLane(number, *where, _newest_kernels(tenant)))


def _newest_kernels(tenant: Tenant) -> dict[int, int]:
    newest = islice(reversed(tenant.kernels.by_id.items()), KERNELS_A_LANE)
    return {number: kernel.id for number, kernel in newest if commands.is_plain(kernel)}


def take_over(tenant: Tenant, news: LaneUsed | LaneAdopted) -> None:
    if isinstance(news, LaneUsed):
        _account_for(tenant, news)
    else:
        _adopt(tenant, news)


def _account_for(tenant: Tenant, use: LaneUsed) -> None:
    """Charges the finished launches to the stream, as one command that took as long as they did."""
    stream = tenant.contexts.streams[use.stream]
    tenant.process.latest_lane_launch = use.latest
    tenant.account.waits[0] += use.launches - 1
    stream.credits_spent += use.launches
    stream.submit(Delay(use.busy_ns))


def _adopt(tenant: Tenant, running: LaneAdopted) -> None:
    """Queues the launch that the engine is running. The scheduler then gives it to that engine."""
    launch = CODEC.decode(running.request)
    if type(launch) is not LaneLaunch or launch.stream != running.stream:
        raise ViolationError("it used a lane for another stream")
    commands.launch_once(tenant, launch)
