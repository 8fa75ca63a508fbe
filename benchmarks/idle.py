"""What a daemon costs while its tenants do nothing."""

import time
from pathlib import Path

import psutil

from .footprint import daemon_process, family, pss_mebibytes, rss_mebibytes
from .rows import Row
from .stage import Sizes, staged

IDLE_SECONDS = 5


def measure() -> list[Row]:
    with staged(Sizes(64, 64)):
        daemon = daemon_process()
        processes = family(daemon)
        time.sleep(1)
        before = sum(map(_switches, processes))
        time.sleep(IDLE_SECONDS)
        wake_ups = sum(map(_switches, processes)) - before
        mebibytes, own = pss_mebibytes(processes), rss_mebibytes(daemon)
    return [
        Row(
            "Idle daemon, wake-ups", str(wake_ups), "", "", "0", f"in {IDLE_SECONDS} s, all threads"
        ),
        Row(
            "Idle daemon, PSS",
            f"{mebibytes:.0f} MiB",
            "",
            "",
            "≤ 80 MiB",
            f"with fork server and 2 engines; own RSS {own:.0f} MiB",
        ),
    ]


def _switches(process: psutil.Process) -> int:
    statuses = Path(f"/proc/{process.pid}/task").glob("*/status")
    lines = (line for status in statuses for line in status.read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)
