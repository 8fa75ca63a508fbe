"""Formats the results of a workload's runs, as a table or as JSON."""

from typing import Any

from rich.text import Text

from npumux_protocol.waits import percentile

from .. import tables
from ..text import printable
from .results import Outcome, Run
from .spec import Workload


def show(workload: Workload, runs: list[Run], is_simulated: bool) -> None:
    console = tables.console()
    if workload.about:
        console.print(Text(printable(" ".join(workload.about.split())) + "\n"))
    rows = []
    for name, outcome in runs[0].outcomes.items():
        labelled = [("alone", outcome.alone)] if outcome.alone else []
        for index, (label, each) in enumerate(
            [*labelled, *((run.label, run.outcomes[name]) for run in runs)]
        ):
            copies = f" x{each.tenant.count}" * (each.tenant.count > 1)
            rows.append(
                {"NAME": "" if index else printable(name) + copies, "POLICY": label, **_cells(each)}
            )
    headings = [name for name in rows[0] if any(row[name] != "" for row in rows)]
    console.print(tables.table(headings, ([row[name] for name in headings] for row in rows)))
    console.print()
    for run in runs:
        for tenant, key, limit, got, is_met in run.verdicts():
            where = printable(f"{tenant} under {run.label}" if len(runs) > 1 else tenant)
            word = Text("met   ", "green") if is_met else Text("FAILED", "bold red")
            console.print(word, Text(f"{where}: {key} {limit}, got {got}"))
    clock = (
        f"virtual, from seed {workload.seed}" if is_simulated else "this machine's, not an NPU's"
    )
    console.print(f"Latency counts from the planned arrival. Times are {clock}.")


def as_json(workload: Workload, runs: list[Run], is_simulated: bool) -> dict[str, Any]:
    return {
        "simulated": is_simulated,
        "seed": workload.seed,
        "passed": has_passed(runs),
        "runs": [
            {
                "policy": run.devices.policy,
                "preempt": run.devices.preempt,
                "tenants": [_fields(each) for each in run.outcomes.values()],
                "expectations": [each._asdict() for each in run.verdicts()],
            }
            for run in runs
        ],
    }


def has_passed(runs: list[Run]) -> bool:
    return all(verdict.is_met for run in runs for verdict in run.verdicts())


def _cells(outcome: Outcome) -> dict[str, object]:
    finished, unfinished = map(len, (outcome.latencies.finished, outcome.latencies.unfinished))
    is_behind = len(outcome.samples) > finished or unfinished > max(finished // 10, 64)
    return {
        "DONE": f"{finished}/{finished + unfinished}" if is_behind else finished,
        "P50": tables.duration(outcome.latency(50)),
        "P99": tables.duration(outcome.latency(99)),
        "WORST": tables.duration(outcome.latency(100)),
        "/ALONE": f"{outcome.slowdown:.2f}" if outcome.slowdown else "",
        "SHARE": f"{outcome.share:.1%}",
        "WAIT P99": tables.duration(percentile(outcome.usage.waits, 99)),
        "MISSED": outcome.usage.misses if outcome.tenant.deadline else "",
    }


def _fields(outcome: Outcome) -> dict[str, Any]:
    return {
        "name": outcome.tenant.name,
        "count": outcome.tenant.count,
        "finished": len(outcome.latencies.finished),
        "unfinished": len(outcome.latencies.unfinished),
        "per_second": len(outcome.latencies.finished) / outcome.seconds,
        "mean_seconds": outcome.mean,
        "p50_seconds": outcome.latency(50),
        "p99_seconds": outcome.latency(99),
        "worst_seconds": outcome.latency(100),
        "p99_slowdown": outcome.slowdown,
        "share": outcome.share,
        "wait_p50_seconds": percentile(outcome.usage.waits, 50),
        "wait_p99_seconds": percentile(outcome.usage.waits, 99),
        "preemptions": outcome.usage.preemptions,
        "deadline_misses": outcome.usage.misses,
        "alone": outcome.alone and _fields(outcome.alone),
    }
