"""Real second and third users, for tests that run as root."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

from npumux_tools.toolkit import toolkit_folder

FIRST, SECOND, THIRD = 61_001, 61_002, 61_003
STAFF = 61_100

_libc = ctypes.CDLL(None, use_errno=True)
_CLONE_NEWNS, _MS_BIND, _MS_REC, _MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000


def become(uid, *groups):
    """For a forked process. Python stays within its reach, even if it is in root's home."""
    _reveal({Path(each).resolve() for each in (sys.prefix, sys.base_prefix, toolkit_folder())})
    os.setgroups(groups)
    os.setgid(uid)
    os.setuid(uid)


def as_user(uid, program, *groups):
    def run(pipe):
        become(uid, *groups)
        return program(pipe)

    return run


@cache
def can_become_others():
    if (child := os.fork()) == 0:
        try:
            become(FIRST)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def _reveal(paths):
    """In a mount namespace of its own, each closed folder on the way holds only these."""
    paths = sorted({*paths, Path(__file__).resolve().parents[2]})
    if not any(_closed_above(each) for each in paths):
        return
    _call(_libc.unshare(_CLONE_NEWNS))
    _call(_libc.mount(None, b"/", None, _MS_REC | _MS_PRIVATE, None))
    os.umask(0o022)
    hidden = [(each, _closed_above(each), os.open(each, os.O_PATH)) for each in paths]
    for closed in {closed for _, closed, _ in hidden} - {None}:
        _call(_libc.mount(b"tmpfs", bytes(closed), b"tmpfs", 0, b"mode=755"))
    for path, closed, fd in hidden:
        if closed:
            path.mkdir(parents=True, exist_ok=True)
            source = b"/proc/self/fd/%d" % fd
            _call(_libc.mount(source, bytes(path), None, _MS_BIND | _MS_REC, None))


def _closed_above(path):
    return next((each for each in reversed(path.parents) if not each.stat().st_mode & 1), None)


def _call(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
