"""How much memory this host has, from which the default limits follow."""

from contextlib import suppress
from pathlib import Path

import psutil

_GRAIN_BYTES = 64 << 20
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_bytes() -> int:
    """The host's memory, or the container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def device_share_bytes(devices: int) -> int:
    """The default memory of one device: an equal part of half the host's."""
    share = memory_bytes() // 2 // devices
    return share - share % _GRAIN_BYTES or share
