"""Starts daemons: a private one that goes with its owner, or the user's own that runs share."""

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

import click

from npumux_protocol import locations

from ..client import Client, NoDaemonError

USER_IDLE_SECONDS = 10
START_SECONDS = 30
_STOP_SECONDS = 10
_LOG = "npumuxd.log"


@contextmanager
def private_daemon(flags: Sequence[str] = ()) -> Iterator[Path]:
    """Yields its directory. Should this process be killed, the daemon leaves as idle."""
    with tempfile.TemporaryDirectory(prefix="npumux-") as name:
        directory = Path(name)
        process = _spawn(directory, ["--idle-exit", "2", *flags])
        try:
            with _connect_when_up(directory, lambda: process.poll() is None) as client:
                client.hold()
            yield directory
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def start_user_daemon() -> Client:
    """Runs that try at once take turns, so the first starts it and the others find it."""
    directory = locations.user_directory().absolute()
    try:
        directory.mkdir(mode=0o700, exist_ok=True)
        if directory.lstat().st_uid != os.geteuid():
            raise PermissionError("it belongs to another user")
        turn = (directory / "starting").open("w")
    except OSError as error:
        raise click.ClickException(
            f"cannot start a daemon in {directory}: {error} (use --private, or set NPUMUX_DIR)"
        ) from None
    with turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        with suppress(NoDaemonError):
            return Client(directory)
        watcher, keeper = os.pipe()
        # A grandchild, so that the program which replaces this process does not inherit it.
        if (child := os.fork()) == 0:
            try:
                _spawn(directory, ["--idle-exit", str(USER_IDLE_SECONDS)], [keeper])
            finally:
                os._exit(0)
        os.close(keeper)
        os.waitpid(child, 0)
        with open(watcher, "rb") as lifeline:
            return _connect_when_up(directory, lambda: not select([lifeline], [], [], 0)[0])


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
                    f"the daemon in {directory} did not start: {_last_words(directory)}"
                ) from None
            time.sleep(0.01)


def _last_words(directory: Path) -> str:
    return (directory / _LOG).read_text(errors="replace").strip().rpartition("\n")[2]
