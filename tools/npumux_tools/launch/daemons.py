"""Starts daemons: a private one for a single run, or the user's own, which their runs share."""

import fcntl
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from select import select
from typing import IO

import click

from npumux_protocol import locations

from ..client import Client, NoDaemonError

USER_IDLE_SECONDS = 10
START_SECONDS = 30
_STOP_SECONDS = 10
_POLL_SECONDS = 0.01
_LOG = "npumuxd.log"
_START_LOCK = "starting"


@contextmanager
def private_daemon(flags: Sequence[str] = ()) -> Iterator[Path]:
    """Run a daemon in a temporary directory for the length of the block, and yield the directory.

    If this process is killed, the daemon finds itself idle and exits.
    """
    with tempfile.TemporaryDirectory(prefix="npumux-") as name:
        directory = Path(name)
        process = _spawn(directory, ["--idle-exit", "2", *flags])
        try:
            with _connect_when_up(directory, lambda: process.poll() is None) as client:
                client.hold()
            yield directory
        finally:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def make_user_directory() -> Path:
    """Create the directory for the user's own daemon, unless it exists and is theirs."""
    directory = locations.user_directory().absolute()
    try:
        directory.mkdir(mode=0o700, exist_ok=True)
        if directory.lstat().st_uid != os.geteuid():
            raise PermissionError("it belongs to another user")
        (directory / _START_LOCK).touch()
    except OSError as error:
        raise click.ClickException(
            f"cannot start a daemon in {directory}: {error} (use --private, or set NPUMUX_DIR)"
        ) from None
    return directory


def start_user_daemon() -> Client:
    """Start the user's own daemon, and connect to it.

    Runs that try at the same time take a lock in turn, so the first starts it and the rest find it.
    """
    directory = make_user_directory()
    with (directory / _START_LOCK).open("w") as lock:
        _await_lock(lock)
        with suppress(NoDaemonError):
            return Client(directory)
        # The daemon holds this pipe open, so its end tells us that the daemon has exited.
        watcher, keeper = os.pipe()
        # The daemon is a grandchild, or the program that replaces this process would inherit it.
        if (child := os.fork()) == 0:
            try:
                _spawn(directory, ["--idle-exit", str(USER_IDLE_SECONDS)], [keeper])
            finally:
                os._exit(0)
        os.close(keeper)
        with suppress(ChildProcessError):  # SIGCHLD is ignored, so the kernel has reaped it.
            os.waitpid(child, 0)
        with open(watcher, "rb") as pipe:
            return _connect_when_up(directory, lambda: not select([pipe], [], [], 0)[0])


def _await_lock(lock: IO[str]) -> None:
    """Take the lock, or give up waiting for it: its holder may have been stopped.

    Going on without it is safe, since the daemon's own lock keeps a second daemon out.
    """
    give_up = time.monotonic() + START_SECONDS
    while time.monotonic() < give_up:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(_POLL_SECONDS)


def _spawn(
    directory: Path, flags: Sequence[str], fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    with (directory / _LOG).open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "npumuxd", "--dir", directory, *flags],
            env=locations.without_toolkit(os.environ),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=fds,
            start_new_session=True,
        )


def _connect_when_up(directory: Path, is_alive: Callable[[], bool]) -> Client:
    give_up = time.monotonic() + START_SECONDS
    while True:
        may_yet_answer = is_alive() and time.monotonic() < give_up
        try:
            return Client(directory)
        except NoDaemonError:
            if not may_yet_answer:
                raise click.ClickException(
                    f"the daemon in {directory} did not start: {_last_log_line(directory)}"
                ) from None
            time.sleep(_POLL_SECONDS)


def read_log(directory: Path) -> str:
    """The log of a daemon that was started from here."""
    return (directory / _LOG).read_text(errors="replace")


def _last_log_line(directory: Path) -> str:
    try:
        log = read_log(directory)
    except OSError as error:
        return f"its log cannot be read: {error.strerror}"
    return log.strip().rpartition("\n")[2].removeprefix("Error: ") or "its log is empty"
