"""The shipped workloads, live and simulated."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from npumux_protocol.waits import percentile
from npumux_tools.workloads.files import read_workload
from npumux_tools.workloads.results import Outcome, Run
from npumux_tools.workloads.runner import run_workload
from npumux_tools.workloads.spec import Workload

from .rows import Row, duration, interleaved, rate, ratio_row, value_row
from .stage import EXAMPLES

STATED = ("inversion", "noisy-neighbour", "deadlines")
ROUNDS = 3


def rounds_of(path: Path, policies: str, seconds: int = 2) -> list[Sequence[Run]]:
    """For each policy, its runs. Each has its own baseline. A run for a P99 is long, and single."""
    workload = _lasting(path, seconds)
    count = ROUNDS if seconds < 10 else 1
    rounds = (run_workload(workload, path.parent, policies, False, False) for _ in range(count))
    return [*zip(*rounds, strict=True)]


def latency_row(measure: str, percent: int, reach: str, runs: Sequence[Run], tenant: str) -> Row:
    """Its control is each round's baseline against the next one's."""
    outcomes = [run.outcomes[tenant] for run in runs]
    ours = [each.latency(percent) or 0 for each in outcomes]
    alone = [_alone(each).latency(percent) or 0 for each in outcomes]
    again = alone[1:] + alone[:1] if len(alone) > 1 else []
    return ratio_row(f"{measure}, P{percent}", reach, duration, ours, alone, again)


def flat_out() -> list[Row]:
    shared, unarbitrated = rounds_of(_path("urgent"), "priority,none", seconds=11)
    return [
        latency_row(
            "`urgent.toml`: beside a tenant that is flat out", 99, "≤ 1.25", shared, "urgent"
        ),
        latency_row("The same under policy `none`", 99, "", unarbitrated, "urgent"),
    ]


def levels() -> list[Row]:
    rows = []
    reaches = {1: "about 8", 2: "about 1", 3: "< 1"}
    rounds = rounds_of(
        _path("levels"), ",".join(f"priority/{level}" for level in reaches), seconds=22
    )
    for (level, reach), runs in zip(reaches.items(), rounds, strict=True):
        probes, holders = ([run.outcomes[name] for run in runs] for name in ("probe", "holder"))
        waits = [percentile(each.usage.waits, 99) or 0 for each in probes]
        commands = [each.share / _rate(each) / _commands(each) for each in holders]
        measure = f"`levels.toml`: P99 wait at level {level}, in commands"
        rows.append(ratio_row(measure, reach, duration, waits, commands))
    return rows


def agreement() -> list[Row]:
    def gap(name: str) -> float:
        workload = _lasting(_path(name), 2)
        (live,), (simulated,) = (_run(workload, is_simulated=each) for each in (False, True))
        pairs = zip(live.outcomes.values(), simulated.outcomes.values(), strict=True)
        return 100 * max(abs(one.share - other.share) for one, other in pairs)

    gaps = [*map(gap, STATED)]
    return [value_row("Live share less simulated, in points", "≤ 2", gaps, ", ".join(STATED))]


def simulator() -> list[Row]:
    fleet = read_workload(_path("fleet")).model_copy(update={"duration": 1_000_000_000})
    quarter = fleet.model_copy(
        update={
            "tenants": [
                each.model_copy(update={"count": each.count // 4}) for each in fleet.tenants
            ],
            "devices": fleet.devices.model_copy(update={"count": fleet.devices.count // 4}),
        }
    )
    workloads = fleet, quarter, _with_single_commands(fleet)
    whole, part, single = interleaved(
        *(partial(_commands_a_second, each) for each in workloads), rounds=ROUNDS
    )
    thousands = [each / 1000 for each in whole], [each / 1000 for each in single]
    return [
        value_row(
            "`fleet.toml`: thousand simulated commands a second",
            "≥ 100",
            thousands[0],
            "10 a request",
        ),
        value_row("The same with 1 command a request", "", thousands[1], ""),
        ratio_row("Its rate over a quarter fleet's", "about 1", rate, whole, part),
    ]


def _with_single_commands(workload: Workload) -> Workload:
    tenants = []
    for tenant in workload.tenants:
        (step,) = tenant.steps
        assert isinstance(step.duration, int)
        assert isinstance(step.repeat, int)
        whole = step.model_copy(update={"duration": step.duration * step.repeat, "repeat": 1})
        tenants.append(tenant.model_copy(update={"request": [whole]}))
    return workload.model_copy(update={"tenants": tenants})


def _commands_a_second(workload: Workload) -> float:
    start = time.perf_counter()
    (run,) = _run(workload, is_simulated=True)
    commands = (len(each.latencies.finished) * _commands(each) for each in run.outcomes.values())
    return sum(commands) / (time.perf_counter() - start)


def _lasting(path: Path, seconds: int) -> Workload:
    times = {"duration": seconds * 1_000_000_000, "warmup": 200_000_000}
    return read_workload(path).model_copy(update=times)


def _path(name: str) -> Path:
    return EXAMPLES / "workloads" / f"{name}.toml"


def _run(workload: Workload, is_simulated: bool) -> list[Run]:
    return run_workload(workload, EXAMPLES, None, is_simulated, is_traced=False)


def _alone(outcome: Outcome) -> Outcome:
    assert outcome.alone is not None
    return outcome.alone


def _commands(outcome: Outcome) -> int:
    """How many commands each request has."""
    repeat = outcome.tenant.steps[0].repeat
    assert isinstance(repeat, int)
    return repeat


def _rate(outcome: Outcome) -> float:
    return len(outcome.latencies.finished) / outcome.seconds
