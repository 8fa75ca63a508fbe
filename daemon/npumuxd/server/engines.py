"""The daemon's end of each engine process."""

import logging
import mmap
import os
import select
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress

from npumux_protocol.wire import MalformedError

from ..effects import (
    ContinueEngine,
    EngineId,
    KillEngine,
    Libraries,
    OfferLane,
    PauseEngine,
    RunBatch,
    StopEngine,
    TenantId,
)
from ..engine import messages
from ..engine.messages import CODEC, FINISHED, NO_CHECKS, PAGE_BYTES, PAUSE, REFUSAL, Checks
from ..engine.settings import EngineSettings, Placement
from ..runtime.inputs import EngineLost, EngineReported, LibrariesLoaded
from ..system import linux
from .children import CONTINUE_SECONDS, packet_pair
from .engine_feed import EngineFeed
from .forks import ForkServer
from .link import Link
from .poller import Poller
from .segments import Segments

log = logging.getLogger(__name__)

ENGINES_PER_DEVICE = 16
"""A tenant may have this many for each of the daemon's devices. A preempted stream holds one."""

NUDGE_NS = round(CONTINUE_SECONDS * 1e9)
"""How often a process that owes the daemon work is continued, in case another has stopped it."""

_EXIT_WAIT_MS = 2000


class EngineProcess:
    """One engine. It must not be stopped before it says that it has started, so a batch waits."""

    def __init__(
        self,
        engine: EngineId,
        segments: Segments,
        forks: ForkServer,
        poller: Poller,
        report: Callable[[EngineReported | EngineLost], None],
        placements: tuple[Placement, ...],
        checks: Checks,
    ) -> None:
        self._engine = engine
        self.segments = segments
        self.forks = forks
        self._report = report
        self.pidfd: int | None = None
        self.cause = "the stream's engine died"
        """What its stream is told if it ends."""
        self._has_started = self._has_batch = self._is_stopped = self._is_killed = False
        self._unsent: RunBatch | None = None
        self._has_run = False
        """Whether it has finished a batch since it last had a lane."""
        self._is_ahead = False
        """Whether it is already running its next batch, which came on a lane."""
        with ExitStack() as temporary:
            page_fd = linux.sealed_memfd("npumux-page", PAGE_BYTES)
            temporary.callback(os.close, page_fd)
            self._mapping = mmap.mmap(page_fd, PAGE_BYTES)
            self.page = memoryview(self._mapping).cast("Q")
            ours, theirs = packet_pair()
            forks.fork(temporary.enter_context(theirs).fileno(), page_fd)
        self._link = Link(poller, ours, self._received, self._ended, self._drained)
        self._feed = EngineFeed(self._link, poller, segments, placements, checks)

    @property
    def is_awaited(self) -> bool:
        """Whether the daemon waits for it to start, to report or to die."""
        return self._is_killed or not self._is_ready or (self._has_batch and not self._is_stopped)

    @property
    def _is_ready(self) -> bool:
        return self._has_started and self.pidfd is not None

    def run(self, batch: RunBatch) -> None:
        self._has_batch = True
        if self._is_ahead:
            self._is_ahead = False
            return
        self.page[PAUSE] = self.page[FINISHED] = 0
        self._unsent = batch
        self.resume()

    def can_open_lane(self, device: int) -> bool:
        return self._has_run and not self._is_stopped and self._feed.is_current_for(device)

    def open_lane(self, opening: messages.OpenLane, *fds: int) -> None:
        self._has_run, self.page[PAUSE] = False, 0
        self._link.send(CODEC.encode(opening), fds)

    def adopt_launch(self) -> None:
        self._is_ahead = True

    def pause(self) -> None:
        self.page[PAUSE] = 1

    def stop(self) -> None:
        self._is_stopped = True
        if self._is_ready:
            self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        if self._is_stopped:
            self._is_stopped = False
            self._signal(signal.SIGCONT)
        if self._unsent is not None and self._is_ready:
            batch, self._unsent = self._unsent, None
            self._feed.send(batch)

    def nudge(self) -> None:
        self._signal(signal.SIGCONT)

    def kill(self) -> None:
        self._unsent, self._is_killed = None, True
        if self.pidfd is None:
            self._link.hang_up()
        self._signal(signal.SIGKILL)

    def _received(self, packet: memoryview, fd: int | None) -> None:
        try:
            message = CODEC.decode(packet)
        except MalformedError:
            log.exception("an engine sent a malformed message, and is killed")
            self.kill()
            return
        if isinstance(message, messages.Report):
            self._has_batch, self._has_run = False, True
            # BLAS threads spin for a while after a call, on cores that the next engine needs.
            if self._feed.placement is not None and self._feed.placement.threads > 1:
                self.stop()
            self._report(EngineReported(self._engine, *message))
            return
        if isinstance(message, messages.Declined):
            return
        if isinstance(message, messages.Started):
            self._has_started = True
        elif fd is None:
            self.cause = "the daemon cannot start an engine: it has no file descriptor to spare"
            self._link.hang_up()
        else:
            self.pidfd = fd
        if not self._is_stopped:
            self.resume()

    def _drained(self) -> None:
        self._feed.carry_on()

    def _ended(self) -> None:
        self._feed.close()
        self._signal(signal.SIGKILL)
        self._link.close()
        if self.pidfd is not None:
            os.close(self.pidfd)
        if refusal := self.page[REFUSAL]:
            self.cause = f"the daemon's host refused the stream's engine: {os.strerror(refusal)}"
            log.error("the host refused an engine: %s", os.strerror(refusal))
        # The core may lease it anew before it hears this, so an earlier batch must not count.
        finished = self.page[FINISHED] if self._has_batch else 0
        self._report(EngineLost(self._engine, finished, self.cause))
        self.page.release()
        self._mapping.close()

    def _signal(self, number: int) -> None:
        if self.pidfd is not None:
            with suppress(ProcessLookupError):
                linux.pidfd_send_signal(self.pidfd, number)


class Engines:
    """Carries out the core's effects on engines."""

    def __init__(
        self,
        poller: Poller,
        settings: EngineSettings,
        report: Callable[[EngineReported | EngineLost | LibrariesLoaded], None],
    ) -> None:
        self._poller = poller
        self._settings = settings
        self._placements = settings.placements
        self._report = report
        self._fork_servers: dict[Libraries, ForkServer] = {}
        # The first is awaited, so that no tenant is charged for importing NumPy.
        self._forks(frozenset()).start(wait=True)
        self._processes: dict[EngineId, EngineProcess] = {}
        self._by_tenant = Counter[Segments]()
        self._will_nudge = False

    def load(self, libraries: Libraries) -> None:
        self._forks(libraries).load()
        self._nudge_later()

    def start(
        self,
        engine: EngineId,
        segments: Segments,
        libraries: Libraries,
        checks: Checks = NO_CHECKS,
    ) -> None:
        if self._by_tenant[segments] >= (most := ENGINES_PER_DEVICE * len(self._placements)):
            cause = (
                f"this tenant already has {most} engines, the most allowed "
                "(each stream that is preempted in mid-command holds one)"
            )
            self._report(EngineLost(engine, 0, cause))
            return
        try:
            self._processes[engine] = EngineProcess(
                engine,
                segments,
                self._forks(libraries),
                self._poller,
                self._heard,
                self._placements,
                checks,
            )
        except OSError as error:
            log.error("cannot start an engine: %s", error)
            self._report(EngineLost(engine, 0, f"the daemon cannot start an engine: {error}"))
        else:
            self._by_tenant[segments] += 1
            self._nudge_later()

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
        self._nudge_later()

    def for_lane(self, offer: OfferLane) -> EngineProcess | None:
        """The engine, if it can have a lane.

        The next nudge will wake the daemon, and so end a lane whose engine somebody has stopped.
        """
        process = self._processes.get(offer.engine)
        if process is None or not process.can_open_lane(offer.device):
            return None
        self._nudge_later()
        return process

    def tenant_of(self, engine: EngineId) -> TenantId:
        process = self._processes.get(engine)
        return 0 if process is None else process.segments.tenant

    def close(self) -> None:
        """Returns once the engines are gone, while the fork server is still there to reap them."""
        for process in self._processes.values():
            process.kill()
        for process in self._processes.values():
            if process.pidfd is not None:
                exited = select.poll()
                exited.register(process.pidfd, select.POLLIN)
                exited.poll(_EXIT_WAIT_MS)
        for forks in self._fork_servers.values():
            forks.close()

    def _forks(self, libraries: Libraries) -> ForkServer:
        if libraries not in self._fork_servers:
            self._fork_servers[libraries] = ForkServer(
                self._poller, self._settings, libraries, self._report, self._blame_fork_server
            )
        return self._fork_servers[libraries]

    def _heard(self, news: EngineReported | EngineLost) -> None:
        if isinstance(news, EngineLost):
            segments = self._processes.pop(news.engine).segments
            self._by_tenant[segments] -= 1
            if not self._by_tenant[segments]:
                del self._by_tenant[segments]
        self._report(news)

    def _blame_fork_server(self, forks: ForkServer) -> None:
        for process in self._processes.values():
            if process.forks is forks:
                process.cause = "the stream's engine died with the daemon's fork server"

    def _nudge_later(self) -> None:
        if not self._will_nudge:
            self._will_nudge = True
            self._poller.call_later(NUDGE_NS, self._nudge)

    def _nudge(self) -> None:
        """Nothing tells the daemon of a stop, and SIGCONT does nothing to a process that runs."""
        self._will_nudge = False
        for forks in self._fork_servers.values():
            forks.nudge()
            if forks.is_loading:
                self._nudge_later()
        for process in self._processes.values():
            if process.is_awaited:
                process.nudge()
                self._nudge_later()
