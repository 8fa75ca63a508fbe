"""The program of a live tenant. It reads instructions and a start time, and writes latencies."""

import pickle
import sys
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from threading import Condition

import npumux

from .arrivals import Request, Requests
from .demand import Sizes
from .instructions import Instructions
from .latencies import Latencies
from .launches import Launcher, delay
from .replays import Phase
from .spec import MOST_IN_FLIGHT

LAUNCH_GRAIN_NS = 200_000
"""A launch from Python takes longer than many kernels do, so a replay joins those this close."""


class _RunIsOverError(Exception):
    pass


class QueuingTenant:
    """Launches each request when it arrives, behind any earlier ones, on one stream."""

    def __init__(self, instructions: Instructions) -> None:
        self._requests = Requests(instructions.member, instructions.workload)
        self._duration = instructions.workload.duration
        self.launchers = [Launcher(instructions)]
        clients = instructions.member.tenant.arrivals.clients
        self._spare = [npumux.Event() for _ in range(min(clients or 8, MOST_IN_FLIGHT))]
        npumux.synchronize()

    def serve(self, origin: int) -> Latencies:
        """ACL's timeouts are whole milliseconds, so a request may be launched that late."""
        requests, launched = self._requests, deque[tuple[int, npumux.Event]]()
        while (now := time.monotonic_ns() - origin) < self._duration:
            can_launch = requests.waiting and len(launched) < MOST_IN_FLIGHT
            planned = requests.waiting[0][0] if can_launch else self._duration
            if planned <= now:
                launched.append((planned, self._launch(requests.take()[1])))
            elif not launched:
                time.sleep((planned - now) / 1e9)
            elif launched[0][1].synchronize((planned - now) / 1e9):
                arrival, event = launched.popleft()
                requests.finished(arrival, time.monotonic_ns() - origin)
                self._spare.append(event)
        return requests.close(arrival for arrival, _ in launched)

    def _launch(self, sizes: Sizes) -> npumux.Event:
        for position, size in enumerate(sizes):
            self.launchers[0].launch(position, *size)
        return (self._spare.pop() if self._spare else npumux.Event()).record()


class PacedTenant:
    """Has a thread for each request in flight, which launches on every rank and then waits."""

    def __init__(self, instructions: Instructions) -> None:
        member = instructions.member
        self._requests = Requests(member, instructions.workload)
        self._duration = instructions.workload.duration
        self._changed = Condition()
        self._origin = 0
        self._timetables = [
            None if replay is None else [(_joined(each), each.length) for each in replay.phases]
            for replay in member.demand.replays
        ]
        self._lanes = [
            [_rank(instructions, device) for device in range(len(member.devices))]
            for _ in range(member.tenant.in_flight)
        ]
        self.launchers = [launcher for lane in self._lanes for launcher, _ in lane]

    def serve(self, origin: int) -> Latencies:
        self._origin = origin
        with ThreadPoolExecutor(len(self._lanes)) as threads:
            unfinished = [*threads.map(self._serve_lane, self._lanes)]
        return self._requests.close(each for each in unfinished if each is not None)

    def _serve_lane(self, ranks: "Ranks") -> int | None:
        """Returns the arrival of the request that the end of the run cut short, if there is one."""
        while request := self._take():
            try:
                self._run(ranks, request[1])
            except _RunIsOverError:
                return request[0]
            with self._changed:
                self._requests.finished(request[0], self._now())
                self._changed.notify()
        return None

    def _take(self) -> Request | None:
        waiting = self._requests.waiting
        with self._changed:
            while (now := self._now()) < self._duration:
                if (planned := waiting[0][0] if waiting else self._duration) <= now:
                    return self._requests.take()
                self._changed.wait((planned - now) / 1e9)
        return None

    def _run(self, ranks: "Ranks", sizes: Sizes) -> None:
        for position, (duration, repeat) in enumerate(sizes):
            if (timetable := self._timetables[position]) is None:
                for launcher, _ in ranks:
                    launcher.launch(position, duration, repeat)
                self._meet(ranks)
                continue
            for _ in range(repeat):
                for launches, length in timetable:
                    start = self._now()
                    for offset, busy in launches:
                        self._sleep_until(start + offset)
                        for launcher, _ in ranks:
                            launcher.launch(position, busy, 1)
                    self._meet(ranks)
                    self._sleep_until(start + length)

    def _meet(self, ranks: "Ranks") -> None:
        for event in [event.record(launcher.main) for launcher, event in ranks]:
            if not event.synchronize(max(self._duration - self._now(), 0) / 1e9):
                raise _RunIsOverError

    def _sleep_until(self, moment: int) -> None:
        if (left := min(moment, self._duration) - self._now()) > 0:
            time.sleep(left / 1e9)
        if moment > self._duration:
            raise _RunIsOverError

    def _now(self) -> int:
        return time.monotonic_ns() - self._origin


Ranks = list[tuple[Launcher, npumux.Event]]


def _rank(instructions: Instructions, device: int) -> tuple[Launcher, npumux.Event]:
    npumux.set_device(device)
    with npumux.Stream():
        launcher, event = Launcher(instructions), npumux.Event()
        event.record().synchronize()
    return launcher, event


def _joined(phase: Phase) -> list[tuple[int, int]]:
    """When to launch each `Delay`, and its length. Every length is compiled before the run.

    A burst's are launched together, so that the stream does not run dry between them.
    """
    launches: list[tuple[int, int]] = []
    began = 0
    for offset, _, kernels in phase.bursts:
        start = offset
        for kernel in kernels:
            end = start + kernel.duration_ns
            if launches and end - began <= LAUNCH_GRAIN_NS:
                launches[-1] = launches[-1][0], launches[-1][1] + kernel.duration_ns
            else:
                launches.append((offset, kernel.duration_ns))
                began = start
            start = end
    for _, busy in launches:
        delay(busy)
    return launches


def _say(answer: object) -> None:
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()


def _main() -> None:
    instructions: Instructions = pickle.load(sys.stdin.buffer)
    member = instructions.member
    is_paced = member.demand.is_paced or member.tenant.in_flight > 1
    try:
        tenant = PacedTenant(instructions) if is_paced else QueuingTenant(instructions)
        _say("ready")
        latencies = tenant.serve(pickle.load(sys.stdin.buffer))
        for launcher in tenant.launchers:
            launcher.verify()
    except npumux.Error as error:
        raise SystemExit(str(error)) from None
    _say(latencies)
    sys.stdin.read()


if __name__ == "__main__":
    _main()
