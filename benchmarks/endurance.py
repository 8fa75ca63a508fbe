"""Whether the daemon's memory stays flat through many commands and many tenants."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from .footprint import await_tenants, daemon_process, rss_mebibytes
from .rows import Row, value_row
from .stage import Stage, staged

PARTS = 10
"""A further one comes first, uncounted, to bring the heap to its working size."""
COMMANDS = 5_000_000
LIFETIMES = 2_000


def measure() -> list[Row]:
    with staged() as stage:
        flood = stage.build("flood"), str(COMMANDS), str(PARTS)
        return [
            _row(f"{COMMANDS:,} commands", _during_one_life(stage, flood)),
            _row(f"{LIFETIMES:,} tenant lifetimes", _between_lives(stage)),
        ]


def _during_one_life(stage: Stage, command: Sequence[Path | str]) -> list[float]:
    """One tenant sends all, since what it leaked might go when it does."""
    process = daemon_process()
    tenant = stage.start(*command, stderr=None)
    sizes = [rss_mebibytes(process) for _ in tenant.stdout or ()]
    if status := tenant.wait():
        raise subprocess.CalledProcessError(status, command)
    return sizes


def _between_lives(stage: Stage) -> list[float]:
    command = stage.build("crowd"), str(LIFETIMES // PARTS)
    process, sizes = daemon_process(), []
    for _ in range(1 + PARTS):
        subprocess.run(command, env=stage.environment(), timeout=120, check=True)
        await_tenants(stage.directory, 0)
        sizes.append(rss_mebibytes(process))
    return sizes


def _row(what: str, sizes: list[float]) -> Row:
    detail = f"RSS from {sizes[0]:.1f} to {sizes[-1]:.1f} MiB, at most {max(sizes):.1f}"
    return value_row(f"Daemon's growth over {what}, MiB", "≤ 2", [sizes[-1] - sizes[0]], detail)
