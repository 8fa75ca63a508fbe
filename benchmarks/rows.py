"""A line of the table, and the arithmetic behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import ceil
from statistics import median, quantiles
from typing import Self, TypeVar

ROUNDS = 5
TAIL_SAMPLES = 1000
"""A P99 is taken from at least this many latencies."""

T = TypeVar("T")


@dataclass
class Spread:
    """Over the rounds."""

    median: float
    least: float
    most: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        return cls(median(values), min(values), max(values))

    def __str__(self) -> str:
        middle, least, most = map(_number, (self.median, self.least, self.most))
        return middle if least == most else f"{middle} ({least}-{most})"


@dataclass
class Row:
    measure: str
    result: Spread
    control: Spread | None
    """The baseline against itself."""
    reach: str
    detail: str


def interleaved(*trials: Callable[[], T], rounds: int = ROUNDS) -> list[list[T]]:
    """Each trial's results over the rounds. The order rotates, so drift favours none of them."""
    results: list[list[T]] = [[] for _ in trials]
    for round_number in range(rounds):
        for offset in range(len(trials)):
            index = (round_number + offset) % len(trials)
            results[index].append(trials[index]())
    return results


def ratio_row(
    measure: str,
    reach: str,
    show: Callable[[float], str],
    ours: Sequence[float],
    baseline: Sequence[float],
    baseline_again: Sequence[float] = (),
) -> Row:
    control = _ratios(baseline_again, baseline) if baseline_again else None
    detail = f"{show(median(ours))} / {show(median(baseline))}"
    return Row(measure, _ratios(ours, baseline), control, reach, detail)


def percentile_row(
    measure: str, percent: int, reach: str, *series: Sequence[Sequence[float]]
) -> Row:
    """From each round's latencies: ours, the baseline's, and the baseline's again."""
    picked = (
        [quantiles(each, n=100, method="inclusive")[percent - 1] for each in rounds]
        for rounds in series
    )
    return ratio_row(f"{measure}, P{percent}", reach, duration, *picked)


def pooled(rounds: Sequence[Sequence[float]], least: int) -> list[list[float]]:
    """Joins consecutive rounds, so that each has at least that many samples."""
    step = ceil(least / len(rounds[0]))
    return [[*chain(*rounds[at : at + step])] for at in range(0, len(rounds) - step + 1, step)]


def steps_per_second(ends: Sequence[float]) -> float:
    """From the times at which a program's steps ended."""
    return (len(ends) - 1) / (ends[-1] - ends[0]) if len(ends) > 1 else 0


def value_row(measure: str, reach: str, values: Sequence[float], detail: str) -> Row:
    return Row(measure, Spread.of(values), None, reach, detail)


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms" if seconds >= 0.01 else f"{seconds * 1e6:.0f} µs"


def rate(per_second: float) -> str:
    return f"{per_second:,.{2 if per_second < 10 else 0}f}/s"


def _ratios(above: Sequence[float], below: Sequence[float]) -> Spread:
    return Spread.of([first / second for first, second in zip(above, below, strict=True)])


def _number(value: float) -> str:
    return f"{value:.{1 if value >= 10 else 2 if abs(value) >= 0.1 else 3 if value else 0}f}"
