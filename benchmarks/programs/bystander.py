"""A tenant that only asks small questions, and notes how much the daemon computes meanwhile."""

import os
import time
from pathlib import Path

import acl

from .device import check, value
from .serving import serve, until_told

_SCHEDSTAT = Path(f"/proc/{os.environ['DAEMON_PID']}/schedstat")
_silences: list[float] = []


def daemon_seconds() -> float:
    """The CPU time of the daemon's loop so far."""
    return int(_SCHEDSTAT.read_text().split()[0]) / 1e9


def watch() -> list[float]:
    def ask() -> None:
        before = daemon_seconds()
        value(acl.rt.get_run_mode())
        _silences.append(daemon_seconds() - before)
        time.sleep(0.002)

    _silences.clear()
    return until_told(ask)


def longest_silence() -> float:
    return max(_silences)


check(acl.init())
serve(watch, longest_silence, daemon_seconds)
