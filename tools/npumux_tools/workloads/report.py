"""Formats the results of a workload's runs, as a table or as JSON."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import click
from rich.text import Text

from npumux_protocol.waits import percentile

from .. import tables
from ..text import printable
from .mix import Mix, ranges
from .results import Outcome, Run
from .verdicts import verdicts


def show(runs: list[Run], is_simulated: bool) -> None:
    console, mix = tables.console(), runs[0].mix
    if mix.workload.about:
        console.print(Text(printable(" ".join(mix.workload.about.split())) + "\n"))
    if facts := [*inputs(mix), *placement(mix)]:
        console.print(Text("\n".join(map(printable, facts)) + "\n"))
    rows = []
    for name, outcome in runs[0].outcomes.items():
        labelled = [("alone", outcome.alone)] if outcome.alone else []
        for index, (label, each) in enumerate(
            [*labelled, *((run.label, run.outcomes[name]) for run in runs)]
        ):
            title = "" if index else printable(_times(name, each.processes))
            rows.append({"NAME": title, "POLICY": label, **_cells(each)})
    headings = [name for name in rows[0] if any(row[name] != "" for row in rows)]
    console.print(tables.table(headings, ([row[name] for name in headings] for row in rows)))
    console.print()
    for run in runs:
        under = f" under {run.label}" * (len(runs) > 1)
        for verdict in verdicts(run):
            text = str(verdict._replace(tenant=verdict.tenant + under))
            console.print(verdict_word(verdict.is_met), Text(printable(text)))
        for name, outcome in run.outcomes.items():
            if outcome.is_queue_growing:
                left = len(outcome.latencies.unfinished)
                text = f"{name}{under}: its queue is still growing, and ends at {left:,} requests."
                console.print(Text(printable(text), "yellow"))
    seed = mix.workload.seed
    clock = f"virtual, from seed {seed}" if is_simulated else "this machine's, not an NPU's"
    console.print(f"Latency counts from the planned arrival. Times are {clock}.")


def verdict_word(is_met: bool) -> Text:
    return Text("met   ", "green") if is_met else Text("FAILED", "bold red")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)


def inputs(mix: Mix) -> Iterator[str]:
    """Say what was taken from each log and profile."""
    for demand in mix.demands:
        name = demand.tenant.name
        if (log := demand.log) is not None:
            yield (
                f"{name}: {mix.rows_used(demand):,} of the {log.rows:,} rows of "
                f"{demand.tenant.arrivals.csv}"
                + f", timed by {log.heading}" * bool(log.heading)
                + f" ({demand.empty_rows:,} more cost nothing)" * bool(demand.empty_rows)
            )
        yield from (f"{name}: {each}" for each in demand.profiles)


def placement(mix: Mix) -> Iterator[str]:
    """Say who uses which of several devices. Those that are alike share a line."""
    if mix.workload.devices.count == 1:
        return
    alike = defaultdict[str, list[int]](list)
    for number, (residents, offered) in enumerate(zip(mix.residents(), mix.offered(), strict=True)):
        names = ", ".join(_times(*each) for each in residents.items()) or "idle"
        alike[names + f" (arrivals ask for {offered:.0%})" * (offered >= 0.005)].append(number)
    for text, numbers in alike.items():
        yield f"device {ranges(numbers)}: {text}"


def as_json(runs: list[Run], is_simulated: bool) -> dict[str, Any]:
    mix = runs[0].mix
    devices = zip(mix.residents(), mix.offered(), strict=True)
    return {
        "simulated": is_simulated,
        "seed": mix.workload.seed,
        "passed": has_passed(runs),
        "duration_seconds": mix.workload.duration / 1e9,
        "devices": [{"tenants": residents, "offered": offered} for residents, offered in devices],
        "logs": [
            {"tenant": each.tenant.name, "rows": each.log.rows, "rows_used": mix.rows_used(each)}
            for each in mix.demands
            if each.log is not None
        ],
        "runs": [
            {
                "policy": run.devices.policy,
                "preempt": run.devices.preempt,
                "tenants": [_fields(each) for each in run.outcomes.values()],
                "expectations": [each._asdict() for each in verdicts(run)],
            }
            for run in runs
        ],
    }


def has_passed(runs: list[Run]) -> bool:
    return all(verdict.is_met for run in runs for verdict in verdicts(run))


def _times(name: str, count: int) -> str:
    return name if count == 1 else f"{name} x{count}"


def _cells(outcome: Outcome) -> dict[str, object]:
    finished, unfinished = len(outcome.latencies.finished), len(outcome.latencies.unfinished)
    is_behind = len(outcome.samples) > finished or unfinished > max(finished // 10, 64)
    is_behind |= outcome.is_queue_growing
    return {
        "DONE": f"{finished}/{finished + unfinished}" if is_behind else finished,
        "P50": tables.duration(outcome.latency(50)),
        "P99": tables.duration(outcome.latency(99)),
        "WORST": tables.duration(outcome.latency(100)),
        "/ALONE": f"{outcome.slowdown:.2f}" if outcome.slowdown else "",
        "OFFERED": "" if outcome.offered is None else f"{outcome.offered:.1%}",
        "SHARE": f"{outcome.share:.1%}",
        "WAIT P99": tables.duration(percentile(outcome.usage.waits, 99)),
        "MISSED": outcome.misses if outcome.tenant.deadline else "",
    }


def _fields(outcome: Outcome) -> dict[str, Any]:
    return {
        "name": outcome.tenant.name,
        "count": outcome.tenant.count,
        "replicas": outcome.replicas,
        "finished": len(outcome.latencies.finished),
        "unfinished": len(outcome.latencies.unfinished),
        "is_queue_growing": outcome.is_queue_growing,
        "per_second": outcome.per_second,
        "mean_seconds": outcome.mean,
        "p50_seconds": outcome.latency(50),
        "p99_seconds": outcome.latency(99),
        **{
            f"{key}_seconds": outcome.latency(float(key[1:]))
            for key in outcome.tenant.expect.percentiles
        },
        "worst_seconds": outcome.latency(100),
        "p99_slowdown": outcome.slowdown,
        "offered": outcome.offered,
        "share": outcome.share,
        "wait_p50_seconds": percentile(outcome.usage.waits, 50),
        "wait_p99_seconds": percentile(outcome.usage.waits, 99),
        "preemptions": outcome.usage.preemptions,
        "deadline_misses": outcome.misses,
        "alone": outcome.alone and _fields(outcome.alone),
    }
