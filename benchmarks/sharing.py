"""An urgent job beside others: what each loses, on a device and as plain processes on one core."""

import os
import time
from collections.abc import Callable
from functools import partial
from math import ceil
from statistics import fmean
from typing import NamedTuple

from npumux_tools.workloads.live import sizes_for

from .rows import Row, interleaved, percentile_row, rate, ratio_row
from .stage import Program, staged

COMMAND_SECONDS = 0.00009
PRODUCT_SECONDS = 0.2
LOAD = 0.2
TRIAL_SECONDS = 2.0
LENGTHS = {"1 ms": 0.001, "10 ms": 0.01, "100 ms": 0.1, "1 s": 1.0}
PROBING_SECONDS = 0.3


class Trial(NamedTuple):
    latencies: list[float]
    steps_per_second: float = 0


def requests(service: Program, size: int, is_on_host: bool = False) -> Callable[[], list[float]]:
    period = fmean(service.ask("requests", size, 0.5, 0.01, is_on_host)) / LOAD
    return service.trial("requests", size, TRIAL_SECONDS, period, is_on_host)


def _beside(serve: Callable[[], list[float]], neighbour: Program, *call: object) -> Trial:
    with neighbour.running(*call) as ends:
        latencies = serve()
    return Trial(latencies, (len(ends) - 1) / (ends[-1] - ends[0]) if len(ends) > 1 else 0)


def _idle() -> list[float]:
    time.sleep(4 * PRODUCT_SECONDS)
    return []


def _latency_rows(measure: str, reaches: tuple[str, str], *series: list[Trial]) -> list[Row]:
    latencies = [[trial.latencies for trial in each] for each in series]
    return [
        percentile_row(measure, percent, reach, *latencies)
        for percent, reach in zip((50, 99), reaches, strict=True)
    ]


def urgent() -> list[Row]:
    small, large = sizes_for([COMMAND_SECONDS, PRODUCT_SECONDS])
    with staged() as stage:
        service, other = stage.program("jobs", priority=9), stage.program("jobs")
        serve, shares = requests(service, small), []

        def with_batch() -> Trial:
            before = stage.tenants()[service.process.pid].device_seconds
            trial = _beside(serve, other, "products", large, 2)
            taken = stage.tenants()[service.process.pid].device_seconds - before
            shares.append(taken / TRIAL_SECONDS)
            return trial

        batch, flood, churn, solo, *alone = interleaved(
            with_batch,
            partial(_beside, serve, other, "flood"),
            partial(_beside, serve, other, "churn"),
            partial(_beside, _idle, other, "products", large, 2),
            *[lambda: Trial(serve())] * 2,
        )
    got = [each.steps_per_second for each in batch]
    left = [each.steps_per_second * (1 - share) for each, share in zip(solo, shares, strict=True)]
    return [
        *_latency_rows(
            "Urgent request beside 200 ms products", ("≤ 1.05", "≤ 1.15"), batch, *alone
        ),
        ratio_row("Their throughput, of what is left", "≥ 0.85", rate, got, left),
        *_latency_rows("Beside a flood of tiny operators", ("≤ 1.15", "≤ 1.5"), flood, *alone),
        *_latency_rows("Beside 1 GiB allocated and freed", ("≤ 1.15", "≤ 1.5"), churn, *alone),
    ]


def without_npumux() -> list[Row]:
    small, large = sizes_for([COMMAND_SECONDS, PRODUCT_SECONDS])
    with staged() as stage:
        service, equal, nice = programs = [stage.program("jobs") for _ in range(3)]
        for each in programs:
            os.sched_setaffinity(each.process.pid, [min(os.sched_getaffinity(0))])
        os.setpriority(os.PRIO_PROCESS, nice.process.pid, 19)
        serve = requests(service, small, is_on_host=True)
        beside_equal, beside_nice, *alone = interleaved(
            *(partial(_beside, serve, each, "host_products", large) for each in (equal, nice)),
            *[lambda: Trial(serve())] * 2,
            rounds=3,
        )
    return [
        *_latency_rows("Without npumux: one core, equal priority", ("", ""), beside_equal, *alone),
        *_latency_rows("The same under `nice -n 19`", ("", ""), beside_nice, *alone),
    ]


def start() -> list[Row]:
    sizes = sizes_for([*LENGTHS.values()])
    with staged() as stage:
        probe = stage.program("jobs", priority=9).trial("probes", PROBING_SECONDS, 0.005)
        holder = stage.program("jobs")

        def beside(size: int, seconds: float) -> list[float]:
            holder.ask("burst", size, ceil(1.5 * PROBING_SECONDS / seconds))
            latencies: list[float] = probe()
            holder.ask("drain", size)
            return latencies

        busy = (partial(beside, *each) for each in zip(sizes, LENGTHS.values(), strict=True))
        idle, again, *results = interleaved(probe, probe, *busy)
    return [
        percentile_row(f"Submit to start beside {length} operators", 50, "≤ 1.2", each, idle, again)
        for length, each in zip(LENGTHS, results, strict=True)
    ]
