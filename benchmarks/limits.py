"""Whether a tenant at one of the daemon's limits keeps the daemon from a bystander."""

import subprocess
import sys
import time
from pathlib import Path

import psutil

from .footprint import daemon_process
from .programs.at_limits import WALKS
from .rows import Row, duration, value_row
from .stage import Program, Stage, staged

_IDLE_SECONDS = 0.2


def measure() -> list[Row]:
    rows = []
    with staged("--memory", "64G") as stage:
        daemon = daemon_process()
        variables = {
            "DAEMON_PID": str(daemon.pid),
            "DAEMON_DESCRIPTORS": str(daemon.rlimit(psutil.RLIMIT_NOFILE)[0]),
        }
        bystander = stage.program("bystander", env=variables)
        for name in WALKS:
            (cpu_tenth, silence_tenth), (cpu, silence) = (
                _walk(stage, bystander, variables, name, fraction) for fraction in (0.1, 1)
            )
            detail = (
                f"{duration(silence_tenth)} at a tenth; CPU grows {cpu / cpu_tenth:.1f} times, "
                f"to {cpu:.2f} s"
            )
            title = f"Longest silence at the limit of {name.replace('_', ' ')}, ms"
            rows.append(value_row(title, "≤ 20", [silence * 1e3], detail))
    return rows


def _walk(
    stage: Stage, bystander: Program, variables: dict[str, str], name: str, fraction: float
) -> tuple[float, float]:
    """The daemon's CPU seconds from a tenant's start to the end of its clean-up, and the most of
    them that passed during one of the bystander's calls."""
    command = sys.executable, "-B", "-m", "benchmarks.programs.at_limits", name, str(fraction)
    before = bystander.ask("daemon_seconds")
    with bystander.running("watch"):
        subprocess.run(command, env=stage.environment() | variables, check=True, timeout=600)
        _await_clean_up(Path(f"/proc/{variables['DAEMON_PID']}/schedstat"))
    return bystander.ask("daemon_seconds") - before, bystander.ask("longest_silence")


def _await_clean_up(schedstat: Path) -> None:
    """Returns once the daemon spends most of its time asleep again."""
    awake = -_IDLE_SECONDS
    while True:
        running_ns, runnable_ns, _ = map(int, schedstat.read_text().split())
        before, awake = awake, (running_ns + runnable_ns) / 1e9
        if awake - before < _IDLE_SECONDS / 2:
            return
        time.sleep(_IDLE_SECONDS)
