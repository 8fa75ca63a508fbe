"""The system calls that Python 3.11 does not wrap."""

import ctypes
import os
import signal
import time

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_PR_SET_NAME = 15
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_TFD_TIMER_ABSTIME = 1
_FALLOC_FL_KEEP_SIZE = 1
_FALLOC_FL_PUNCH_HOLE = 2


def _checked(result: int) -> int:
    if result < 0:
        errno = ctypes.get_errno()
        raise OSError(errno, os.strerror(errno))
    return result


def die_with_parent(parent_pid: int) -> None:
    """SIGKILL, because nothing else ends a process that is stopped."""
    _checked(_libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)))
    if os.getppid() != parent_pid:
        os._exit(1)


def forbid_dumps() -> None:
    """No core file is written, and no process of the same user can read this one's memory."""
    _checked(_libc.prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0)))


def name_process(name: str) -> None:
    _checked(_libc.prctl(_PR_SET_NAME, name.encode()))


def keep_heap(size: int) -> None:
    """Have malloc keep up to this much that is freed, in place of mapping new pages each time."""
    _libc.mallopt(_M_MMAP_THRESHOLD, size // 2)
    _libc.mallopt(_M_TRIM_THRESHOLD, size)


def private_bytes() -> int:
    """The writable memory of this process's own, which is what `RLIMIT_DATA` limits."""
    with open("/proc/self/status", "rb") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith(b"VmData:"))


def create_timer() -> int:
    return _checked(_libc.timerfd_create(time.CLOCK_MONOTONIC, os.O_CLOEXEC | os.O_NONBLOCK))


def set_timer(fd: int, deadline_ns: int) -> None:
    """Make the timer readable from a time of `time.monotonic_ns` on, or never if that is 0."""
    times = (ctypes.c_long * 4)(0, 0, *divmod(deadline_ns, 1_000_000_000))
    _checked(_libc.timerfd_settime(fd, _TFD_TIMER_ABSTIME, times, None))


def punch_hole(fd: int, offset: int, length: int) -> None:
    """Give the pages back to the host, whoever has them mapped."""
    mode = _FALLOC_FL_KEEP_SIZE | _FALLOC_FL_PUNCH_HOLE
    _checked(_libc.fallocate(fd, mode, ctypes.c_int64(offset), ctypes.c_int64(length)))
