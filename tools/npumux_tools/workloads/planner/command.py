"""`npumux plan`: answer what a workload file leaves open, and print and draw the answers."""

import json
from pathlib import Path

import click

from ...interrupts import unwind_on_sigterm
from ...outputs import check_writable
from ..command import check_plottable
from ..demand import Demand
from ..files import WorkloadError, read_workload
from ..mix import level_warning
from ..report import warn
from ..runner import progress_bar
from . import report
from .pool import pool_for
from .search import Search
from .trials import Question

_MOST_CURVES = 6


def plan_file(path: Path, as_json: bool = False, plot: Path | None = None) -> bool:
    """Plan for a workload file, and return whether any option meets every expectation."""
    workload = read_workload(path)
    question = Question(workload, [Demand.read(each, path.parent) for each in workload.tenants])
    question.check()
    if plot is not None:
        check_plottable(plot)
        check_writable(plot, but_not=path)
        if not (question.scaled and question.latency_limits()):
            raise WorkloadError("--plot needs arrivals at a rate, and an expected latency")
    unwind_on_sigterm()
    with pool_for(question) as pool, progress_bar() as bar:
        search = Search(question, pool, bar)
        answers = search.answers()
        drawn = [each for each in answers if each.speeds and plot][:_MOST_CURVES]
        curves = search.curves(drawn)
    levels = [each.mix.workload.devices.preempt for each in answers if each.mix]
    best = answers[0].mix
    warnings = [*(best.warnings() if best else ()), *level_warning(question.demands, levels)]
    if as_json:
        fields = report.as_json(question, answers)
        click.echo(json.dumps({**fields, "warnings": warnings}, indent=2))
    else:
        report.show(question, answers)
    warn(warnings)
    if plot is not None:
        from .plot import draw

        draw(question, drawn, curves, plot)
    return not answers[0].failure
