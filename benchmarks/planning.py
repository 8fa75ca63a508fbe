"""What a simulation costs, and how well a replayed profile agrees with a live run."""

import time
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from heapq import heappop, heappush
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from npumux_protocol.sizes import format_size
from npumux_tools.workloads.mix import Mix
from npumux_tools.workloads.runner import run_workload
from npumux_tools.workloads.simulator.simulation import simulate
from npumux_tools.workloads.spec import Workload

from .rows import Row, duration, interleaved, ratio_row, value_row

REQUESTS = 1_000_000
ROUNDS = 3
LIVE_SECONDS = 60
_RATE = 500


def requests() -> list[Row]:
    """Contended requests are slow, so a tenth as many are run, and their time is multiplied."""
    alone, contended = _queue(REQUESTS), _queue(REQUESTS // 10, neighbours=1)
    trials = (partial(_seconds, each) for each in (alone, contended))
    lone, shared, bare, again = interleaved(*trials, _bare_loop, _bare_loop, rounds=ROUNDS)
    shared = [10 * each for each in shared]
    peaks = [[_peak_bytes(_queue(each))] for each in (REQUESTS, REQUESTS // 10)]
    return [
        ratio_row("A million simulated requests, alone", "≤ 25", duration, lone, bare, again),
        ratio_row("The same from two tenants on one device", "≤ 25", duration, shared, bare),
        ratio_row("Memory at ten times the length", "about 1", _size, *peaks),
    ]


def replays() -> list[Row]:
    tenant = {
        "name": "chat",
        "arrivals": {"poisson": "5/s"},
        "replicas": 32,
        "request": {"profile": "kernel_details.csv", "repeat": {"exponential": 200}},
    }
    workload = _workload([tenant], duration="1h", devices={"count": 32})
    mixes = []
    for kernels in (2000, 20):
        with _profile(kernels, 20_000) as folder:
            mixes.append(Mix.read(workload, folder))
    many, few = interleaved(*(partial(_seconds, each) for each in mixes), rounds=ROUNDS)
    measure = "An hour of tokens that replay 2,000 kernels, over 20"
    return [ratio_row(measure, "about 1", duration, many, few)]


def agreement() -> list[Row]:
    service = {
        "name": "service",
        "priority": 1,
        "arrivals": {"poisson": "20/s"},
        "request": {"profile": "kernel_details.csv"},
    }
    batch = {
        "name": "batch",
        "arrivals": {"clients": 2},
        "request": {"duration": "2ms", "repeat": 20},
    }
    workload = _workload([service, batch], duration=f"{LIVE_SECONDS}s", devices={"preempt": 2})
    with _profile(200, 20_000) as folder:
        live, simulated = (
            run_workload(workload, folder, None, is_simulated, False)[0].outcomes["service"]
            for is_simulated in (False, True)
        )
    rows = []
    for percent, reach in ((50, "≤ 5"), (99, "≤ 15")):
        real, virtual = (each.latency(percent) or 0 for each in (live, simulated))
        measure = f"A profile's P{percent} live less simulated, in %"
        detail = f"{duration(real)} / {duration(virtual)}"
        rows.append(value_row(measure, reach, [100 * abs(real / virtual - 1)], detail))
    return rows


def _workload(tenants: list[Any], **keys: object) -> Workload:
    return Workload.model_validate({"version": 2, "tenants": tenants, **keys})


def _queue(count: int, neighbours: int = 0) -> Mix:
    """That many requests of one command, which keep a device half busy."""
    arrivals = {"poisson": f"{_RATE // (1 + neighbours)}/s"}
    tenants = [
        {"name": str(n), "priority": n, "arrivals": arrivals, "request": {"duration": "1ms"}}
        for n in range(1 + neighbours)
    ]
    return Mix.read(_workload(tenants, duration=f"{count / _RATE}s"), Path())


@contextmanager
def _profile(kernels: int, microseconds: int) -> Iterator[Path]:
    """A folder with a profile whose kernels start evenly, and fill about 70% of its length."""
    period, random = microseconds / kernels, Random(0)
    rows = [f"{n * period:.3f},{period * random.uniform(0.4, 1):.3f}" for n in range(kernels)]
    with TemporaryDirectory() as folder:
        text = "\n".join(["Start Time(us),Duration(us)", *rows])
        Path(folder, "kernel_details.csv").write_text(text)
        yield Path(folder)


def _seconds(mix: Mix) -> float:
    start = time.perf_counter()
    simulate(mix, False, lambda _: None)
    return time.perf_counter() - start


def _peak_bytes(mix: Mix) -> float:
    tracemalloc.start()
    try:
        _seconds(mix)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _size(size: float) -> str:
    return format_size(round(size))


def _bare_loop() -> float:
    """An arrival and an end for each request, which do nothing but set the next events."""
    start, events = time.perf_counter(), [(0, True)]
    for _ in range(2 * REQUESTS):
        now, is_arrival = heappop(events)
        if is_arrival:
            heappush(events, (now + 2000, True))
            heappush(events, (now + 1000, False))
    return time.perf_counter() - start
