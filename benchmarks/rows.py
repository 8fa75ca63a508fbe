"""A line of the table, and the arithmetic behind it."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple, TypeVar

ROUNDS = 5

T = TypeVar("T")


class Row(NamedTuple):
    measure: str
    result: str
    spread: str
    control: str
    reach: str
    detail: str


def interleaved(*trials: Callable[[], T]) -> list[list[T]]:
    """Each trial's results over the rounds. The order rotates, so drift favours none of them."""
    results: list[list[T]] = [[] for _ in trials]
    for round_number in range(ROUNDS):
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
    ratios = _ratios(ours, baseline)
    control = ""
    if baseline_again:
        controls = _ratios(baseline_again, baseline)
        control = f"{median(controls):.2f} ({_spread(controls)})"
    detail = f"{show(median(ours))} / {show(median(baseline))}"
    return Row(measure, _number(median(ratios)), _spread(ratios), control, reach, detail)


def value_row(measure: str, reach: str, values: Sequence[float], detail: str) -> Row:
    return Row(measure, _number(median(values)), _spread(values), "", reach, detail)


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:.0f} µs"


def _ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [first / second for first, second in zip(above, below, strict=True)]


def _spread(ratios: Sequence[float]) -> str:
    return f"{_number(min(ratios))}-{_number(max(ratios))}"


def _number(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 10 else 2 if abs(ratio) >= 0.1 else 3}f}"
