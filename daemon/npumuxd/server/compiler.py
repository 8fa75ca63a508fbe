"""The daemon's end of the compile process, which starts at the first job and then stays."""

import signal
import subprocess
from collections.abc import Callable

from npumux_protocol.codes import Code
from npumux_protocol.messages import Refused

from ..compiler.jobs import JOBS, OUTCOMES, Job
from ..engine.settings import EngineSettings
from ..runtime.inputs import Compiled
from ..system import packets
from .children import CONTINUE_SECONDS, start_child
from .link import Link
from .poller import Poller


class Compiler:
    """Sends one job at a time to the compile process, and reports its outcome."""

    def __init__(
        self, poller: Poller, settings: EngineSettings, report: Callable[[Compiled], None]
    ) -> None:
        self._settings = settings
        self._poller = poller
        self._report = report
        self._running: tuple[subprocess.Popen[bytes], Link] | None = None
        self._joiner = packets.Joiner()
        self._serial = 0
        """The serial number of the latest job."""
        self._stop_continuing: Callable[[], None] = lambda: None

    def compile(self, serial: int, job: Job) -> None:
        self._serial = serial
        try:
            process, link = self._running or self._start()
        except OSError as error:
            self._fail(f"the daemon cannot start its compile process: {error}")
        else:
            link.send_whole(JOBS.encode(job))
            self._keep_running(process)

    def close(self) -> None:
        self._stop_continuing()
        if self._running is not None:
            (process, link), self._running = self._running, None
            link.close()
            process.kill()
            process.wait()

    def _start(self) -> tuple[subprocess.Popen[bytes], Link]:
        process, connection = start_child(
            "npumuxd.engine.compile_process", int(self._settings.is_shared)
        )
        self._joiner = packets.Joiner()
        self._running = process, Link(self._poller, connection, self._received, self._died)
        return self._running

    def _keep_running(self, process: subprocess.Popen[bytes]) -> None:
        """Continue the process, now and until it answers, in case somebody has stopped it."""
        self._stop_continuing()
        process.send_signal(signal.SIGCONT)
        self._stop_continuing = self._poller.call_later(
            round(CONTINUE_SECONDS * 1e9), lambda: self._keep_running(process)
        )

    def _received(self, packet: memoryview, _: int | None) -> None:
        if message := self._joiner.add(packet):
            self._stop_continuing()
            self._report(Compiled(self._serial, OUTCOMES.decode(message)))

    def _died(self) -> None:
        self.close()
        self._fail("the compile process died")

    def _fail(self, message: str) -> None:
        self._report(Compiled(self._serial, Refused(Code.RT_INTERNAL_ERROR, message)))
