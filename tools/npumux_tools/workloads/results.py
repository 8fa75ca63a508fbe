"""The results of a workload's run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import sqrt

from npumux_protocol.messages import Span

from ..monitor.usage import Usage
from .files import WorkloadError
from .latencies import Histogram, Latencies
from .mix import Load, Mix
from .spec import Devices, Tenant

Progress = Callable[[float], None]
"""A callback that is given the fraction of a run that is done."""


@dataclass
class Outcome:
    """The results of one tenant, summed over its copies and their replicas."""

    tenant: Tenant
    replicas: int
    load: Load | None
    seconds: float
    usage: Usage = field(default_factory=Usage)
    latencies: Latencies = field(default_factory=Latencies)
    statuses: list[int] = field(default_factory=list)
    """The exit statuses of its commands that ended."""
    alone: "Outcome | None" = None

    def add(self, usage: Usage, latencies: Latencies) -> None:
        self.usage += usage
        self.latencies += latencies

    @cached_property
    def samples(self) -> Histogram:
        """The latencies, with each unfinished request that has waited longer than any took."""
        finished = self.latencies.finished
        return finished + self.latencies.unfinished.above(finished.worst)

    @cached_property
    def _lower_bounds(self) -> Histogram:
        """The latencies, as if every unfinished request had ended with the run."""
        return self.latencies.finished + self.latencies.unfinished

    def latency(self, percent: float) -> float | None:
        """In seconds. Unfinished requests count where they raise it, so none can hide a delay."""
        if not self.samples:
            return None
        return max(self.samples.percentile(percent), self._lower_bounds.percentile(percent)) / 1e9

    @property
    def mean(self) -> float | None:
        if not self.samples:
            return None
        return max(each.total / len(each) for each in (self.samples, self._lower_bounds)) / 1e9

    @property
    def processes(self) -> int:
        return self.tenant.count * self.replicas

    @property
    def per_second(self) -> float:
        return len(self.latencies.finished) / self.seconds

    @property
    def share(self) -> float:
        """The fraction of a device's time that the average process had on each of its devices."""
        return self.usage.device_seconds / self.seconds / self.processes / self.tenant.ranks

    @property
    def offered(self) -> float | None:
        """The share that its arrivals ask for, if the file says how long they take."""
        is_known = all(step.duration or not step.names_work for step in self.tenant.steps)
        return self.load.busy / self.replicas if self.load and is_known else None

    @property
    def slowdown(self) -> float | None:
        shared, alone = self.latency(99), self.alone and self.alone.latency(99)
        return shared / alone if shared and alone else None

    @property
    def misses(self) -> int:
        """A command's requests are its own affair, so there we go by the daemon's count."""
        return self.usage.misses if self.tenant.command else self.latencies.misses

    @property
    def is_overloaded(self) -> bool:
        """Whether more arrives than it could serve even with its devices to itself."""
        if self.load is None:
            return False
        busy, length = self.load.busy / (self.tenant.cap or 1), self.load.length
        return round(max(busy, length / self.tenant.in_flight) / self.replicas, 9) > 1

    @property
    def is_queue_growing(self) -> bool:
        """Whether a longer run would show longer latencies.

        That is so if it is overloaded, or if the least backlog rose in each quarter of the run, by
        more than chance would explain.
        """
        if self.load is None or not self.latencies.unfinished:
            return False
        _, second, third, last = self.latencies.backlog.reshape(4, -1).min(axis=1)
        is_rising = 0 < second < third < last and last - second > max(2 * sqrt(last), second / 4)
        is_queued = last > self.processes * self.tenant.in_flight
        return self.is_overloaded or bool(is_rising and is_queued)


@dataclass
class Run:
    mix: Mix
    outcomes: dict[str, Outcome]
    spans: list[Span] = field(default_factory=list)
    origin_ns: int = 0
    """When the run began, on the spans' clock."""
    is_trace_cut: bool = False
    """Whether the run had more spans than a trace holds."""

    @classmethod
    def of(cls, mix: Mix, seconds: float) -> "Run":
        tenants = {each.tenant.name: (each.tenant, each.replicas) for each in mix.members}
        return cls(
            mix,
            {name: Outcome(*each, mix.loads.get(name), seconds) for name, each in tenants.items()},
        )

    @property
    def devices(self) -> Devices:
        return self.mix.workload.devices

    @property
    def label(self) -> str:
        return self.devices.label

    def check_policy(self, name: str) -> None:
        """Fail if an installed policy broke and was replaced, since the figures are not its own."""
        if name != self.devices.policy:
            raise WorkloadError(f"the run ended under another policy: {name}")
