"""Whether the daemon's memory stays flat through many commands and many tenants."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from npumux_tools.daemons import private_daemon
from npumux_tools.tenancy import Daemon

from .footprint import await_tenants, daemon_process, rss_mebibytes
from .rows import Row
from .trials import build

PARTS = 10
"""A further one comes first, uncounted, to bring the heap to its working size."""
COMMANDS = 5_000_000
LIFETIMES = 2_000


def measure() -> list[Row]:
    with private_daemon(["--devices", "1"]) as directory:
        flood = build(directory, "flood"), str(COMMANDS), str(PARTS)
        return [
            _row(f"{COMMANDS:,} commands", _during_one_life(directory, flood)),
            _row(f"{LIFETIMES:,} tenant lifetimes", _between_lives(directory)),
        ]


def _during_one_life(directory: Path, command: Sequence[Path | str]) -> list[float]:
    """One tenant sends all, since what it leaked might go when it does."""
    process = daemon_process()
    with Daemon(directory) as daemon:
        tenant = daemon.start(*command, stderr=None)
        sizes = [rss_mebibytes(process) for _ in tenant.stdout or ()]
        if status := tenant.wait():
            raise subprocess.CalledProcessError(status, command)
    return sizes


def _between_lives(directory: Path) -> list[float]:
    command = build(directory, "crowd"), str(LIFETIMES // PARTS)
    process, sizes = daemon_process(), []
    for _ in range(1 + PARTS):
        subprocess.run(command, env=Daemon(directory).environment(), timeout=120, check=True)
        await_tenants(directory, 0)
        sizes.append(rss_mebibytes(process))
    return sizes


def _row(what: str, sizes: list[float]) -> Row:
    detail = f"RSS from {sizes[0]:.1f} to {sizes[-1]:.1f} MiB, at most {max(sizes):.1f}"
    growth = f"{sizes[-1] - sizes[0]:.1f} MiB"
    return Row(f"Daemon's growth over {what}", growth, "", "", "≤ 2 MiB", detail)
