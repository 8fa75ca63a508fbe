"""`npumux run --private`: runs the program with a daemon of its own, then stops the daemon."""

import os
import resource
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn

from npumux_protocol import locations
from npumuxd.system.linux import die_with_parent

from ..client import Client
from ..interrupts import unwind_on_sigterm
from .daemons import private_daemon
from .devices import Choice, with_devices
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
_AWAITED = {*_FORWARDED, signal.SIGCHLD}


class Launcher(NamedTuple):
    """Runs a program on the private daemon in `directory`."""

    directory: Path
    signal_mask: Iterable[int]
    """The one that this process started with, and that the program gets."""

    def run(
        self, command: Sequence[str], environment: dict[str, str], devices: Choice | None
    ) -> int:
        """Run the program, pass signals on to it, and return its wait status."""
        if devices is not None:
            with Client(self.directory) as client:
                environment = with_devices(client, devices, environment)
        parent = os.getpid()
        if (child := os.fork()) == 0:
            die_with_parent(parent)
            signal.pthread_sigmask(signal.SIG_SETMASK, self.signal_mask)
            become(command, {**environment, locations.DIRECTORY_VARIABLE: str(self.directory)})
        while True:
            arrival = signal.sigwaitinfo(_AWAITED)
            if arrival.si_signo == signal.SIGCHLD:
                # Adopted orphans are reaped too. The program may be waiting for them to go.
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if ended[0] == child:
                        return ended[1]
            elif arrival.si_code <= 0:
                # A process sent this signal. One from the terminal has already reached the program.
                os.kill(child, arrival.si_signo)


def run_private(
    command: Sequence[str],
    environment: dict[str, str],
    devices: Choice | None,
    daemon_flags: Sequence[str],
) -> NoReturn:
    with private_launcher(daemon_flags) as launcher:
        status = launcher.run(command, environment, devices)
    exit_as(status)


@contextmanager
def private_launcher(daemon_flags: Sequence[str]) -> Iterator[Launcher]:
    """Run a private daemon for the length of the block.

    The signals that are passed on stay blocked afterwards, so none can interrupt the cleaning up.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Until the program exists to receive it, SIGTERM must unwind and stop the daemon.
    former = signal.getsignal(signal.SIGTERM)
    unwind_on_sigterm()
    with private_daemon(daemon_flags) as directory:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        signal.signal(signal.SIGTERM, former)
        yield Launcher(directory, mask)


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
