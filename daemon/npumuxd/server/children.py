"""Starts the daemon's own child processes, each with a packet socket to it."""

import os
import socket
import subprocess
import sys


def thread_variables(threads: int) -> dict[str, str]:
    return dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)
    )


def packet_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def start_child(module: str, threads: int) -> tuple[subprocess.Popen[bytes], socket.socket]:
    ours, theirs = packet_pair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(theirs.fileno()), str(os.getpid())],
            env={**os.environ, **thread_variables(threads)},
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            process_group=0,
        )
    return process, ours
