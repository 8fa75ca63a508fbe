"""The fork server: it imports the numerical libraries once, then forks engines on request.

Engines therefore start quickly, and share the libraries' pages. It runs as `python -m
npumuxd.engine.fork_server SOCKET_FD DAEMON_PID IS_SHARED SCRATCH_BYTES [EXTRA...]`.
"""

import errno
import gc
import mmap
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from ..system import linux
from .messages import CODEC, PAGE_BYTES, READY, REFUSAL, Forked

TEMPORARY_BYTES = 64 << 20
"""How much freed memory an engine keeps for its operators' temporaries.

Mapping them anew for each operator costs a decoder block a fifth of its time.
"""

ENGINE_OOM_SCORE = 500
"""Added to each engine's `oom_score_adj`: a host out of memory kills engines before the daemon."""


class OomScore:
    """Raises this process's `oom_score_adj` around a fork, so that the engine inherits it.

    The engine cannot set its own, since a non-dumpable process cannot open that file.
    """

    def __init__(self) -> None:
        self._fd = os.open("/proc/self/oom_score_adj", os.O_RDWR)
        self._own = int(os.read(self._fd, 16))

    @contextmanager
    def raised(self) -> Iterator[None]:
        os.write(self._fd, b"%d" % min(self._own + ENGINE_OOM_SCORE, 1000))
        try:
            yield
        finally:
            os.write(self._fd, b"%d" % self._own)

    def close(self) -> None:
        os.close(self._fd)


def main() -> None:
    requests_fd, daemon_pid, is_shared, scratch_bytes = map(int, sys.argv[1:5])
    linux.die_with_parent(daemon_pid)
    linux.name_process("npumux-forks")
    score = OomScore()
    if is_shared:
        linux.forbid_dumps()
    # The kernel reaps the engines. The daemon learns of their end from their sockets.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    requests = socket.socket(fileno=requests_fd)
    try:
        # These imports are slow, so they wait until this process is sure to die with the daemon.
        from . import libraries
        from .engine import Engine
        from .resources import Resources

        for extra in sys.argv[5:]:
            libraries.load(extra)
        linux.keep_heap(TEMPORARY_BYTES)
        resources = Resources(scratch_bytes)
    except Exception as error:
        cause = str(error) if isinstance(error, ImportError) else f"a library failed: {error!r}"
        requests.send(" ".join(cause.split())[:2000].encode(errors="replace") or b"ImportError")
        return

    def be_engine() -> None:
        requests.close()
        score.close()
        linux.die_with_parent(server_pid)
        linux.name_process("npumux-engine")
        # In the daemon's process group, a shell's `fg` would continue a stopped engine.
        os.setpgid(0, 0)
        page = memoryview(mmap.mmap(page_fd, PAGE_BYTES)).cast("Q")
        Engine(connection, page, resources).serve()

    gc.freeze()
    server_pid = os.getpid()
    requests.send(READY)
    while fds := socket.recv_fds(requests, 1, 2)[1]:
        connection_fd, page_fd = fds
        with socket.socket(fileno=connection_fd) as connection, _noting_refusal(page_fd):
            with score.raised():
                if (pid := os.fork()) == 0:
                    _run_and_exit(be_engine, page_fd)
            _introduce(pid, connection)
        os.close(page_fd)


def _introduce(pid: int, connection: socket.socket) -> None:
    """Send the daemon the new engine's pidfd.

    The engine cannot be left to do this: if it were stopped first, nothing could continue it.
    """
    try:
        pidfd = linux.pidfd_open(pid)
    except ProcessLookupError:
        return
    except OSError:
        os.kill(pid, signal.SIGKILL)
        raise
    try:
        socket.send_fds(connection, [CODEC.encode(Forked())], [pidfd])
    except OSError:
        with suppress(ProcessLookupError):
            linux.pidfd_send_signal(pidfd, signal.SIGKILL)
        raise
    finally:
        os.close(pidfd)


def _run_and_exit(body: Callable[[], None], page_fd: int) -> NoReturn:
    try:
        with _noting_refusal(page_fd):
            body()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


@contextmanager
def _noting_refusal(page_fd: int) -> Iterator[None]:
    """If the host refuses something, write the errno to the shared page for the daemon to find."""
    try:
        yield
    except ConnectionError:
        pass
    except (OSError, MemoryError) as error:
        number = getattr(error, "errno", None) or errno.ENOMEM
        os.pwrite(page_fd, number.to_bytes(8, sys.byteorder), REFUSAL * 8)


if __name__ == "__main__":
    main()
