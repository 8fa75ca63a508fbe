"""Draws each expected latency against the rate of requests, with its limit."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from ...text import printable
from ..plot import plain_numbers, plain_style
from .report import per_second
from .search import Answer
from .trials import Question, Result

_MOST_PANELS = 4


def draw(
    question: Question,
    answers: Sequence[Answer],
    curves: Sequence[dict[float, list[Result]]],
    path: Path,
) -> None:
    """A line is the median over the seeds, and its band their range."""
    limits = [*question.latency_limits().items()][:_MOST_PANELS]
    with plain_style():
        figure = Figure(figsize=(max(4.5 * len(limits), 7), 5), layout="constrained")
        panels = figure.subplots(1, len(limits), squeeze=False)[0]
        for axes, ((tenant, key), limit) in zip(panels, limits, strict=True):
            for index, (answer, curve) in enumerate(zip(answers, curves, strict=True)):
                base, colour = per_second(question, answer), f"C{index}"
                points = _points(curve, tenant, key)
                rates, seeds = [base * speed for speed in points], [*points.values()]
                label = printable(f"{answer.option.label}, on {answer.devices}")
                axes.plot(rates, [*map(median, seeds)], "o-", color=colour, label=label)
                axes.fill_between(
                    rates, [*map(min, seeds)], [*map(max, seeds)], color=colour, alpha=0.2
                )
                if answer.speed:
                    axes.axvline(base * answer.speed, color=colour, linestyle=":")
            axes.plot([], [], ":", color="0.3", label="highest rate")
            axes.axhline(limit / 1e6, color="black", linestyle="--", label="limit")
            axes.set(yscale="log", xlabel="requests a second", ylabel="latency, ms", xlim=0)
            axes.set_title(printable(f"{tenant}: {key}"), fontweight="bold")
            plain_numbers(axes.yaxis)
            axes.grid(alpha=0.3)
        figure.legend(
            *panels[0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=2,
            frameon=False,
        )
        figure.savefig(path, dpi=110)


def _points(curve: dict[float, list[Result]], tenant: str, key: str) -> dict[float, list[float]]:
    """For each speed, every seed's milliseconds. A trial that was overloaded has none."""
    points = defaultdict[float, list[float]](list)
    for speed, results in curve.items():
        for verdict in (each for result in results for each in result.verdicts):
            if (verdict.tenant, verdict.key) == (tenant, key) and verdict.value:
                points[speed].append(verdict.value * 1000)
    return points
