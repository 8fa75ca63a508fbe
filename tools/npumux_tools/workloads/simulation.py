"""Runs stated durations through the daemon's own scheduler, in virtual time."""

from collections import Counter, defaultdict
from heapq import heappop, heappush

from npumux_protocol.limits import TRACE_SPANS
from npumuxd.plugins.policies import find_policy
from npumuxd.scheduler.device import Level
from npumuxd.scheduler.scheduler import Scheduler
from npumuxd.scheduler.stream import Account, Delay, Hints, Stream, Wait
from npumuxd.scheduler.tracer import Feed, Tracer

from ..monitor.usage import Usage
from .arrivals import Member, Requests
from .files import WorkloadError
from .results import Progress, Run
from .spec import Workload

MOST_REQUESTS = 50_000_000
_SLICES = 20
"""The parts into which a device's run is divided, to report progress after each."""


def simulate(workload: Workload, members: list[Member], is_traced: bool, progress: Progress) -> Run:
    """Simulate a run. No tenant spans devices, so each device is simulated separately."""
    run = Run.of(workload.devices, members, (workload.duration - workload.warmup) / 1e9)
    by_device = defaultdict[int, list[tuple[int, Member]]](list)
    for number, member in enumerate(members, 1):
        by_device[member.device].append((number, member))
    for done, (device, own) in enumerate(by_device.items()):
        world = _World(workload, own)
        world.run_until(workload.warmup)
        before = [tenant.usage() for tenant in world.tenants]
        feed = Feed(workload.warmup, TRACE_SPANS // len(by_device))
        world.scheduler.trace(Tracer(feed) if is_traced else None)
        for part in range(1, _SLICES + 1):
            world.run_until(
                workload.warmup + (workload.duration - workload.warmup) * part // _SLICES
            )
            progress((done + part / _SLICES) / len(by_device))
        world.scheduler.trace(None)
        run.check_policy(world.scheduler.devices[0].policy.name)
        for (_, member), tenant, earlier in zip(own, world.tenants, before, strict=True):
            run.outcomes[member.tenant.name].add(tenant.usage() - earlier, tenant.requests.close())
        for span in feed.spans:
            link = span.link and span.link * workload.devices.count + device
            run.spans.append(span._replace(device=device, link=link))
        run.dropped_spans += feed.dropped
    return run


def check_simulable(workload: Workload) -> None:
    requests = 0.0
    for index, tenant in enumerate(workload.tenants):
        if tenant.command is not None:
            raise WorkloadError(f"tenants[{index}].command: a command cannot be simulated")
        for position, step in enumerate(tenant.steps):
            if step.duration is None:
                raise WorkloadError(
                    f"tenants[{index}].request[{position}].duration: --simulate needs it"
                )
        length = sum((step.duration or 0) * step.repeat for step in tenant.steps)
        arrivals = tenant.arrivals
        if gap := arrivals.every or arrivals.poisson:
            requests += tenant.count / gap
        elif arrivals.clients:
            thinking = tenant.count * arrivals.clients / (length + arrivals.think)
            requests += min(thinking, min(tenant.count, workload.devices.count) / length)
    if requests * workload.duration > MOST_REQUESTS:
        raise WorkloadError(f"duration: it makes over {MOST_REQUESTS:,} requests (shorten it)")


class _World:
    """One device's scheduler and tenants, under a virtual clock."""

    def __init__(self, workload: Workload, members: list[tuple[int, Member]]) -> None:
        devices = workload.devices
        self.scheduler = Scheduler(
            1, find_policy(devices.policy, devices.floor), Level(devices.preempt), []
        )
        self.arrivals: list[tuple[int, int]] = []
        """A heap of each tenant's next time of arrival, with the tenant's index."""
        self.tenants = [_Tenant(self, index, *each, workload) for index, each in enumerate(members)]

    def run_until(self, end: int) -> None:
        scheduler, arrivals = self.scheduler, self.arrivals
        while True:
            now = min(arrivals[0][0], end) if arrivals else end
            if scheduler.deadline is not None:
                now = min(scheduler.deadline, now)
            scheduler.advance(now)
            if arrivals and arrivals[0][0] <= now:
                while arrivals and arrivals[0][0] <= now:
                    self.tenants[heappop(arrivals)[1]].launch()
                scheduler.decide()
            elif now == end and scheduler.deadline != now:
                scheduler.devices[0].charge(now)
                return


class _Tenant:
    def __init__(
        self, world: _World, index: int, number: int, member: Member, workload: Workload
    ) -> None:
        spec = member.tenant
        self.requests = Requests(member, workload.seed, workload.warmup, workload.duration)
        self._world = world
        self._index = index
        self._is_awaited = False
        hints = Hints(spec.priority, spec.weight, spec.cap, spec.deadline)
        self._account = Account(number, hints, member.name)
        self._main = Stream(self._account, 0, 0)
        streams: dict[int | None, Stream] = {None: self._main}
        self._steps: list[tuple[Stream, list[Delay]]] = []
        for step in spec.steps:
            if step.priority is not None and step.priority not in streams:
                side = streams[step.priority] = Stream(self._account, 0, 0, len(streams))
                side.hints = Hints(step.priority, spec.weight, None, spec.deadline)
            self._steps.append((streams[step.priority], [Delay(step.duration or 0)] * step.repeat))
        self._await_arrival()

    def launch(self) -> None:
        scheduler, main = self._world.scheduler, self._main
        self.requests.launched()
        for stream, commands in self._steps:
            if stream is main:
                scheduler.submit_work(main, commands)
            else:
                scheduler.submit(stream, Wait(scheduler.end_of(main)))
                scheduler.submit_work(stream, commands)
                scheduler.submit(main, Wait(scheduler.end_of(stream)))
        scheduler.end_of(main).listeners.append(self._finished)
        self._is_awaited = False
        self._await_arrival()

    def usage(self) -> Usage:
        account = self._account
        counts = account.preemptions, account.misses, Counter(account.waits)
        return Usage(account.device_ns / 1e9, account.waited_ns / 1e9, *counts)

    def _finished(self) -> None:
        self.requests.finished(self._world.scheduler.now)
        self._await_arrival()

    def _await_arrival(self) -> None:
        if not self._is_awaited and (time := self.requests.next) is not None:
            self._is_awaited = True
            heappush(self._world.arrivals, (max(time, self._world.scheduler.now), self._index))
