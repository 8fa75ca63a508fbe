"""The daemon's end of a fork server, which starts the engines that have one set of libraries."""

import logging
import signal
import subprocess
from collections.abc import Callable

from ..effects import Libraries
from ..engine.orders import READY
from ..engine.settings import EngineSettings
from ..runtime.runtime import LibrariesLoaded
from .children import start_child
from .directory import StartError
from .link import Link
from .poller import Poller

log = logging.getLogger(__name__)


class ForkServer:
    """If it dies its engines die too, and the next request starts another."""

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
        """It reports once the libraries are imported, or cannot be."""
        if self._is_ready:
            self._report(LibrariesLoaded(self._libraries))
        elif self._running is None:
            try:
                self.start()
            except OSError as error:
                message = f"the daemon cannot start a fork server: {error}"
                self._report(LibrariesLoaded(self._libraries, message))

    def fork(self, orders_fd: int, page_fd: int) -> None:
        _, link = self._running or self.start()
        link.send(b"!", (orders_fd, page_fd))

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
        if wait and ours.recv(len(READY)) != READY:
            raise StartError("the engines' fork server did not start, as it says above")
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
