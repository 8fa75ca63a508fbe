"""The shipped workloads, live and simulated."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median

from npumux_protocol.waits import percentile
from npumux_tools.workloads.files import read_workload
from npumux_tools.workloads.results import Outcome, Run
from npumux_tools.workloads.runner import run_workload
from npumux_tools.workloads.spec import Workload

from .rows import ROUNDS, Row, interleaved, microseconds, ratio_row, value_row

EXAMPLES = Path(__file__).parents[1] / "examples" / "workloads"
STATED = ("inversion", "noisy-neighbour", "deadlines")


def urgent() -> list[Row]:
    shared, unarbitrated = _rounds("urgent", "priority,none")
    rows = []
    for label, reach, runs in (("priority", "≤ 1.25", shared), ("none", "", unarbitrated)):
        outcomes = [run.outcomes["urgent"] for run in runs]
        series = [*map(_p99, outcomes)], [_p99(each.alone) for each in outcomes]
        rows.append(ratio_row(f"urgent: P99 over alone, {label}", reach, microseconds, *series))
    return rows


def shares() -> list[Row]:
    (runs,) = _rounds("shares", "share")
    large, small = ([run.outcomes[name] for run in runs] for name in ("large", "small"))
    percents = [100 * each.share for each in large]
    rest = f"the other has {median(each.share for each in small):.1%}"
    together = [_rate(one) + _rate(other) for one, other in zip(large, small, strict=True)]
    alone = [_rate(each.alone) for each in large]
    return [
        value_row("shares: the larger share, %", "74-76", percents, rest),
        ratio_row("shares: throughput over alone", "≥ 0.95", "{:.0f}/s".format, together, alone),
    ]


def levels() -> list[Row]:
    rows = []
    reaches = {1: "about 8", 2: "about 1", 3: "< 1"}
    rounds = _rounds("levels", ",".join(f"priority/{level}" for level in reaches))
    for (level, reach), runs in zip(reaches.items(), rounds, strict=True):
        probes, holders = ([run.outcomes[name] for run in runs] for name in ("probe", "holder"))
        waits = [percentile(each.usage.waits, 99) or 0 for each in probes]
        commands = [each.share / _rate(each) / each.tenant.steps[0].repeat for each in holders]
        latencies = [*map(_p99, probes)], [_p99(each.alone) for each in probes]
        rows += [
            ratio_row(
                f"levels: P99 wait at {level}, in commands", reach, microseconds, waits, commands
            ),
            ratio_row("The probe's whole P99 then, over alone", "", microseconds, *latencies),
        ]
    return rows


def agreement() -> list[Row]:
    def gap(name: str) -> float:
        (live,), (simulated,) = (_run(_read(name), is_simulated=each) for each in (False, True))
        pairs = zip(live.outcomes.values(), simulated.outcomes.values(), strict=True)
        return 100 * max(abs(one.share - other.share) for one, other in pairs)

    gaps = [*map(gap, STATED)]
    return [value_row("Live share less simulated, in points", "≤ 2", gaps, ", ".join(STATED))]


def simulator() -> list[Row]:
    fleet = _read("fleet")
    quarter = fleet.model_copy(
        update={
            "tenants": [
                each.model_copy(update={"count": each.count // 4}) for each in fleet.tenants
            ],
            "devices": fleet.devices.model_copy(update={"count": fleet.devices.count // 4}),
        }
    )
    workloads = fleet, quarter, _with_single_commands(fleet)
    whole, part, single = interleaved(*(partial(_commands_a_second, each) for each in workloads))
    thousands = [each / 1000 for each in whole], [each / 1000 for each in single]
    return [
        value_row("fleet: thousand commands a second", "≥ 100", thousands[0], "10 a request"),
        value_row("The same with 1 command a request", "", thousands[1], ""),
        ratio_row("Its rate over a quarter fleet's", "about 1", "{:,.0f}/s".format, whole, part),
    ]


def _with_single_commands(workload: Workload) -> Workload:
    tenants = []
    for tenant in workload.tenants:
        (step,) = tenant.steps
        whole = step.model_copy(
            update={"duration": (step.duration or 0) * step.repeat, "repeat": 1}
        )
        tenants.append(tenant.model_copy(update={"request": [whole]}))
    return workload.model_copy(update={"tenants": tenants})


def _commands_a_second(workload: Workload) -> float:
    start = time.perf_counter()
    (run,) = _run(workload, is_simulated=True)
    commands = (
        len(each.latencies.finished) * each.tenant.steps[0].repeat for each in run.outcomes.values()
    )
    return sum(commands) / (time.perf_counter() - start)


def _read(name: str) -> Workload:
    return read_workload(EXAMPLES / f"{name}.toml")


def _run(workload: Workload, policies: str | None = None, is_simulated: bool = False) -> list[Run]:
    return run_workload(workload, EXAMPLES, policies, is_simulated, is_traced=False)


def _rounds(name: str, policies: str) -> list[Sequence[Run]]:
    """For each policy, its runs. Each round has its own baseline."""
    return [*zip(*(_run(_read(name), policies) for _ in range(ROUNDS)), strict=True)]


def _p99(outcome: Outcome | None) -> float:
    assert outcome is not None
    return outcome.latency(99) or 0


def _rate(outcome: Outcome | None) -> float:
    assert outcome is not None
    return len(outcome.latencies.finished) / outcome.seconds
