"""The Linux system calls that Python does not wrap, or wraps only in some builds.

A Python that was built against old C headers, as conda-forge's is, has no wrappers for memfds,
seals or pidfds even where the kernel has them. So every Python calls the C library from here.
"""

import ctypes
import errno
import fcntl
import mmap
import os
import signal
import time
from pathlib import Path

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_long

# These two numbers are the same on x86-64 and aarch64.
_SYS_PIDFD_SEND_SIGNAL = 424
_SYS_PIDFD_OPEN = 434

_PROT_NONE = 0
_MAP_FIXED = 0x10
_MFD_CLOEXEC = 1
_MFD_ALLOW_SEALING = 2
_F_ADD_SEALS = 1033
_F_SEAL_SEAL = 1
_F_SEAL_SHRINK = 2
_F_SEAL_GROW = 4
_IN_MOVED_FROM = 0x40
_IN_DELETE = 0x200
_IN_MOVE_SELF = 0x800
_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_PR_SET_NAME = 15
_PR_SET_CHILD_SUBREAPER = 36
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_TFD_TIMER_ABSTIME = 1
_FALLOC_FL_KEEP_SIZE = 1
_FALLOC_FL_PUNCH_HOLE = 2


class UnsupportedHostError(Exception):
    """The kernel lacks a system call that npumux needs, or a sandbox forbids it."""


def _checked(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def _syscall(*words: int) -> int:
    return _checked(_libc.syscall(*map(ctypes.c_long, words)))


def check_host() -> None:
    """Raise `UnsupportedHostError` unless pidfds work. They are the newest feature that we use."""
    try:
        pidfd = pidfd_open(os.getpid())
        try:
            pidfd_send_signal(pidfd, 0)
        finally:
            os.close(pidfd)
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.EPERM):
            raise
        raise UnsupportedHostError(
            f"pidfds do not work on this host, which runs Linux {os.uname().release}: "
            f"{error.strerror} (npumux needs Linux 5.3 or later, and a container must allow "
            "pidfd_open and pidfd_send_signal)"
        ) from None


def reserve_addresses(size: int, at: int = 0) -> int:
    """Take addresses that nothing can touch. With `at`, they replace whatever is mapped there."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | (_MAP_FIXED if at else 0)
    return _mmap(at, size, _PROT_NONE, flags, -1, 0)


def map_file_at(address: int, size: int, fd: int) -> None:
    """Map a file over reserved addresses. Unlike `mmap.mmap`, this keeps no descriptor."""
    _mmap(address, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_FIXED, fd, 0)


def release_addresses(address: int, size: int) -> None:
    _checked(_libc.munmap(ctypes.c_long(address), ctypes.c_long(size)))


def _mmap(*words: int) -> int:
    return _checked(_libc.mmap(*map(ctypes.c_long, words)))


def sealed_memfd(name: str, size: int) -> int:
    """Create a memory file of a fixed size.

    The size is sealed, because a process that truncated the file would kill all others that map it.
    """
    fd = _checked(_libc.memfd_create(name.encode(), _MFD_CLOEXEC | _MFD_ALLOW_SEALING))
    try:
        os.ftruncate(fd, size)
        fcntl.fcntl(fd, _F_ADD_SEALS, _F_SEAL_SHRINK | _F_SEAL_GROW | _F_SEAL_SEAL)
    except OSError:
        os.close(fd)
        raise
    return fd


def pidfd_open(pid: int) -> int:
    """Open a descriptor that refers to the process, and becomes readable when it exits."""
    return _syscall(_SYS_PIDFD_OPEN, pid, 0)


def pidfd_send_signal(fd: int, number: int) -> None:
    """Signal the process behind a pidfd. Raises `ProcessLookupError` if it is gone."""
    _syscall(_SYS_PIDFD_SEND_SIGNAL, fd, number, 0, 0)


def die_with_parent(parent_pid: int) -> None:
    """Have the kernel kill this process when its parent dies, even if it is stopped by then."""
    _checked(_libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)))
    if os.getppid() != parent_pid:
        os._exit(1)


def adopt_orphans() -> None:
    """Become the parent of each descendant whose own parent ends, so as to wait for it."""
    _checked(_libc.prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)))


def forbid_dumps() -> None:
    """Write no core file, and let no other process of the same user read this one's memory."""
    _checked(_libc.prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0)))


def name_process(name: str) -> None:
    _checked(_libc.prctl(_PR_SET_NAME, name.encode()))


def keep_heap(size: int) -> None:
    """Have malloc keep up to `size` freed bytes for reuse, so that it maps fewer new pages."""
    _libc.mallopt(_M_MMAP_THRESHOLD, size // 2)
    _libc.mallopt(_M_TRIM_THRESHOLD, size)


def private_bytes() -> int:
    """The size of this process's private writable memory, which is what `RLIMIT_DATA` limits."""
    with open("/proc/self/status", "rb") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith(b"VmData:"))


def create_timer() -> int:
    return _checked(_libc.timerfd_create(time.CLOCK_MONOTONIC, os.O_CLOEXEC | os.O_NONBLOCK))


def set_timer(fd: int, deadline_ns: int) -> None:
    """Make the timer readable at a time of `time.monotonic_ns`, or never if that is 0."""
    times = (ctypes.c_long * 4)(0, 0, *divmod(deadline_ns, 1_000_000_000))
    _checked(_libc.timerfd_settime(fd, _TFD_TIMER_ABSTIME, times, None))


def create_watcher() -> int:
    """Open an inotify descriptor."""
    return _checked(_libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK))


def watch_removals(watcher: int, directory: Path) -> None:
    """Make the watcher readable whenever the directory loses an entry, or is itself moved."""
    events = _IN_DELETE | _IN_MOVED_FROM | _IN_MOVE_SELF
    _checked(_libc.inotify_add_watch(watcher, os.fsencode(directory), events))


def punch_hole(fd: int, offset: int, length: int) -> None:
    """Give a range of a file's pages back to the host, even if processes still map them."""
    mode = _FALLOC_FL_KEEP_SIZE | _FALLOC_FL_PUNCH_HOLE
    _checked(_libc.fallocate(fd, mode, ctypes.c_int64(offset), ctypes.c_int64(length)))
