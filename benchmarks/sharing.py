"""An urgent job beside others: what each loses, on a device and as plain processes on one core."""

import os
import time
from functools import partial
from itertools import chain
from math import ceil
from statistics import median
from typing import NamedTuple

from npumux_tools.workloads.live import sizes_for

from .rows import (
    TAIL_SAMPLES,
    Row,
    interleaved,
    percentile_row,
    pooled,
    rate,
    ratio_row,
    steps_per_second,
)
from .stage import Program, staged

COMMAND_SECONDS = 0.00009
PRODUCT_SECONDS = 0.2
LOAD = 0.2
REQUESTS = 250
"""In one round. The rounds are short so that drift hits all alike, and are pooled for a P99."""
LENGTHS = {"1 ms": 0.001, "10 ms": 0.01, "100 ms": 0.1, "1 s": 1.0}
PROBING_SECONDS = 0.3


class Trial(NamedTuple):
    latencies: list[float]
    steps_per_second: float = 0


class Service:
    """The urgent job. Calling it serves a round of requests, and returns their latencies."""

    def __init__(self, program: Program, size: int, is_on_host: bool = False) -> None:
        self.period = median(program.ask("requests", size, 50, 0.01, is_on_host)) / LOAD
        self._serve = program.trial("requests", size, REQUESTS, self.period, is_on_host)

    def __call__(self) -> list[float]:
        latencies: list[float] = self._serve()
        return latencies

    def alone(self) -> Trial:
        return Trial(self())

    def beside(self, neighbour: Program, *call: object) -> Trial:
        with neighbour.running(*call) as ends:
            latencies = self()
        return Trial(latencies, steps_per_second(ends))

    def rows(self, measure: str, targets: tuple[str, str], *series: list[Trial]) -> list[Row]:
        """A request is overdue if it is still unanswered when the next one is due."""
        latencies = [[trial.latencies for trial in each] for each in series]
        tails = [pooled(each, TAIL_SAMPLES) for each in latencies]
        tail, ours = percentile_row(measure, 99, targets[1], *tails), [*chain(*latencies[0])]
        tail.detail += f"; {sum(each > self.period for each in ours)} of {len(ours):,} overdue"
        return [percentile_row(measure, 50, targets[0], *latencies), tail]


def urgent() -> list[Row]:
    small, large = sizes_for([COMMAND_SECONDS, PRODUCT_SECONDS])
    with staged() as stage:
        program, other = stage.program("jobs", priority=9), stage.program("jobs")
        service, shares = Service(program, small), []

        def with_batch() -> Trial:
            before = stage.tenants()[program.process.pid].device_seconds
            trial = service.beside(other, "products", large, 2)
            taken = stage.tenants()[program.process.pid].device_seconds - before
            shares.append(taken / (REQUESTS * service.period))
            return trial

        def batch_alone() -> Trial:
            with other.running("products", large, 2) as ends:
                time.sleep(4 * PRODUCT_SECONDS)
            return Trial([], steps_per_second(ends))

        neighbours = "flood", "churn", "host_churn", "spin"
        batch, flood, churn, writes, spin, solo, *alone = interleaved(
            with_batch,
            *(partial(service.beside, other, each) for each in neighbours),
            batch_alone,
            *[service.alone] * 2,
            rounds=3 * TAIL_SAMPLES // REQUESTS,
        )
    got = [each.steps_per_second for each in batch]
    left = [each.steps_per_second * (1 - share) for each, share in zip(solo, shares, strict=True)]
    return [
        *service.rows("Urgent request beside 200 ms products", ("≤ 1.05", "≤ 1.15"), batch, *alone),
        ratio_row("Their throughput, of what is left", "≥ 0.85", rate, got, left),
        *service.rows("Beside a flood of tiny operators", ("≤ 1.1", "≤ 1.3"), flood, *alone),
        *service.rows("Beside 1 GiB allocated and freed", ("≤ 1.15", "≤ 1.2"), churn, *alone),
        *service.rows("Beside a process that only writes 1 GiB", ("", ""), writes, *alone),
        *service.rows("Beside a process that only spins a core", ("", ""), spin, *alone),
    ]


def without_npumux() -> list[Row]:
    small, large = sizes_for([COMMAND_SECONDS, PRODUCT_SECONDS])
    with staged() as stage:
        program, equal, nice = programs = [stage.program("jobs") for _ in range(3)]
        for each in programs:
            os.sched_setaffinity(each.process.pid, [min(os.sched_getaffinity(0))])
        os.setpriority(os.PRIO_PROCESS, nice.process.pid, 19)
        service = Service(program, small, is_on_host=True)
        beside_equal, beside_nice, *alone = interleaved(
            *(partial(service.beside, each, "host_products", large) for each in (equal, nice)),
            *[service.alone] * 2,
            rounds=TAIL_SAMPLES // REQUESTS,
        )
    return [
        *service.rows("Without npumux: one core, equal priority", ("", ""), beside_equal, *alone),
        *service.rows("The same under `nice -n 19`", ("", ""), beside_nice, *alone),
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
