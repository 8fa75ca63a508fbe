"""Many idle tenants: how soon they attach, and what they cost the host and an urgent tenant."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from npumux_tools.launch.tenancy import Daemon
from npumux_tools.workloads.live import sizes_for

from .footprint import await_tenants, daemon_process, family, pss_mebibytes
from .rows import Row, interleaved, percentile_row, value_row
from .sharing import COMMAND_SECONDS, Service
from .stage import line_from, staged

TENANTS = 200


def measure() -> list[Row]:
    seconds: list[float] = []
    mebibytes: list[float] = []
    with staged() as stage:
        program = stage.build("crowd")
        alone = Service(stage.program("jobs", priority=9), sizes_for([COMMAND_SECONDS])[0])

        def crowded() -> list[float]:
            with _crowd(stage.directory, program) as taken:
                seconds.append(taken)
                mebibytes.append(pss_mebibytes(family(daemon_process())))
                return alone()

        latencies = interleaved(crowded, alone, rounds=3)
    return [
        value_row(f"{TENANTS} tenants attach, seconds", "≤ 10", seconds, "each to a first result"),
        value_row("The same idle, MiB of PSS", "≤ 600", mebibytes, "daemon and all its children"),
        percentile_row("Urgent request beside them", 50, "≤ 1.2", *latencies),
    ]


@contextmanager
def _crowd(directory: Path, program: Path) -> Iterator[float]:
    """Yields the seconds from the start of the first to the result of the last."""
    with Daemon(directory) as daemon:
        before, began = len(daemon.tenants()), time.monotonic()
        tenants = [daemon.start(program, stderr=None) for _ in range(TENANTS)]
        for each in tenants:
            line_from(each)
        yield time.monotonic() - began
    await_tenants(directory, before)
