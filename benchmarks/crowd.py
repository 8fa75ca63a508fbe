"""Many idle tenants: how soon they attach, and what they cost the host and an urgent tenant."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median

import click

from npumux_tools.tenancy import Daemon

from .footprint import await_tenants, daemon_process, family, pss_mebibytes
from .rows import Row, interleaved, microseconds, ratio_row, value_row
from .sharing import COMMAND_SECONDS, LOAD
from .stage import calibrate, staged
from .trials import build

TENANTS = 200
TRIAL_SECONDS = 2.0


def measure() -> list[Row]:
    seconds: list[float] = []
    mebibytes: list[float] = []
    with staged(calibrate(COMMAND_SECONDS, COMMAND_SECONDS)) as stage:
        program = build(stage.directory, "crowd")
        period = fmean(stage.latencies(1.0, 0.01)) / LOAD

        def alone() -> float:
            return median(stage.latencies(TRIAL_SECONDS, period))

        def crowded() -> float:
            with _crowd(stage.directory, program) as taken:
                seconds.append(taken)
                mebibytes.append(pss_mebibytes(family(daemon_process())))
                return alone()

        latencies = interleaved(crowded, alone, alone)
    return [
        value_row(f"{TENANTS} tenants attach, seconds", "≤ 10", seconds, "each to a first result"),
        value_row("The same idle, MiB of PSS", "≤ 600", mebibytes, "daemon and all its children"),
        ratio_row("Urgent request beside them, P50", "≤ 1.2", microseconds, *latencies),
    ]


@contextmanager
def _crowd(directory: Path, program: Path) -> Iterator[float]:
    """Yields the seconds from the start of the first to the result of the last."""
    with Daemon(directory) as daemon:
        before, began = len(daemon.tenants()), time.monotonic()
        tenants = [daemon.start(program, stderr=None) for _ in range(TENANTS)]
        if not all(each.stdout and each.stdout.readline() for each in tenants):
            raise click.ClickException("a tenant of the crowd failed, as it says above")
        yield time.monotonic() - began
    await_tenants(directory, before)
