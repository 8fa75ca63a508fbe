"""Draws each run as a column: latencies, shares, and a stretch of one device's timeline."""

from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogFormatter, NullFormatter

from npumux_protocol.durations import format_duration
from npumux_protocol.messages import Span, SpanKind

from ..text import printable
from .results import Outcome, Run

TENANTS_SHOWN = 10
_POINTS = 500
_WAITING = "0.8"


def plain_style() -> AbstractContextManager[None]:
    """A style in which a tenant's name is never read as a formula."""
    return matplotlib.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    )


def draw(runs: list[Run], path: Path) -> None:
    names = [*runs[0].outcomes][:TENANTS_SHOWN]
    with plain_style():
        rows_height = 0.5 + 0.3 * len(names)
        figure = Figure(
            figsize=(max(3.2 * len(runs), 7), 4.4 + 2 * rows_height), layout="constrained"
        )
        grid = figure.subplots(
            3,
            len(runs),
            sharex="row",
            sharey="row",
            squeeze=False,
            height_ratios=(2.4, rows_height, rows_height),
        )
        window = max(map(_window, runs))
        for run, (latencies, shares, timeline) in zip(runs, grid.T, strict=True):
            outcomes = [run.outcomes[name] for name in names]
            latencies.set_title(run.label, fontweight="bold")
            _latencies(latencies, outcomes)
            _shares(shares, outcomes)
            _timeline(timeline, run, names, window)
        grid[0][0].set_ylabel("requests that are slower")
        for axes in grid[1:, 0]:
            axes.set_yticks(range(len(names)), [printable(name)[:24] for name in names])
            axes.set_ylim(len(names) - 0.5, -0.5)
        colours = [*(f"C{index}" for index in range(len(names))), _WAITING]
        keys: list[Artist] = [Patch(color=colour) for colour in colours]
        labels = [printable(name)[:24] for name in names] + ["waiting for the device"]
        if any(each.alone for each in runs[0].outcomes.values()):
            keys, labels = [*keys, Line2D([], [], color="0.3", linestyle=":")], [*labels, "alone"]
        if any(each.tenant.expect.percentiles for each in runs[0].outcomes.values()):
            keys.append(Line2D([], [], color="0.3", linestyle="", marker="x"))
            labels.append("limit")
        figure.legend(
            keys, labels, loc="outside lower center", ncols=min(len(keys), 4), frameon=False
        )
        figure.savefig(path, dpi=110)


def _latencies(axes: Axes, outcomes: list[Outcome]) -> None:
    """Draw how many requests are slower than each latency. Each nine gets the same height."""
    for index, outcome in enumerate(outcomes):
        for each, line in ((outcome, "-"), (outcome.alone, ":")):
            if each and each.samples:
                slower = np.geomspace(99.9, 50 / len(each.samples), _POINTS)
                times = [(each.latency(100 - percent) or 0) * 1000 for percent in slower.tolist()]
                axes.plot(times, slower, line, color=f"C{index}")
        for key, limit in outcome.tenant.expect.percentiles.items():
            if beyond := 100 - float(key[1:]):
                axes.plot(limit / 1e6, beyond, "x", color=f"C{index}")
    axes.set(xscale="log", yscale="log", xlabel="latency, ms")
    plain_numbers(axes.xaxis)
    axes.yaxis.set(
        major_formatter=FuncFormatter(lambda value, _: f"{value:g}%"),
        minor_formatter=NullFormatter(),
    )
    axes.grid(alpha=0.3)


class _PlainNumbers(LogFormatter):
    """Labels the ticks that `LogFormatter` would, with numbers such as 20,000 and not powers."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:,.10g}"


def plain_numbers(axis: Axis) -> None:
    axis.set(major_formatter=_PlainNumbers(), minor_formatter=_PlainNumbers())


def _shares(axes: Axes, outcomes: list[Outcome]) -> None:
    rows = range(len(outcomes))
    bars = axes.barh(
        rows, [100 * each.share for each in outcomes], 0.7, color=[f"C{row}" for row in rows]
    )
    axes.bar_label(bars, fmt="%.1f%%", padding=3)
    axes.set(xlim=(0, 125), xticks=[0, 50, 100], xlabel="share of a device, %")


def _timeline(axes: Axes, run: Run, names: list[str], window: int) -> None:
    own = _of_first_device(run.spans)
    start = min((span.start_ns for span in own), default=0)
    shown = [span for span in own if span.start_ns < start + window]
    for row, name in enumerate(names):
        for kind, height, colour in (
            (SpanKind.READY, 0.25, _WAITING),
            (SpanKind.RUN, 0.7, f"C{row}"),
        ):
            bars = [
                ((span.start_ns - start) / 1e6, (span.end_ns - span.start_ns) / 1e6)
                for span in shown
                if span.kind == kind
                and name in (span.tenant_name, span.tenant_name.rpartition(" #")[0])
            ]
            axes.broken_barh(bars, (row - height / 2, height), color=colour, linewidth=0.2)
    first = max(start - run.origin_ns, 0)
    times = first, first + window, run.mix.workload.duration
    begin, end, whole = (format_duration(each / 1e9) for each in times)
    where = f"device {own[0].device if own else 0}, from {begin} to {end} of {whole}"
    axes.set(xlim=(0, window / 1e6), xlabel=f"time, ms\n{where}")


def _of_first_device(spans: list[Span]) -> list[Span]:
    device = min((span.device for span in spans), default=0)
    return [span for span in spans if span.device == device]


def _window(run: Run) -> int:
    """The length of the timeline: a few requests of each tenant, unless the quickest would blur."""
    outcomes = [each for each in run.outcomes.values() if each.latencies.finished]
    gaps = [each.processes / each.per_second for each in outcomes]
    whole = next(iter(run.outcomes.values())).seconds
    if run.is_trace_cut:
        own = _of_first_device(run.spans)
        whole = min(whole, (own[-1].end_ns - own[0].start_ns) / 1e9)
    return round(1e9 * min(3 * max(gaps, default=whole), 30 * min(gaps, default=whole), whole))
