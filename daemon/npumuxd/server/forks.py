"""The daemon's end of the fork server, which starts the engines."""

import logging
import signal
import subprocess
from collections.abc import Callable

from ..engine.settings import EngineSettings
from .children import start_child
from .directory import StartError
from .link import Link
from .poller import Poller

log = logging.getLogger(__name__)


class ForkServer:
    """If it dies its engines die too, and the next request starts another.

    The first is awaited, so that no tenant is charged for the time that NumPy takes to import.
    """

    def __init__(self, poller: Poller, settings: EngineSettings, died: Callable[[], None]) -> None:
        self._poller = poller
        self._settings = settings
        self._died = died
        self._running: tuple[subprocess.Popen[bytes], Link] | None = None
        self._start(wait=True)

    def fork(self, orders_fd: int, page_fd: int) -> None:
        _, link = self._running or self._start()
        link.send(b"!", (orders_fd, page_fd))

    def nudge(self) -> None:
        if self._running is not None:
            self._running[0].send_signal(signal.SIGCONT)

    def close(self) -> None:
        if self._running is not None:
            process, link = self._running
            self._running = None
            link.close()
            process.kill()
            process.wait()

    def _start(self, wait: bool = False) -> tuple[subprocess.Popen[bytes], Link]:
        settings = self._settings
        process, ours = start_child(
            "npumuxd.engine.fork_server", settings.is_shared, settings.scratch_bytes
        )
        if wait and not ours.recv(1):
            raise StartError("the engines' fork server did not start, as it says above")
        self._running = process, Link(self._poller, ours, lambda *_: None, self._ended)
        return self._running

    def _ended(self) -> None:
        log.error("the fork server died, and its engines with it")
        self.close()
        self._died()
