"""Runs a program under the shim, as if nothing stood between it and its caller."""

import os
import resource
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

import click

from npumux_protocol import locations
from npumuxd.linux import die_with_parent

from .client import NoDaemonError, connect
from .daemons import private_daemon, start_user_daemon
from .toolkit import shim_variables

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


def run(command: Sequence[str], settings: Mapping[str, str], is_private: bool) -> NoReturn:
    environment = {**os.environ, **shim_variables(os.environ), **settings}
    if is_private:
        _exit_as(_run_with_own_daemon(command, environment))
    if named := locations.named_directory():
        # The program may change its working directory before it attaches.
        environment[locations.DIRECTORY_VARIABLE] = str(named.absolute())
    _hold_daemon(may_start=named is None)
    _become(command, environment)


def _hold_daemon(may_start: bool) -> None:
    """A program that never calls ACL needs no daemon, and one that does is told what is wrong."""
    try:
        with connect() as client:
            client.hold()
    except NoDaemonError:
        if may_start:
            with start_user_daemon() as client:
                client.hold()
    except click.ClickException:
        pass


def _become(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), environment)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        print(f"npumux: cannot run {command[0]!r}: {cause}", file=sys.stderr, flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _run_with_own_daemon(command: Sequence[str], environment: dict[str, str]) -> int:
    """This process stays, to stop the daemon afterwards. Returns the program's wait status."""
    awaited = {*_FORWARDED, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Until there is a program to pass it to, a signal must still clean up the daemon.
    former = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with private_daemon() as directory:
        environment[locations.DIRECTORY_VARIABLE] = str(directory)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
        signal.signal(signal.SIGTERM, former)
        parent = os.getpid()
        if (child := os.fork()) == 0:
            die_with_parent(parent)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            _become(command, environment)
        while True:
            arrival = signal.sigwaitinfo(awaited)
            if arrival.si_signo == signal.SIGCHLD:
                ended, status = os.waitpid(child, os.WNOHANG)
                if ended:
                    return status
            elif arrival.si_code <= 0:
                # Sent by a process. What the terminal sends has reached the program already.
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
