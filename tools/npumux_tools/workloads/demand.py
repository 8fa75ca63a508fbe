"""What a tenant asks of the devices: when its requests arrive, and what each one costs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, count, islice, repeat
from math import log
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from npumux_protocol.durations import DAY_NS, format_duration

from .files import WorkloadError
from .inputs.logs import Log, read_log
from .inputs.profiles import Kernel, read_profile
from .inputs.sheets import UNITS
from .replays import Phase, Replay, replay_of
from .spec import Step, Tenant
from .values import MOST_REPEATS, Varying, VaryingDuration

Sizes = tuple[tuple[int, int], ...]
"""For each step of one request, its duration and how often it is repeated."""

_SAMPLES = 4096
_ROWS_AT_ONCE = 4096


class Cost(NamedTuple):
    """What a request takes when it is alone, in nanoseconds."""

    busy: float
    """The time for which it holds each of its devices."""
    length: float


@dataclass(frozen=True)
class Demand:
    """A tenant, with the content of the files that it names."""

    tenant: Tenant
    log: Log | None
    replays: list[Replay | None]
    """For each step that is a profile or a collective, its timetable."""
    profiles: list[str]
    """A description of each profile, for the report."""
    disturbed: list[str]
    """The profiles that were recorded while the tenant had to wait for others."""
    empty_rows: int = 0
    """The rows of its log that were left out because they cost nothing."""
    speed: float = 1
    """The factor by which `npumux plan` has raised its traffic."""

    @classmethod
    def read(cls, tenant: Tenant, folder: Path) -> "Demand":
        replays: list[Replay | None] = []
        profiles, disturbed = [], []
        for step in tenant.steps:
            if step.profile is not None:
                kernels = read_profile(step, folder)
                replays.append(replay := replay_of(kernels, meets=tenant.ranks > 1))
                if not replay.length:
                    raise WorkloadError(f"{step.profile}: its kernels take no time")
                profiles.append(_described(step, kernels, replay))
                disturbed += [step.profile] * any(each.was_delayed for each in kernels)
            else:
                pause = step.collective
                replays.append(None if pause is None else Replay(Phase([], max(pause, 1))))
        if tenant.arrivals.csv is None:
            return cls(tenant, None, replays, profiles, disturbed)
        log = read_log(tenant.arrivals, tenant.columns, folder)
        return cls(tenant, log, replays, profiles, disturbed)._without_empty_rows()

    @property
    def is_paced(self) -> bool:
        """Whether its host waits for each step, and so cannot queue one request behind another."""
        return self.tenant.ranks > 1 or any(self.replays)

    @property
    def is_random(self) -> bool:
        varying = (each for step in self.tenant.steps for each in step.varying)
        return bool(self.tenant.arrivals.poisson) or any(each.column is None for each in varying)

    @cached_property
    def log_times(self) -> NDArray[np.int64]:
        """When its log's requests arrive in the run."""
        assert self.log is not None
        times, speed = self.log.times, self.speed * self.tenant.arrivals.speed
        if speed != 1:
            times = np.minimum(times / speed, 2**62).round().astype(np.int64)
        return times + self.tenant.start

    def rows_before(self, end: int) -> int:
        return int(np.searchsorted(self.log_times, end))

    def arrivals_in(self, duration: int) -> float | None:
        """How many requests each copy should get in a run. None if they wait for their answers."""
        if self.log is not None:
            return self.rows_before(duration)
        gap = self.tenant.arrivals.every or self.tenant.arrivals.poisson
        return gap and (duration - self.tenant.start) * self.speed / gap

    def mean_cost(self, duration: int) -> Cost:
        """The mean over the rows of its log that a run reaches, or else over a sample."""
        rows = _SAMPLES if self.log is None else max(self.rows_before(duration), 1)
        costs = [*map(self.cost, self._sample(rows))]
        return Cost(*map(fmean, zip(*costs, strict=True)))

    def longest(self) -> float:
        """The length of the longest request in a sample, or in its log."""
        rows = _SAMPLES if self.log is None else len(self.log.times)
        return max(self.cost(sizes).length for sizes in self._sample(rows))

    def cost(self, sizes: Sizes) -> Cost:
        busy = length = 0
        for replay, (duration, repeats) in zip(self.replays, sizes, strict=True):
            busy += repeats * (replay.busy if replay else duration)
            length += repeats * (replay.length if replay else duration)
        return Cost(busy, length)

    def times(self, seed: int, copy: int) -> Iterator[int]:
        """When one copy's requests arrive, unless they wait for their answers."""
        tenant, arrivals = self.tenant, self.tenant.arrivals
        if arrivals.every is not None:
            period = max(round(arrivals.every / self.speed), 1)
            return count(tenant.start + period * copy // tenant.count, period)
        if arrivals.poisson is not None:
            draw, gap = Random(f"{seed} {copy} {tenant.name}").expovariate, arrivals.poisson
            gaps = (round(draw(1) * gap / self.speed) for _ in count())
            return islice(accumulate(gaps, initial=tenant.start), 1, None)
        return iter(()) if self.log is None else _integers(self.log_times)

    def sizes(self, seed: str, rows: slice = slice(None)) -> Iterator[Sizes]:
        """What each request costs. Those that come from a log are for these rows of it."""
        steps = self.tenant.steps
        random = Random(f"{seed} sizes of {self.tenant.name}")
        pairs = (
            zip(*(self._amounts(each, random, rows) for each in _amounts_of(step)), strict=False)
            for step in steps
        )
        sizes: Iterator[Any] = zip(*pairs, strict=False)
        return sizes if any(step.varying for step in steps) else repeat(next(sizes, ()))

    def _sample(self, rows: int) -> Iterator[Sizes]:
        return islice(
            self.sizes("sample"), rows if any(s.varying for s in self.tenant.steps) else 1
        )

    def _amounts(self, amount: int | Varying, random: Random, rows: slice) -> Iterator[int]:
        if isinstance(amount, int):
            return repeat(amount)
        if amount.column is not None:
            return _integers(self._column(amount)[rows])
        return (min(max(round(_draw(amount, random)), 1), _most(amount)) for _ in count())

    def _column(self, amount: Varying) -> NDArray[np.int64]:
        """A column's values as nanoseconds or as repeats, rounded up."""
        assert self.log is not None
        values, unit = self.log.columns[str(amount.column)]
        where = f"{self.tenant.name}: the column {amount.column!r}"
        if not isinstance(amount, VaryingDuration):
            unit = 1
        elif (unit := UNITS[amount.unit] if amount.unit else unit) is None:
            raise WorkloadError(f'{where} needs a unit, such as unit = "ms"')
        amounts = np.ceil((values * unit * amount.scale).round(6))
        if amounts.max() > _most(amount):
            raise WorkloadError(f"{where} has {values.max():g}, which is too much for one request")
        return amounts.astype(np.int64)

    def _without_empty_rows(self) -> "Demand":
        """BurstGPT logs a failed request with no tokens. It would count as an instant answer."""
        assert self.log is not None
        if not self.tenant.columns:
            return self
        lengths = (self.cost(sizes).length for sizes in self.sizes("sample"))
        kept = np.fromiter(lengths, bool, len(self.log.times))
        if not kept.any():
            raise WorkloadError(f"{self.tenant.name}: no row of its log costs anything")
        columns = {
            name: each._replace(values=each.values[kept]) for name, each in self.log.columns.items()
        }
        log = self.log._replace(times=self.log.times[kept], columns=columns)
        return replace(self, log=log, empty_rows=int((~kept).sum()))


def _amounts_of(step: Step) -> tuple[int | Varying, int | Varying]:
    """A step without a stated duration counts as a nanosecond, so that it is not skipped."""
    return step.duration or 1, step.repeat


def _most(amount: Varying) -> int:
    return DAY_NS if isinstance(amount, VaryingDuration) else MOST_REPEATS


def _draw(amount: Varying, random: Random) -> float:
    if amount.exponential is not None:
        return random.expovariate(1 / amount.exponential)
    if amount.lognormal is not None:
        return random.lognormvariate(log(amount.lognormal), amount.sigma)
    if amount.uniform is not None:
        return random.randint(*amount.uniform)
    return random.choice(amount.choice or [])


def _integers(values: NDArray[np.int64]) -> Iterator[int]:
    """Python's own integers are faster to compute with, but a list of them all would be large."""
    parts: Iterable[list[int]] = (
        values[start : start + _ROWS_AT_ONCE].tolist()
        for start in range(0, len(values), _ROWS_AT_ONCE)
    )
    return chain.from_iterable(parts)


def _described(step: Step, kernels: list[Kernel], replay: Replay) -> str:
    counts = {
        "kernel": sum(not each.is_collective for each in kernels),
        "collective": sum(each.is_collective for each in kernels),
        "stream": len({each.stream for each in kernels if not each.is_collective}),
        "step": len({each.step for each in kernels} - {None}),
    }
    parts = ", ".join(f"{n:,} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)
    length, busy = format_duration(replay.length / 1e9), replay.busy / max(replay.length, 1)
    return f"{step.profile} takes {length} and holds the device for {busy:.0%} of it ({parts})"
