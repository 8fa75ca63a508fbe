"""Imports the libraries once, then forks an engine for each request. It never computes.

Run as `python -m npumuxd.engine.fork_server SOCKET_FD DAEMON_PID`.
"""

import gc
import os
import signal
import socket
import sys
import traceback
from typing import NoReturn

from .. import linux

TEMPORARY_BYTES = 64 << 20
"""Faulting its operators' temporaries in anew costs a decoder block a fifth of its time."""


def main() -> None:
    requests_fd, daemon_pid = map(int, sys.argv[1:])
    linux.die_with_parent(daemon_pid)
    linux.name_process("npumux-forks")
    # The kernel reaps the engines. The daemon learns of their end from their sockets.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    from .engine import Engine  # Slow, so only now that this process dies with the daemon.

    def become_engine(orders_fd: int, page_fd: int) -> NoReturn:
        try:
            requests.close()
            linux.die_with_parent(server_pid)
            linux.name_process("npumux-engine")
            # In the daemon's process group, a shell's `fg` would continue a stopped engine.
            os.setpgid(0, 0)
            Engine(socket.socket(fileno=orders_fd), page_fd).serve()
        except ConnectionError:
            pass
        except BaseException:
            traceback.print_exc()
        os._exit(0)

    gc.freeze()
    linux.keep_heap(TEMPORARY_BYTES)
    server_pid = os.getpid()
    requests = socket.socket(fileno=requests_fd)
    requests.send(b"ready")
    while fds := socket.recv_fds(requests, 1, 2)[1]:
        try:
            if os.fork() == 0:
                become_engine(*fds)
        except OSError as error:
            print(f"npumuxd: cannot start an engine: {error}", file=sys.stderr)
        for fd in fds:
            os.close(fd)


if __name__ == "__main__":
    main()
