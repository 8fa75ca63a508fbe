"""Compares a run's results with its expectations. One that the run cannot support is not met."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from npumux_protocol.durations import format_duration

from .results import Outcome, Run
from .spec import Expect

FEWEST_REQUESTS = 10


class Verdict(NamedTuple):
    tenant: str
    key: str
    limit: str
    got: str
    is_met: bool
    value: float | None = None
    """What it got, as a number. Times are in seconds."""

    def __str__(self) -> str:
        return f"{self.tenant}: {self.key} {self.limit}, got {self.got}"


def verdicts(run: Run) -> list[Verdict]:
    return [verdict for outcome in run.outcomes.values() for verdict in _judge(outcome)]


def requests_for(expect: Expect) -> int:
    """The fewest requests on which all of these expectations can be met."""
    percents = [key[1:] for key in expect.percentiles] + ["99"] * bool(expect.p99_slowdown)
    return max(map(_needed_for, percents), default=FEWEST_REQUESTS)


def _needed_for(percent: str) -> int:
    """A percentile says something only if at least one request can lie beyond it."""
    tail = 1 - Fraction(percent) / 100
    return max(ceil(1 / tail) if tail else 0, FEWEST_REQUESTS)


def _judge(outcome: Outcome) -> Iterator[Verdict]:
    tenant, expect = outcome.tenant, outcome.tenant.expect

    def verdict(
        key: str, limit: float, got: float | None, show: Callable[[float], str], needs: int = 0
    ) -> Verdict:
        if got is None:
            return Verdict(tenant.name, key, show(limit), "nothing", False)
        excess = round(limit - got if key.startswith("min_") else got - limit, 9)
        doubt = _doubt(outcome, needs) if needs and excess <= 0 else ""
        is_met = excess <= 0 and not doubt
        return Verdict(tenant.name, key, show(limit), show(got) + doubt, is_met, got)

    for key, limit in expect.percentiles.items():
        got = outcome.latency(float(key[1:]))
        yield verdict(key, limit / 1e9, got, format_duration, _needed_for(key[1:]))
    if expect.mean is not None:
        yield verdict("mean", expect.mean / 1e9, outcome.mean, format_duration, FEWEST_REQUESTS)
    if (most := expect.p99_slowdown) is not None:
        yield verdict("p99_slowdown", most, outcome.slowdown, "{:.2f}".format, _needed_for("99"))
    if expect.min_rate is not None:
        # The rate is kept as a whole number of nanoseconds, which may have been rounded down.
        least = 1e9 / (expect.min_rate + 0.5)
        yield verdict("min_rate", least, outcome.per_second, format_rate)
    for key, share in (("min_share", expect.min_share), ("max_share", expect.max_share)):
        if share is not None:
            yield verdict(key, share, outcome.share, "{:.1%}".format)
    if expect.max_misses is not None:
        if tenant.deadline or tenant.command:
            needs = 0 if tenant.command else FEWEST_REQUESTS
            yield verdict("max_misses", expect.max_misses, outcome.misses, str, needs)
        else:
            nothing = "nothing, since it has no deadline"
            yield Verdict(tenant.name, "max_misses", str(expect.max_misses), nothing, False)
    for status in sorted(set(outcome.statuses) - {0}):
        yield Verdict(tenant.name, "exit status", "0", str(status), False)


def _doubt(outcome: Outcome, needs: int) -> str:
    """Why a figure that is within its limit cannot be trusted, if there is a reason."""
    if outcome.tenant.command is not None:
        return ", but a command had not ended" * bool(outcome.latencies.unfinished)
    if (finished := len(outcome.latencies.finished)) < needs:
        return f", but it needs {needs:,} requests and rests on {finished:,}"
    return ", but its queue is still growing" * outcome.is_queue_growing


def format_rate(per_second: float) -> str:
    return f"{per_second:,.0f}/s" if per_second >= 99.95 else f"{per_second:#.3g}/s"
