"""What a daemon costs while its tenants do nothing."""

import time
from pathlib import Path

import psutil

from .footprint import daemon_process, family, pss_mebibytes, rss_mebibytes
from .rows import Row, value_row
from .stage import staged

IDLE_SECONDS = 3


def measure() -> list[Row]:
    with staged() as stage:
        for _ in range(2):
            stage.program("alone").ask("round_trip", 10)
        daemon = daemon_process()
        processes = family(daemon)
        time.sleep(1)
        before = sum(map(_switches, processes))
        time.sleep(IDLE_SECONDS)
        wake_ups = sum(map(_switches, processes)) - before
        mebibytes, own = pss_mebibytes(processes), rss_mebibytes(daemon)
    return [
        value_row("Idle daemon, wake-ups", "0", [wake_ups], f"in {IDLE_SECONDS} s, all threads"),
        value_row("Its MiB of PSS, with 2 engines", "≤ 80", [mebibytes], f"own RSS {own:.0f} MiB"),
    ]


def _switches(process: psutil.Process) -> int:
    statuses = Path(f"/proc/{process.pid}/task").glob("*/status")
    lines = (line for status in statuses for line in status.read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)
