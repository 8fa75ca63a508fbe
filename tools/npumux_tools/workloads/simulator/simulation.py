"""Simulates a run: builds the hosts of each group of devices, and collects their results."""

from collections import defaultdict
from collections.abc import Sequence

from npumux_protocol.limits import TRACE_SPANS
from npumuxd.scheduler.tracer import Feed, Tracer

from ..arrivals import traffic
from ..files import WorkloadError
from ..mix import Mix
from ..placement import Member
from ..results import Progress, Run
from ..spec import Workload
from .clock import Clock
from .hosts import Host, Router
from .solitude import Solitude

MOST_REQUESTS = 50_000_000
_SLICES = 20
"""The parts into which a group's run is divided, to report progress after each."""
_TRACED_SLICES = 1000
"""Tracing is slow, so a traced run looks often whether its trace is full."""


def simulate(mix: Mix, is_traced: bool, progress: Progress, may_skip: bool = True) -> Run:
    """Without `may_skip`, even work that has a device to itself goes through the scheduler."""
    workload = mix.workload
    warmup, measured = workload.warmup, workload.duration - workload.warmup
    run, groups = Run.of(mix, measured / 1e9), _groups(mix.members)
    slices = _TRACED_SLICES if is_traced else _SLICES
    for done, members in enumerate(groups):
        world = _World(workload, members)
        world.skip_until(warmup * may_skip)
        world.clock.run_until(warmup)
        before = [host.usage() for host in world.hosts]
        feed = Feed(warmup, TRACE_SPANS // len(groups))
        for part in range(1, slices + 1):
            world.trace(feed if is_traced and not feed.dropped else None)
            world.skip_until(workload.duration * (may_skip and not world.is_traced))
            world.clock.run_until(warmup + measured * part // slices)
            if part % (slices // _SLICES) == 0:
                progress((done + part / slices) / len(groups))
        world.trace(None)
        for device in world.clock.scheduler.devices:
            run.check_policy(device.policy.name)
        for host, earlier in zip(world.hosts, before, strict=True):
            run.outcomes[host.tenant.name].add(host.usage() - earlier, host.close())
        for span in feed.spans:
            link = span.link and span.link * len(groups) + done
            run.spans.append(span._replace(device=world.devices[span.device], link=link))
        run.is_trace_cut |= bool(feed.dropped)
    return run


def check_simulable(mix: Mix) -> None:
    requests, workload = 0.0, mix.workload
    for index, demand in enumerate(mix.demands):
        tenant = demand.tenant
        if tenant.command is not None:
            raise WorkloadError(f"tenants[{index}].command: a command cannot be simulated")
        for position, step in enumerate(tenant.steps):
            if step.duration is None and step.names_work:
                raise WorkloadError(
                    f"tenants[{index}].request[{position}].duration: --simulate needs it"
                )
        if (arrivals := demand.arrivals_in(workload.duration)) is not None:
            requests += tenant.count * arrivals
        else:
            cost, copies = demand.mean_cost(workload.duration), tenant.count
            copies *= tenant.replicas or workload.devices.count
            asked = copies * (tenant.arrivals.clients or 1) / (cost.length + tenant.arrivals.think)
            served = min(copies, workload.devices.count) / max(cost.busy, 1)
            requests += min(asked, served) * workload.duration
    if requests > MOST_REQUESTS:
        raise WorkloadError(f"duration: it makes over {MOST_REQUESTS:,} requests (shorten it)")


def _service(member: Member) -> tuple[str, int] | None:
    """What the replicas have in common whose traffic is split by the lengths of their queues."""
    tenant = member.tenant
    is_routed = tenant.balance == "shortest-queue" and not tenant.arrivals.clients
    return (tenant.name, member.copy) if is_routed and member.replicas > 1 else None


def _groups(members: Sequence[Member]) -> list[dict[int, Member]]:
    """Split the members, with their numbers, into groups that cannot affect each other."""
    group_of = {device: device for member in members for device in member.devices}
    services: dict[object, int] = {}
    for member in members:
        first = member.devices[0]
        if service := _service(member):
            first = services.setdefault(service, first)
        if joined := {group_of[each] for each in member.devices} - {group := group_of[first]}:
            group_of |= {device: group for device, each in group_of.items() if each in joined}
    groups = defaultdict[int, dict[int, Member]](dict)
    for number, member in enumerate(members, 1):
        groups[group_of[member.devices[0]]][number] = member
    return [*groups.values()]


class _World:
    """A group of members and their devices, which its scheduler numbers from zero."""

    def __init__(self, workload: Workload, members: dict[int, Member]) -> None:
        self.devices = sorted({device for each in members.values() for device in each.devices})
        self.clock = clock = Clock(workload.devices, len(self.devices))
        self.is_traced = False
        self.hosts: list[Host] = []
        self._solitudes = [Solitude(clock, n, workload.devices) for n in range(len(self.devices))]
        routers: dict[object, Router] = {}
        for number, member in members.items():
            if (service := _service(member)) and service not in routers:
                routers[service] = Router(clock, traffic(member.demand, workload, member.copy))
            own = {n: self._solitudes[n] for n in map(self.devices.index, member.devices)}
            self.hosts.append(Host(clock, number, member, workload, own, routers.get(service)))
            if service:
                routers[service].hosts.append(self.hosts[-1])
        for number, solitude in enumerate(self._solitudes):
            solitude.admit([host for host in self.hosts if number in host.devices])
        for host in self.hosts:
            host.await_request()
        for router in routers.values():
            router.start()

    def skip_until(self, time: int) -> None:
        for solitude in self._solitudes:
            solitude.limit = time

    def trace(self, feed: Feed | None) -> None:
        if self.is_traced != (feed is not None):
            self.is_traced = feed is not None
            self.clock.scheduler.trace(Tracer(feed) if feed else None)
