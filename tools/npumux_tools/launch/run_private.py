"""`npumux run --private`: runs the program with a daemon of its own, then stops the daemon."""

import os
import resource
import signal
import sys
from collections.abc import Sequence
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


def run_private(command: Sequence[str], environment: dict[str, str]) -> NoReturn:
    _exit_as(_run_with_own_daemon(command, environment))


def _run_with_own_daemon(command: Sequence[str], environment: dict[str, str]) -> int:
    """Run the program, pass signals on to it, and return its wait status."""
    awaited = {*_FORWARDED, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Until the program exists to receive it, SIGTERM must unwind and stop the daemon.
    former = signal.getsignal(signal.SIGTERM)
    unwind_on_sigterm()
    with private_daemon() as directory:
        environment[locations.DIRECTORY_VARIABLE] = str(directory)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
        signal.signal(signal.SIGTERM, former)
        parent = os.getpid()
        if (child := os.fork()) == 0:
            die_with_parent(parent)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            become(command, environment)
        while True:
            arrival = signal.sigwaitinfo(awaited)
            if arrival.si_signo == signal.SIGCHLD:
                ended, status = os.waitpid(child, os.WNOHANG)
                if ended:
                    return status
            elif arrival.si_code <= 0:
                # A process sent this signal. One from the terminal has already reached the program.
                os.kill(child, arrival.si_signo)


def _exit_as(status: int) -> NoReturn:
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
        signal.raise_signal(number)
    sys.exit(os.WEXITSTATUS(status))
