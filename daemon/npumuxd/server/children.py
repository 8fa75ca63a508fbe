"""Starts the daemon's own child processes, each with a packet socket to it."""

import os
import socket
import subprocess
import sys

from ..engine.settings import THREAD_VARIABLES


def thread_variables(threads: int) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(threads))


def packet_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def start_child(module: str, *more: int | str) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Its arguments are its socket, the daemon's pid and these. It begins with one thread."""
    ours, theirs = packet_pair()
    arguments = map(str, (theirs.fileno(), os.getpid(), *more))
    with theirs:
        try:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],
                env={**os.environ, **thread_variables(1)},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        except OSError:
            ours.close()
            raise
    return process, ours
