"""The simulated processes of tenants, which launch their requests on the scheduler's streams."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain

from npumuxd.scheduler.stream import Account, Delay, Hints, Stream, Wait

from ...monitor.usage import Usage
from ..arrivals import Request, Requests
from ..demand import Sizes
from ..latencies import Latencies
from ..placement import Member
from ..replays import Phase, Replay, replay_of_commands
from ..spec import MOST_IN_FLIGHT, Workload
from .clock import NEVER, Clock
from .solitude import Solitude


class Host:
    """One process. It hands each request to the first of its lanes that has room."""

    def __init__(
        self,
        clock: Clock,
        number: int,
        member: Member,
        workload: Workload,
        devices: dict[int, Solitude],
        router: "Router | None",
    ) -> None:
        """`devices` has each rank's device, by its number in the clock's scheduler."""
        self.clock, self.member, self.devices = clock, member, devices
        self.tenant = tenant = member.tenant
        hints = Hints(tenant.priority, tenant.weight, tenant.cap, tenant.deadline)
        self.account = Account(number, hints, member.name)
        self.requests = Requests(member, workload, is_routed=router is not None)
        self.launch = workload.devices.launch
        # A cap keeps a budget, and a step's own stream waits for events, even when they are alone.
        self._may_skip = not tenant.cap and all(step.priority is None for step in tenant.steps)
        is_paced = member.demand.is_paced or bool(self.launch)
        self._lanes: list[_Lane] = [
            (_PacedLane if is_paced else _QueuingLane)(self, lane)
            for lane in range(tenant.in_flight)
        ]
        self._room = 1 if is_paced or tenant.in_flight > 1 else MOST_IN_FLIGHT
        self._router = router
        self._actor = next(clock.actors)
        self._next_launch: int | None = None
        self.skipped_until = 0
        """The end of the latest request that was counted as finished before its time."""

    def await_request(self) -> None:
        """Set the event that launches the next request, if there is one and a lane for it."""
        waiting = self.requests.waiting
        if self._next_launch is None and waiting and self._free_lane():
            self._next_launch = max(waiting[0][0], self.clock.now, self.skipped_until)
            self.clock.call_at(self._next_launch, self._actor, self._launch)

    def finished(self, arrival: int) -> None:
        self.requests.finished(arrival, self.clock.now)
        self.await_request()

    def open_requests(self) -> int:
        launched = sum(len(lane.arrivals) for lane in self._lanes)
        return len(self.requests.waiting) + launched + (self.skipped_until > self.clock.now)

    def next_need(self, but: object) -> int:
        needs = [lane.next_need() for lane in self._lanes if lane is not but]
        return (
            min([*needs, self.next_arrival()]) if self._free_lane() else min(needs, default=NEVER)
        )

    def next_arrival(self) -> int:
        if self.requests.waiting:
            return self.requests.waiting[0][0]
        return NEVER if self._router is None else self._router.next_arrival

    def alone_until(self, lane: "_Lane") -> int:
        """Work that the lane begins now, and that ends before this time, may be skipped."""
        until = NEVER if self._may_skip else 0
        for device in self.devices.values():
            until = until and min(until, device.until(self, lane))
        return until

    def credit(self, busy: int, grants: int) -> None:
        """Count skipped work as the scheduler would have: it got its devices without waiting."""
        self.account.device_ns += busy * len(self.devices)
        self.account.waits[0] += grants * len(self.devices)

    def usage(self) -> Usage:
        account = self.account
        seconds = account.device_ns / 1e9, account.waited_ns / 1e9
        return Usage(*seconds, account.preemptions, waits=Counter(account.waits))

    def close(self) -> Latencies:
        return self.requests.close(chain.from_iterable(lane.arrivals for lane in self._lanes))

    def _free_lane(self) -> "_Lane | None":
        for lane in self._lanes:
            if len(lane.arrivals) < self._room:
                return lane
        return None

    def _launch(self) -> None:
        lane = self._free_lane()
        assert lane is not None
        lane.serve(*self.requests.take())
        self._next_launch = None
        self.await_request()


class Router:
    """Sends each of a service's requests to the replica that has the fewest open."""

    def __init__(self, clock: Clock, requests: Iterator[Request]) -> None:
        self.hosts: deque[Host] = deque()
        """Among equals, the one that was chosen longest ago comes first."""
        self.next_arrival = NEVER
        self._clock = clock
        self._requests = requests

    def start(self) -> None:
        self._actor = next(self._clock.actors)
        self._await_request()

    def _await_request(self) -> None:
        self.next_arrival, self._sizes = next(self._requests, (NEVER, ()))
        self._clock.call_at(self.next_arrival, self._actor, self._route)

    def _route(self) -> None:
        host = min(self.hosts, key=Host.open_requests)
        self.hosts.remove(host)
        self.hosts.append(host)
        host.requests.waiting.append((self.next_arrival, self._sizes))
        host.await_request()
        self._await_request()


class _Lane:
    """One of the requests that a process can have in flight, with a stream on each device."""

    def __init__(self, host: Host, number: int) -> None:
        self.arrivals: deque[int] = deque()
        """Those of the requests that it has launched and not finished."""
        self._host, self._clock = host, host.clock
        tenant = host.tenant
        priorities = dict.fromkeys([None, *(step.priority for step in tenant.steps)])
        self._streams: dict[int | None, list[Stream]] = {}
        """Each rank's main stream, and those for steps with a priority of their own."""
        for position, priority in enumerate(priorities, number * len(priorities)):
            streams = [Stream(host.account, device, 0, position) for device in host.devices]
            self._streams[priority] = streams
            if priority is not None:
                for stream in streams:
                    stream.hints = Hints(priority, tenant.weight, None, tenant.deadline)
        self._mains = self._streams[None]

    def serve(self, arrival: int, sizes: Sizes) -> None:
        raise NotImplementedError

    def next_need(self) -> int:
        """The earliest time at which it may want a device for a request that it already has."""
        return self._clock.now if self.arrivals else NEVER

    def _submit(self, priority: int | None, commands: Sequence[Delay]) -> None:
        self._clock.will_submit()
        scheduler = self._clock.scheduler
        for main, stream in zip(self._mains, self._streams[priority], strict=True):
            if not main.queue:
                self._host.devices[main.device].began(main.account)
            if stream is main:
                scheduler.submit_work(main, commands)
            else:
                scheduler.submit(stream, Wait(scheduler.end_of(main)))
                scheduler.submit_work(stream, commands)
                scheduler.submit(main, Wait(scheduler.end_of(stream)))

    def _note_end(self) -> None:
        for device in self._host.devices.values():
            device.ended(self._host.account)


class _QueuingLane(_Lane):
    """Launches all of a request's commands at once, behind those of any earlier request."""

    def __init__(self, host: Host, number: int) -> None:
        super().__init__(host, number)
        (self._device,) = host.devices.values()

    def serve(self, arrival: int, sizes: Sizes) -> None:
        host = self._host
        # A request that came while a skipped one ran would have found its stream on the device.
        had_device = arrival < host.skipped_until == self._clock.now
        if not self.arrivals and self._skip(arrival, sizes, had_device):
            return
        if had_device and not self.arrivals:
            host.credit(0, -1)
        self.arrivals.append(arrival)
        for step, (duration, repeat) in zip(host.tenant.steps, sizes, strict=True):
            if duration and repeat:
                self._submit(step.priority, [Delay(duration)] * repeat)
        self._clock.scheduler.end_of(self._mains[0]).listeners.append(self._finished)

    def _skip(self, arrival: int, sizes: Sizes, had_device: bool) -> bool:
        host, busy = self._host, 0
        if not (until := host.alone_until(self)):
            return False
        for duration, repeat in sizes:
            busy += duration * repeat
        end = self._clock.now + busy
        if end >= until or (not self._device.is_private and end >= host.next_arrival()):
            return False
        host.credit(busy, not had_device)
        host.skipped_until = end
        host.requests.finished(arrival, end)
        return True

    def _finished(self) -> None:
        self._note_end()
        self._host.finished(self.arrivals.popleft())


class _PacedLane(_Lane):
    """Launches a request's kernels by their timetable, and waits for the end of each phase."""

    def __init__(self, host: Host, number: int) -> None:
        super().__init__(host, number)
        self._actor = next(host.clock.actors)
        self._wakes_at = 0
        self._busy_ranks = 0

    def serve(self, arrival: int, sizes: Sizes) -> None:
        self.arrivals.append(arrival)
        self._script = self._request(sizes)
        self._resume()

    def next_need(self) -> int:
        if not self.arrivals:
            return NEVER
        return self._clock.now if any(each.queue for each in self._mains) else self._wakes_at

    def _resume(self) -> None:
        """Go on with the request, until it must wait for a time or for its streams."""
        clock = self._clock
        for time in self._script:
            if time is not None and time > clock.now:
                self._wakes_at = time
                clock.call_at(time, self._actor, self._resume)
                return
            if time is None and (busy := [each for each in self._mains if each.queue]):
                clock.will_submit()
                self._busy_ranks = len(busy)
                for stream in busy:
                    clock.scheduler.end_of(stream).listeners.append(self._rank_finished)
                return
        self._host.finished(self.arrivals.popleft())

    def _rank_finished(self) -> None:
        self._busy_ranks -= 1
        if not self._busy_ranks:
            self._wakes_at = self._clock.now
            self._clock.call_at(self._clock.now, self._actor, self._resume)

    def _request(self, sizes: Sizes) -> Iterator[int | None]:
        """Yields each time to wait for, or None to wait until every rank has finished."""
        host = self._host
        steps = zip(host.tenant.steps, host.member.demand.replays, sizes, strict=True)
        for step, replay, (duration, repeat) in steps:
            if replay is not None:
                yield from self._repeat(replay, repeat, step.priority)
            elif duration and repeat:
                commands = replay_of_commands(duration, repeat, host.launch)
                yield from self._repeat(commands, 1, step.priority)

    def _repeat(self, replay: Replay, times: int, priority: int | None) -> Iterator[int | None]:
        host, clock = self._host, self._clock
        while times:
            skipped = min((host.alone_until(self) - 1 - clock.now) // replay.length, times)
            if skipped > 0:
                host.credit(skipped * replay.busy, skipped * replay.bursts)
                times -= skipped
                yield clock.now + skipped * replay.length
                continue
            times -= 1
            for phase in replay.phases:
                yield from self._phase(phase, priority)

    def _phase(self, phase: Phase, priority: int | None) -> Iterator[int | None]:
        host, start, position = self._host, self._clock.now, 0
        while position < len(phase.bursts):
            burst = phase.bursts[position]
            yield start + burst.start
            undisturbed = bisect_left(phase.ends, host.alone_until(self) - start, position)
            if undisturbed > position:
                busy = phase.busy_before[undisturbed] - phase.busy_before[position]
                host.credit(busy, undisturbed - position)
                position = undisturbed
            else:
                self._submit(priority, burst.kernels)
                position += 1
        yield None
        self._note_end()
        yield start + phase.length
