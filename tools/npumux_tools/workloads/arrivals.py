"""Queues a process's requests, and measures each one's latency from its arrival."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from .demand import Demand, Sizes
from .latencies import Latencies, Recorder
from .placement import Member
from .spec import Workload

Request = tuple[int, Sizes]
"""When it arrives, and what it costs."""


def traffic(
    demand: Demand, workload: Workload, copy: int, replica: int = 0, replicas: int = 1
) -> Iterator[Request]:
    """The requests that arrive for one copy of a tenant, or a replica's turns of them."""
    times = islice(demand.times(workload.seed, copy), replica, None, replicas)
    sizes = demand.sizes(f"{workload.seed} {copy} {replica}", slice(replica, None, replicas))
    return zip(takewhile(workload.duration.__gt__, times), sizes, strict=False)


class Requests:
    """One process's requests, live or simulated. Times count from the start of the run."""

    def __init__(self, member: Member, workload: Workload, is_routed: bool = False) -> None:
        """If it is routed, somebody else chooses its requests, and appends to `waiting`."""
        demand, copy, replica, replicas, _ = member
        tenant = member.tenant
        self.waiting: deque[Request] = deque()
        """Those that have not been launched, in order. The first may still be to arrive."""
        self._duration = workload.duration
        self._recorder = Recorder(workload.warmup, workload.duration, tenant.deadline)
        self._think = tenant.arrivals.think if tenant.arrivals.clients else None
        self._coming: Iterator[Request] = iter(())
        if clients := tenant.arrivals.clients:
            self._sizes = demand.sizes(f"{workload.seed} {copy} {replica}")
            # Clients that think begin spread over that time, or they would stay in step for ever.
            processes, own = tenant.count * replicas, copy * replicas + replica
            for client in range(own, clients * processes, processes):
                self._ask(tenant.start + tenant.arrivals.think * client // (clients * processes))
        elif not is_routed:
            self._coming = traffic(demand, workload, copy, replica, replicas)
            self.waiting.extend(islice(self._coming, 1))

    def take(self) -> Request:
        if (following := next(self._coming, None)) is not None:
            self.waiting.append(following)
        return self.waiting.popleft()

    def finished(self, arrival: int, now: int) -> None:
        self._recorder.finished(arrival, now)
        if self._think is not None:
            self._ask(now + self._think)

    def close(self, launched: Iterator[int]) -> Latencies:
        """End the run. `launched` has the arrivals of those that were taken and did not finish."""
        for arrival in chain(launched, (each for each, _ in chain(self.waiting, self._coming))):
            self._recorder.unfinished(arrival)
        return self._recorder.close()

    def _ask(self, time: int) -> None:
        if time < self._duration:
            self.waiting.append((time, next(self._sizes)))
