"""Plans when a tenant's requests arrive, and measures each one's latency from that time."""

from array import array
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain, count, takewhile
from random import Random
from typing import NamedTuple

from .spec import Tenant

IN_FLIGHT = 64
"""The most requests that a tenant has in its stream. Later ones wait in the tenant."""


class Member(NamedTuple):
    """One of the `count` copies of a tenant."""

    tenant: Tenant
    copy: int
    device: int
    times: list[int]
    """The times of arrival from its CSV file, if it has one."""

    @property
    def name(self) -> str:
        return self.tenant.name if self.tenant.count == 1 else f"{self.tenant.name} #{self.copy}"


@dataclass
class Latencies:
    """The latencies, in nanoseconds, of the requests that were planned after the warm-up."""

    finished: "array[int]" = field(default_factory=lambda: array("q"))
    unfinished: "array[int]" = field(default_factory=lambda: array("q"))
    """How long each unfinished request had waited when the run ended."""


class Requests:
    """One tenant's requests, live or simulated. Times count from the start of the run."""

    def __init__(self, member: Member, seed: int, warmup: int, duration: int) -> None:
        self.in_flight: deque[int] = deque()
        self._warmup, self._duration = warmup, duration
        self._latencies = Latencies()
        self._think = member.tenant.arrivals.think if member.tenant.arrivals.clients else None
        self._open = takewhile(duration.__gt__, _open_loop(member, seed))
        self._planned = deque([member.tenant.start] * (member.tenant.arrivals.clients or 0))
        self._plan(next(self._open, duration))

    @property
    def next(self) -> int | None:
        """When to launch the next request, or None if none can be launched yet."""
        return self._planned[0] if self._planned and len(self.in_flight) < IN_FLIGHT else None

    def launched(self) -> None:
        self.in_flight.append(self._planned.popleft())
        if self._think is None:
            self._plan(next(self._open, self._duration))

    def finished(self, now: int) -> None:
        planned = self.in_flight.popleft()
        if planned >= self._warmup:
            self._latencies.finished.append(now - planned)
        if self._think is not None:
            self._plan(now + self._think)

    def close(self) -> Latencies:
        left = chain(self.in_flight, self._planned, self._open)
        self._latencies.unfinished.extend(self._duration - planned for planned in left)
        return self._latencies

    def _plan(self, time: int) -> None:
        if time < self._duration:
            self._planned.append(time)


def _open_loop(member: Member, seed: int) -> Iterator[int]:
    tenant, arrivals = member.tenant, member.tenant.arrivals
    if arrivals.every is not None:
        return count(tenant.start + arrivals.every * member.copy // tenant.count, arrivals.every)
    if (gap := arrivals.poisson) is not None:
        random = Random(f"{seed} {member.copy} {tenant.name}")
        gaps = (round(random.expovariate(1) * gap) for _ in count())
        return (tenant.start + time for time in accumulate(gaps))
    return (tenant.start + time for time in member.times)
