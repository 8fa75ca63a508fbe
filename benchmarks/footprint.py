"""The processes of the private daemon, and the memory that they take."""

import time
from pathlib import Path

import click
import psutil

from npumux_tools.launch.tenancy import Daemon

MEBIBYTE = 1 << 20
_LEAVING_SECONDS = 30


def await_tenants(directory: Path, count: int) -> None:
    """Until only so many are left, each with its one engine, beside the fork server."""
    give_up, process = time.monotonic() + _LEAVING_SECONDS, daemon_process()
    while len(Daemon(directory).tenants()) > count or len(family(process)) > count + 2:
        if time.monotonic() > give_up:
            raise click.ClickException("the daemon keeps tenants or engines that should be gone")
        time.sleep(0.05)


def daemon_process() -> psutil.Process:
    (daemon,) = (each for each in psutil.Process().children() if "npumuxd" in each.cmdline())
    return daemon


def family(daemon: psutil.Process) -> list[psutil.Process]:
    return [daemon, *daemon.children(recursive=True)]


def pss_mebibytes(processes: list[psutil.Process]) -> float:
    return sum(each.memory_full_info().pss for each in processes) / MEBIBYTE


def rss_mebibytes(process: psutil.Process) -> float:
    return process.memory_info().rss / MEBIBYTE
