"""Starts the daemon's own child processes, each with a packet socket to the daemon."""

import os
import socket
import subprocess
import sys

from ..engine.settings import THREAD_VARIABLES

CONTINUE_SECONDS = 0.5
"""How often a child that owes an answer is sent SIGCONT.

Somebody else may have stopped it. Nothing tells the daemon of that, and SIGCONT does nothing to
a process that is running.
"""


def thread_variables(threads: int) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(threads))


def packet_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def start_child(module: str, *more: int | str) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Run `python -m MODULE SOCKET_FD DAEMON_PID MORE...`, and return it and our socket.

    The child's libraries use one thread, and what it prints goes to the daemon's log.
    """
    ours, theirs = packet_pair()
    arguments = map(str, (theirs.fileno(), os.getpid(), *more))
    with theirs:
        try:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],
                env={**os.environ, **thread_variables(1)},
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                stderr=sys.stderr,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        except OSError:
            ours.close()
            raise
    return process, ours
