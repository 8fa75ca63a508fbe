"""Ways to look at a daemon's processes, and to make the host refuse them things."""

import os
from contextlib import contextmanager, suppress

import psutil

from npumux_tools.client import Client

from .processes import eventually


def idle_descriptors(daemon):
    """Counted after an answer, so the daemon has seen earlier connections close."""
    with Client(daemon.directory) as client:
        client.inspect()
        return psutil.Process(daemon.process.pid).num_fds()


def stop(process):
    process.suspend()
    eventually(lambda: process.status() == psutil.STATUS_STOPPED)


@contextmanager
def limited(process, resource, most):
    soft, hard = process.rlimit(resource)
    process.rlimit(resource, (most, hard))
    try:
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            process.rlimit(resource, (soft, hard))


def with_spare_descriptors(process, spare):
    """The limit is on a descriptor's number, and there may be gaps among those in use."""
    used = set(map(int, os.listdir(f"/proc/{process.pid}/fd")))
    free = [each for each in range(len(used) + spare + 1) if each not in used]
    return limited(process, psutil.RLIMIT_NOFILE, free[spare])
