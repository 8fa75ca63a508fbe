"""Programs that are timed, each in a process of its own under the shim."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from npumux_tools.tenancy import Daemon
from npumux_tools.toolkit import toolkit_folder
from npumux_tools.workloads.live import ONE_THREAD

Trial = Callable[[], float]
"""Runs a program, which prints the seconds that one of its operations took."""


def build(directory: Path, name: str) -> Path:
    """One of the C programs in this folder."""
    program, toolkit = directory / name, toolkit_folder()
    source = Path(__file__).with_name(f"{name}.c")
    flags = [f"-I{toolkit}/include", f"-L{toolkit}/lib64", "-lascendcl"]
    subprocess.run(["cc", "-O2", source, "-o", program, *flags], check=True)
    return program


def python_trial(directory: Path, module: str, *arguments: str) -> Trial:
    return trial(directory, sys.executable, "-B", "-m", f"benchmarks.{module}", *arguments)


def trial(directory: Path, *command: str) -> Trial:
    environment = {**Daemon(directory).environment(), **ONE_THREAD}
    return lambda: float(subprocess.check_output(command, env=environment, timeout=60))


def median_seconds(action: Callable[[], object], count: int) -> float:
    times = []
    for _ in range(count):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return median(times)
