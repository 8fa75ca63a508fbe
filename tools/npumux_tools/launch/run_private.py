"""`npumux run --private`: runs the program with a daemon of its own, then stops the daemon."""

import os
import resource
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from npumux_protocol import locations
from npumuxd.system.linux import die_with_parent

from ..interrupts import unwind_on_sigterm
from .daemons import private_daemon
from .run import become

_FORWARDED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGWINCH,
    signal.SIGCONT,
}


def run_private(
    command: Sequence[str], environment: dict[str, str], daemon_flags: Sequence[str]
) -> NoReturn:
    with own_daemon(daemon_flags) as directory:
        status = run_child(command, environment, directory)
    exit_as(status)


@contextmanager
def own_daemon(flags: Sequence[str]) -> Iterator[Path]:
    """Run a private daemon for `run_child`, and yield its directory."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Until the program exists to receive it, SIGTERM must unwind and stop the daemon.
    former = signal.getsignal(signal.SIGTERM)
    unwind_on_sigterm()
    with private_daemon(flags) as directory:
        signal.signal(signal.SIGTERM, former)
        yield directory


def run_child(command: Sequence[str], environment: dict[str, str], directory: Path) -> int:
    """Run the program, pass signals on to it, and return its wait status.

    Those signals stay blocked afterwards, so that they cannot interrupt the cleaning up.
    """
    awaited = {*_FORWARDED, signal.SIGCHLD}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    parent = os.getpid()
    if (child := os.fork()) == 0:
        die_with_parent(parent)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        become(command, {**environment, locations.DIRECTORY_VARIABLE: str(directory)})
    while True:
        arrival = signal.sigwaitinfo(awaited)
        if arrival.si_signo == signal.SIGCHLD:
            # Adopted orphans are reaped too. The program may be waiting for them to go.
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    return ended[1]
        elif arrival.si_code <= 0:
            # A process sent this signal. One from the terminal has already reached the program.
            os.kill(child, arrival.si_signo)


def exit_as(status: int) -> NoReturn:
    """End this process in the way that a wait status describes."""
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
        signal.raise_signal(number)
    sys.exit(os.WEXITSTATUS(status))
