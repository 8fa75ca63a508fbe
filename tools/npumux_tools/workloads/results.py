"""The results of a workload's run, and their comparison with its expectations."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from statistics import fmean
from typing import NamedTuple

from npumux_protocol.durations import format_duration
from npumux_protocol.messages import Span

from ..monitor.usage import Usage
from .arrivals import Latencies, Member
from .files import WorkloadError
from .spec import Devices, Tenant

Progress = Callable[[float], None]
"""A callback that is given the fraction of a run that is done."""


class Verdict(NamedTuple):
    tenant: str
    key: str
    limit: str
    got: str
    is_met: bool


@dataclass
class Outcome:
    """The results of one tenant, summed over its copies."""

    tenant: Tenant
    seconds: float
    usage: Usage = field(default_factory=Usage)
    latencies: Latencies = field(default_factory=Latencies)
    statuses: list[int] = field(default_factory=list)
    """The exit statuses of its commands that ended."""
    alone: "Outcome | None" = None

    def add(self, usage: Usage, latencies: Latencies) -> None:
        self.usage += usage
        self.latencies.finished += latencies.finished
        self.latencies.unfinished += latencies.unfinished

    @cached_property
    def samples(self) -> list[int]:
        """The sorted latencies.

        An unfinished request is included once it has waited longer than any finished one took, so
        that a starved tenant does not look fast.
        """
        slowest = max(self.latencies.finished, default=0)
        return sorted(
            [*self.latencies.finished, *filter(slowest.__lt__, self.latencies.unfinished)]
        )

    def latency(self, percent: float) -> float | None:
        return (
            self.samples[ceil(len(self.samples) * percent / 100) - 1] / 1e9
            if self.samples
            else None
        )

    @property
    def mean(self) -> float | None:
        return fmean(self.samples) / 1e9 if self.samples else None

    @property
    def share(self) -> float:
        """The fraction of one device's time that the average copy had."""
        return self.usage.device_seconds / self.seconds / self.tenant.count

    @property
    def slowdown(self) -> float | None:
        shared, alone = self.latency(99), self.alone and self.alone.latency(99)
        return shared / alone if shared and alone else None

    def verdicts(self) -> Iterator[Verdict]:
        expect, percent = self.tenant.expect, "{:.1%}".format
        checks: list[tuple[str, float | None, float | None, Callable[[float], str]]] = [
            ("p50", expect.p50 and expect.p50 / 1e9, self.latency(50), format_duration),
            ("p99", expect.p99 and expect.p99 / 1e9, self.latency(99), format_duration),
            ("p99_slowdown", expect.p99_slowdown, self.slowdown, "{:.2f}".format),
            ("min_share", expect.min_share, self.share, percent),
            ("max_share", expect.max_share, self.share, percent),
            ("max_misses", expect.max_misses, self.usage.misses, str),
        ]
        for key, limit, got, show in checks:
            if limit is not None:
                is_met = got is not None and (
                    round(got, 9) >= limit if key == "min_share" else round(got, 9) <= limit
                )
                yield Verdict(
                    self.tenant.name,
                    key,
                    show(limit),
                    "nothing" if got is None else show(got),
                    is_met,
                )
        for status in sorted(set(self.statuses) - {0}):
            yield Verdict(self.tenant.name, "exit status", "0", str(status), False)


@dataclass
class Run:
    devices: Devices
    outcomes: dict[str, Outcome]
    spans: list[Span] = field(default_factory=list)
    dropped_spans: int = 0

    @classmethod
    def of(cls, devices: Devices, members: Iterable[Member], seconds: float) -> "Run":
        return cls(devices, {each.tenant.name: Outcome(each.tenant, seconds) for each in members})

    @property
    def label(self) -> str:
        level = self.devices.preempt
        return self.devices.policy + ("" if level == 3 else f"/{level}")

    def check_policy(self, name: str) -> None:
        """Fail if an installed policy broke and was replaced, since the figures are not its own."""
        if name != self.devices.policy:
            raise WorkloadError(f"the run ended under another policy: {name}")

    def verdicts(self) -> list[Verdict]:
        return [verdict for outcome in self.outcomes.values() for verdict in outcome.verdicts()]
