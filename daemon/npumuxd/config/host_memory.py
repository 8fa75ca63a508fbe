"""What this host can spare."""

from contextlib import suppress
from pathlib import Path

import psutil

_GRAIN_BYTES = 64 << 20
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_bytes() -> int:
    """In a container, its limit."""
    limits = [psutil.virtual_memory().total]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def device_share_bytes(devices: int) -> int:
    """The devices share half of the host's memory."""
    share = memory_bytes() // 2 // devices
    return share - share % _GRAIN_BYTES or share
