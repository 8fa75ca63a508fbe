"""The daemon's end of a fork server, which starts the engines that have one set of libraries."""

import logging
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from ..effects import Libraries
from ..engine.messages import READY
from ..engine.settings import EngineSettings
from ..runtime.inputs import LibrariesLoaded
from ..system.packets import PACKET_BYTES
from .children import CONTINUE_SECONDS, start_child
from .directory import StartError
from .link import Link
from .poller import Poller

log = logging.getLogger(__name__)

_START_SECONDS = 120


class ForkServer:
    """One fork server. If it dies its engines die too, and the next request starts another."""

    def __init__(
        self,
        poller: Poller,
        settings: EngineSettings,
        libraries: Libraries,
        report: Callable[[LibrariesLoaded], None],
        died: Callable[["ForkServer"], None],
    ) -> None:
        self._poller = poller
        self._settings = settings
        self._libraries = libraries
        self._report = report
        self._died = died
        self._running: tuple[subprocess.Popen[bytes], Link] | None = None
        self._is_ready = False

    @property
    def is_loading(self) -> bool:
        return self._running is not None and not self._is_ready

    def load(self) -> None:
        """Start the server if need be, and report once it has imported its libraries or failed."""
        if self._is_ready:
            self._report(LibrariesLoaded(self._libraries))
        elif self._running is None:
            try:
                self.start()
            except OSError as error:
                message = f"the daemon cannot start a fork server: {error}"
                self._report(LibrariesLoaded(self._libraries, message))

    def fork(self, connection_fd: int, page_fd: int) -> None:
        _, link = self._running or self.start()
        link.send(b"!", (connection_fd, page_fd))

    def nudge(self) -> None:
        if self._running is not None:
            self._running[0].send_signal(signal.SIGCONT)

    def close(self) -> None:
        if self._running is not None:
            process, link = self._running
            self._running, self._is_ready = None, False
            link.close()
            process.kill()
            process.wait()

    def start(self, wait: bool = False) -> tuple[subprocess.Popen[bytes], Link]:
        settings = self._settings
        numbers = int(settings.is_shared), settings.scratch_bytes
        process, ours = start_child("npumuxd.engine.fork_server", *numbers, *self._libraries)
        if wait:
            _await_ready(process, ours)
        self._is_ready = wait
        self._running = process, Link(self._poller, ours, self._received, self._ended)
        return self._running

    def _received(self, packet: memoryview, _: int | None) -> None:
        self._is_ready = packet == READY
        error = "" if self._is_ready else str(packet, errors="replace")
        self._report(LibrariesLoaded(self._libraries, error))
        if error:
            self.close()

    def _ended(self) -> None:
        log.error("the fork server died, and its engines with it")
        if not self._is_ready:
            self._report(LibrariesLoaded(self._libraries, "the daemon's fork server died"))
        self.close()
        self._died(self)


def _await_ready(process: subprocess.Popen[bytes], connection: socket.socket) -> None:
    """Block until a new fork server is ready. Raises `StartError` with the cause if it fails."""
    connection.settimeout(CONTINUE_SECONDS)
    give_up = time.monotonic() + _START_SECONDS
    cause = f"their fork server gave no answer in {_START_SECONDS} seconds"
    while time.monotonic() < give_up:
        with suppress(TimeoutError):
            if (answer := connection.recv(PACKET_BYTES)) == READY:
                return
            cause = answer.decode(errors="replace") or f"their fork server {_ending(process)}"
            break
        process.send_signal(signal.SIGCONT)
    raise StartError(f"the engines cannot start: {cause}")


def _ending(process: subprocess.Popen[bytes]) -> str:
    if (status := process.wait()) < 0:
        return f"was ended by a signal: {signal.strsignal(-status)}"
    return f"exited with status {status}"
