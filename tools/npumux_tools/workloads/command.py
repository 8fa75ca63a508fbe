"""`npumux workload` and `npumux demo`: run a workload file, and print and save the results."""

import json
from importlib.util import find_spec
from pathlib import Path

import click

from npumux_protocol.durations import format_duration

from ..interrupts import unwind_on_sigterm
from ..monitor.trace import write_trace
from ..outputs import check_writable
from . import report
from .files import WorkloadError, read_workload
from .mix import level_warning
from .results import Run
from .runner import run_workload

DEMO = Path(__file__).with_name("demo.toml")
DEMO_POLICIES = "none,priority/1,priority/2,priority/3"


def run_file(
    path: Path,
    policies: str | None = None,
    simulate: bool = False,
    seed: int | None = None,
    as_json: bool = False,
    plot: Path | None = None,
    trace: Path | None = None,
) -> bool:
    """Run a workload file, and return whether every expectation was met."""
    workload = read_workload(path)
    if seed is not None:
        workload = workload.model_copy(update={"seed": seed})
    if plot is not None:
        check_plottable(plot)
    for output in filter(None, (plot, trace)):
        check_writable(output, but_not=path)
    unwind_on_sigterm()
    runs = run_workload(workload, path.parent, policies, simulate, bool(plot or trace))
    mix = runs[0].mix
    levels = [run.devices.preempt for run in runs]
    warnings = [*mix.warnings(), *level_warning(mix.demands, levels)]
    if as_json:
        click.echo(json.dumps({**report.as_json(runs, simulate), "warnings": warnings}, indent=2))
    else:
        report.show(runs, simulate)
    report.warn(warnings)
    if trace is not None:
        write_trace(trace, {run.label if len(runs) > 1 else "": run.spans for run in runs})
        report.warn(_cut_trace(run) for run in runs if run.is_trace_cut)
    if plot is not None:
        from .plot import draw

        draw(runs, plot)
    return report.has_passed(runs)


def _cut_trace(run: Run) -> str:
    ends = {span.device: span.end_ns for span in run.spans}
    start = min(span.start_ns for span in run.spans)
    covered = format_duration((min(ends.values()) - start) / 1e9)
    return (
        f"The trace of {run.label} is full, and covers only the first {covered} that are measured."
    )


def check_plottable(path: Path) -> None:
    if find_spec("matplotlib") is None:
        raise WorkloadError("--plot needs matplotlib, which is in npumux's extra named plot")
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise WorkloadError("--plot: the file's name must end in .png, .svg or .pdf")
