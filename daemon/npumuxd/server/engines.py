"""The daemon's end of each engine process, and of the fork server that starts them."""

import logging
import mmap
import os
import select
import signal
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, suppress

from npumux_protocol.limits import BYTES_A_PLACE, CACHED_KERNELS

from ..effects import (
    ContinueEngine,
    EngineId,
    KillEngine,
    PauseEngine,
    RunBatch,
    StopEngine,
)
from ..engine import orders
from ..engine.orders import CODEC, FINISHED, PAGE_BYTES, PAUSE
from ..engine.settings import EngineSettings
from ..runtime.runtime import EngineLost, EngineReported
from .children import packet_pair, start_child
from .directory import StartError
from .link import Link
from .poller import Poller
from .segments import Segments, sealed_memfd

log = logging.getLogger(__name__)

_EXIT_WAIT_MS = 2000


class ForkServer:
    """If it dies its engines die too, and the next request starts another.

    The first is awaited, so that no tenant is charged for the time that NumPy takes to import.
    """

    def __init__(self, poller: Poller, threads: int) -> None:
        self._poller = poller
        self._threads = threads
        self._running: tuple[subprocess.Popen[bytes], Link] | None = None
        self._start(wait=True)

    def fork(self, orders_fd: int, page_fd: int) -> None:
        _, link = self._running or self._start()
        link.send(b"!", (orders_fd, page_fd))

    def close(self) -> None:
        if self._running is not None:
            process, link = self._running
            self._running = None
            link.close()
            process.kill()
            process.wait()

    def _start(self, wait: bool = False) -> tuple[subprocess.Popen[bytes], Link]:
        process, ours = start_child("npumuxd.engine.fork_server", self._threads)
        if wait and not ours.recv(1):
            raise StartError("the engines' fork server did not start, as it says above")
        self._running = process, Link(self._poller, ours, lambda *_: None, self._died)
        return self._running

    def _died(self) -> None:
        log.error("the fork server died, and its engines with it")
        self.close()


class EngineProcess:
    """Until the process says that it has started it cannot be signalled, so its batch waits."""

    def __init__(
        self,
        engine: EngineId,
        segments: Segments,
        forks: ForkServer,
        poller: Poller,
        report: Callable[[EngineReported | EngineLost], None],
        stops_when_idle: bool,
    ) -> None:
        self._engine = engine
        self._segments = segments
        self._report = report
        self._stops_when_idle = stops_when_idle
        self.pidfd: int | None = None
        self._is_stopped = False
        self._unsent: RunBatch | None = None
        self._kernels: set[int] = set()
        self._defined = 0
        self._mapped: set[int] = set()
        self._mapped_version = -1
        with ExitStack() as temporary:
            page_fd = sealed_memfd("npumux-page", PAGE_BYTES)
            temporary.callback(os.close, page_fd)
            self._mapping = mmap.mmap(page_fd, PAGE_BYTES)
            self._page = memoryview(self._mapping).cast("Q")
            ours, theirs = packet_pair()
            forks.fork(temporary.enter_context(theirs).fileno(), page_fd)
        self._link = Link(poller, ours, self._received, self._ended)

    def run(self, batch: RunBatch) -> None:
        self._page[PAUSE] = self._page[FINISHED] = 0
        self._unsent = batch
        self.resume()

    def pause(self) -> None:
        self._page[PAUSE] = 1

    def stop(self) -> None:
        self._is_stopped = True
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        if self._is_stopped:
            self._is_stopped = False
            self._signal(signal.SIGCONT)
        if self._unsent is not None and self.pidfd is not None:
            batch, self._unsent = self._unsent, None
            self._send(batch)

    def kill(self) -> None:
        self._unsent = None
        if self.pidfd is None:
            self._link.hang_up()
        self._signal(signal.SIGKILL)

    def _send(self, run: RunBatch) -> None:
        if self._mapped_version != self._segments.version:
            self._update_mappings()
        if self._defined > CACHED_KERNELS:
            self._defined = 0
            self._kernels.clear()
            self._link.send(CODEC.encode(orders.Forget()))
        batch = []
        for kernel, addresses, scalars, _ in run.commands:
            if kernel.id not in self._kernels:
                self._kernels.add(kernel.id)
                self._defined += 1 + len(kernel.recipe.program) // BYTES_A_PLACE
                definition = orders.Define(kernel.id, kernel.name, kernel.recipe)
                self._link.send_whole(CODEC.encode(definition))
            batch.append((kernel.id, addresses, scalars))
        self._link.send_whole(CODEC.encode(orders.Run(tuple(batch), run.is_timed)))

    def _update_mappings(self) -> None:
        windows = self._segments.windows
        for address in self._mapped - windows.keys():
            self._link.send(CODEC.encode(orders.Unmap(address)))
            self._mapped.remove(address)
        for address in windows.keys() - self._mapped:
            file, offset, size, _ = windows[address]
            if file.fd is not None:
                self._link.send(CODEC.encode(orders.Map(address, size, offset)), [file.fd])
                self._mapped.add(address)
        self._mapped_version = self._segments.version

    def _received(self, packet: memoryview, fd: int | None) -> None:
        message = CODEC.decode(packet)
        if isinstance(message, orders.Report):
            if self._stops_when_idle:
                self.stop()
            self._report(EngineReported(self._engine, *message))
        elif fd is None:
            self._link.hang_up()  # There was no descriptor to spare for its pidfd.
        else:
            self.pidfd = fd
            if not self._is_stopped:
                self.resume()

    def _ended(self) -> None:
        self._signal(signal.SIGKILL)
        self._link.close()
        if self.pidfd is not None:
            os.close(self.pidfd)
        self._report(EngineLost(self._engine, self._page[FINISHED], "the stream's engine died"))
        self._page.release()
        self._mapping.close()

    def _signal(self, number: int) -> None:
        if self.pidfd is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self.pidfd, number)


class Engines:
    """Carries out the core's effects on engines."""

    def __init__(
        self,
        poller: Poller,
        settings: EngineSettings,
        report: Callable[[EngineReported | EngineLost], None],
    ) -> None:
        threads = max(each.threads for each in settings.placements)
        self._poller = poller
        self._report = report
        # BLAS threads spin for a while after a call, on cores that the next engine needs.
        self._stops_when_idle = threads > 1
        self._forks = ForkServer(poller, threads)
        self._processes: dict[EngineId, EngineProcess] = {}

    def start(self, engine: EngineId, segments: Segments) -> None:
        try:
            self._processes[engine] = EngineProcess(
                engine, segments, self._forks, self._poller, self._heard, self._stops_when_idle
            )
        except OSError as error:
            log.error("cannot start an engine: %s", error)
            self._report(EngineLost(engine, 0, f"the daemon cannot start an engine: {error}"))

    def apply(
        self, effect: RunBatch | PauseEngine | StopEngine | ContinueEngine | KillEngine
    ) -> None:
        process = self._processes.get(effect.engine)
        if process is None:
            return  # It is lost, and the core hears so in its next step.
        match effect:
            case RunBatch():
                process.run(effect)
            case PauseEngine():
                process.pause()
            case StopEngine():
                process.stop()
            case ContinueEngine():
                process.resume()
            case KillEngine():
                process.kill()

    def close(self) -> None:
        """Returns once the engines are gone, while the fork server is still there to reap them."""
        for process in self._processes.values():
            process.kill()
        for process in self._processes.values():
            if process.pidfd is not None:
                exited = select.poll()
                exited.register(process.pidfd, select.POLLIN)
                exited.poll(_EXIT_WAIT_MS)
        self._forks.close()

    def _heard(self, news: EngineReported | EngineLost) -> None:
        if isinstance(news, EngineLost):
            del self._processes[news.engine]
        self._report(news)
