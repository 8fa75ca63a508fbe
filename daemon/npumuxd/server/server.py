"""The daemon's one loop: gather inputs, step the core, carry out its effects."""

import logging
import os
import secrets
import signal
import socket
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from time import monotonic_ns

from npumux_protocol.codes import Code
from npumux_protocol.fingerprint import fingerprint
from npumux_protocol.messages import Message, Notice, Refused

from ..config.options import Options
from ..effects import (
    AddSegment,
    ContinueEngine,
    DropSegment,
    Effect,
    Evict,
    KillCompiler,
    KillEngine,
    LendSegment,
    LoadLibraries,
    MapSegment,
    OfferLane,
    OpenFile,
    PauseEngine,
    ReadWord,
    RunBatch,
    StartCompiling,
    StartEngine,
    StopEngine,
    Tell,
    TenantClosed,
    TenantId,
    evicted_for_bug,
)
from ..engine.messages import NO_CHECKS, Checks
from ..runtime.inputs import HostIsShort, Input, WordRead
from ..runtime.runtime import Runtime
from . import garbage, host_limits
from .compiler import Compiler
from .control import Client, Listener
from .directory import Directory
from .engines import Engines
from .lane import Lane
from .poller import Poller
from .questions import Questions
from .segments import Place
from .sessions import Sessions
from .supervisor import Supervisor

log = logging.getLogger(__name__)

_QUIET_NS = 1_000_000_000
"""How long after the last tenant has gone the daemon collects all of its garbage."""


class Server:
    def __init__(
        self,
        options: Options,
        reread: Callable[[], Options],
        directory: Directory,
        idle_exit_ns: int | None,
    ) -> None:
        """`reread` reads the options for a reload, and raises `ValueError` if they are bad."""
        self._options = options
        self._reread = reread
        self._directory = directory
        self._idle_exit_ns = idle_exit_ns
        self._exit_at: int | None = None
        self._is_draining = self._is_stopping = self._has_bad_config = False
        self._inputs: list[Input] = []
        self._lane: Lane | None = None
        self._cancel_collection: Callable[[], None] = lambda: None
        # Handles start at random, so that those of an earlier daemon are refused.
        first_handle = (1 << 44) + (secrets.randbits(30) << 12)
        self._runtime = Runtime(options.config(), first_handle, key_seed=secrets.token_bytes())
        self._poller = Poller()
        self._supervisor = Supervisor(self._poller, self._describe)
        self._watch_signals()
        self._engines = Engines(self._poller, options.engine_settings(), self._inputs.append)
        self._compiler = Compiler(self._poller, options.engine_settings(), self._inputs.append)
        # This comes before ZeroMQ starts its threads, which leave gaps among the descriptors. The
        # listener's spare descriptor is of no use above a gap if the limit is lowered to that.
        self._listener = Listener(self._poller, directory, self._answer)
        self._sessions = Sessions(self._poller, directory, self._inputs.append)
        self._questions = Questions(self._runtime, self._sessions, self._catch_up)
        self._listener.follow(options.rules, options.limits.connections)

    def serve(self) -> None:
        fingerprint()  # The first handshake would otherwise wait for it.
        garbage.collect_only_young_objects()
        self._supervisor.ready()
        try:
            while not self._is_stopping:
                self._turn()
        finally:
            self._directory.remove_socket()
            message = f"the daemon in {self._directory.path} was stopped"
            self._listener.close(Refused(Code.RT_LOST_HEARTBEAT, message))
            self._engines.close()
            self._compiler.close()
            self._sessions.close()

    def _turn(self) -> None:
        sessions = self._sessions
        may_sleep = not self._inputs and not sessions.has_input
        self._poller.poll(self._runtime.deadline or self._idle_deadline(), may_sleep)
        if sessions.has_input:
            sessions.receive(skipped=self._runtime.held_requests)
        deadline = self._runtime.deadline
        if self._inputs or (deadline is not None and deadline <= monotonic_ns()):
            self._step()
        if self._exit_at is not None and self._idle_deadline() and monotonic_ns() >= self._exit_at:
            log.info("leaving, as nobody needs this daemon")
            self._is_stopping = True

    def _step(self) -> None:
        if self._lane is not None:
            self._close_lane()
        runtime, inputs = self._runtime, self._inputs.copy()
        self._inputs.clear()
        tenants, idle_segments = runtime.tenant_count, runtime.idle_segments
        self._apply(runtime.step(monotonic_ns(), inputs))
        if runtime.tenant_count != tenants:
            self._supervisor.status_changed()
        if runtime.idle_segments > idle_segments:
            self._spare_host()

    def _catch_up(self) -> None:
        """Brings the core up to date, so that it can be read or changed between two steps."""
        self._step()
        self._close_lane()

    def _open_lane(self, offer: OfferLane) -> None:
        session, engine = self._sessions.by_tenant.get(offer.tenant), self._engines.for_lane(offer)
        if session is not None and engine is not None:
            with suppress(OSError):  # Without a lane, launches go through the daemon as before.
                self._lane = Lane(offer, session, engine)
                self._poller.on_wake = self._close_lane
                self._sessions.tell(offer.tenant, [self._lane.announcement])

    def _close_lane(self) -> None:
        lane, self._lane, self._poller.on_wake = self._lane, None, None
        for time, news in lane.close(self._sessions) if lane else ():
            self._apply(self._runtime.step(time, [news]))

    def _answer(self, client: Client, question: Message, fd: int | None) -> None:
        """Answers a question, which may take descriptors: for a new tenant, say, or a segment."""
        self._spare_host()
        self._questions.answer(client, question, fd)

    def _spare_host(self) -> None:
        """Gives up freed memory before anybody is refused a descriptor or address space for it."""
        if self._runtime.idle_segments and host_limits.is_short():
            self._inputs.append(HostIsShort())

    def _apply(self, effects: list[Effect]) -> None:
        notices: defaultdict[TenantId, list[Notice]] = defaultdict(list)
        for effect in effects:
            if isinstance(effect, Tell):
                notices[effect.tenant].append(effect.notice)
                continue
            if isinstance(effect, RunBatch):
                # Whoever has just finished hears so before the next engine takes a core.
                self._tell(notices)
            try:
                self._carry_out(effect)
            except Exception as error:
                self._blame(effect, error)
        self._tell(notices)

    def _checks_for(self, tenant: TenantId) -> Checks:
        if (settings := self._runtime.settings_of(tenant)) is None:
            return NO_CHECKS  # It has left, and its engine will get no work.
        return Checks(self._runtime.chip_name, settings.is_strict, settings.checks_overflow)

    def _carry_out(self, effect: Effect) -> None:
        segments = self._sessions.segments
        if isinstance(effect, (RunBatch, PauseEngine, StopEngine, ContinueEngine, KillEngine)):
            self._engines.apply(effect)
        elif isinstance(effect, OfferLane):
            self._open_lane(effect)
        elif isinstance(effect, StartEngine):
            checks = self._checks_for(effect.tenant)
            self._engines.start(effect.engine, segments[effect.tenant], effect.libraries, checks)
            self._spare_host()
        elif isinstance(effect, LoadLibraries):
            self._engines.load(effect.libraries)
        elif isinstance(effect, AddSegment):
            segments[effect.tenant].add(effect.address, effect.size, effect.is_physical)
        elif isinstance(effect, MapSegment):
            place = Place(effect.address, effect.reservation, effect.reservation_size)
            segments[effect.tenant].map(effect.window, effect.segment, place)
        elif isinstance(effect, OpenFile):
            segments[effect.tenant].open(effect.address)
        elif isinstance(effect, LendSegment):
            lent = segments[effect.lender].windows[effect.segment]
            segments[effect.tenant].borrow(effect.address, effect.size, lent, effect.offset)
        elif isinstance(effect, ReadWord):
            word = segments[effect.tenant].read_word(effect.segment, effect.offset)
            self._inputs.append(WordRead(effect.token, word))
        elif isinstance(effect, DropSegment):
            segments[effect.tenant].drop(effect.address)
        elif isinstance(effect, StartCompiling):
            self._compiler.compile(effect.serial, effect.job)
        elif isinstance(effect, KillCompiler):
            self._compiler.close()
        elif isinstance(effect, Evict):
            self._sessions.evict(*effect)
        elif isinstance(effect, TenantClosed):
            del segments[effect.tenant]
            if not segments:
                self._is_stopping |= self._is_draining
                self._cancel_collection()
                self._cancel_collection = self._poller.call_later(_QUIET_NS, self._collect_garbage)

    def _collect_garbage(self) -> None:
        if not self._sessions.segments and not self._runtime.is_behind:
            garbage.collect_everything()

    def _blame(self, effect: Effect, bug: Exception) -> None:
        """Evicts the tenant that an effect was for, since carrying it out raised an exception."""
        if hasattr(effect, "tenant"):
            self._sessions.evict(*evicted_for_bug(effect.tenant, bug))
        elif hasattr(effect, "engine"):
            self._sessions.evict(*evicted_for_bug(self._engines.tenant_of(effect.engine), bug))
        else:
            log.error("a bug in npumux struck %s", type(effect).__name__, exc_info=bug)

    def _tell(self, notices: dict[TenantId, list[Notice]]) -> None:
        while notices:
            self._sessions.tell(*notices.popitem())

    def _idle_deadline(self) -> int | None:
        if self._idle_exit_ns is None or self._listener.is_needed:
            self._exit_at = None
        elif self._exit_at is None:
            self._exit_at = monotonic_ns() + self._idle_exit_ns
        return self._exit_at

    def _describe(self) -> str:
        state = "draining" if self._is_draining else "serving"
        status = (
            f"{state}; tenants: {self._runtime.tenant_count}, devices: {len(self._options.devices)}"
        )
        return status + "; the last reload failed (see the log)" * self._has_bad_config

    def _reload(self) -> None:
        if self._is_draining:
            return
        self._supervisor.reloading()
        try:
            wanted = self._reread()
            options = wanted.while_running(self._options)
            config = options.config()
        except ValueError as error:
            self._has_bad_config = True
            log.error("the config was not reloaded, and the old one stays: %s", error)
        else:
            changed = [
                number
                for number, device in enumerate(options.devices)
                if device != self._options.devices[number]
            ]
            self._options, self._has_bad_config = options, False
            self._listener.follow(options.rules, options.limits.connections)
            self._catch_up()
            self._runtime.reconfigure(config, changed)
            self._catch_up()
            log.info("reloaded the config")
            if options != wanted:
                log.warning(
                    "a change of count, chip, memory, threads, cpus or scratch needs a restart"
                )
        self._supervisor.ready()

    def _drain(self) -> None:
        """Go on serving those who are here, for a while. Asked twice, stop at once."""
        tenants, drain_ns = self._runtime.tenant_count, self._options.limits.drain
        if self._is_draining or not tenants:
            self._stop()
            return
        self._is_draining = True
        self._questions.refusal = f"the daemon in {self._directory.path} is stopping"
        self._supervisor.stopping()
        self._poller.call_later(drain_ns, self._stop)
        log.info("stopping once its tenants (%d) have left, or in %g s", tenants, drain_ns / 1e9)

    def _stop(self) -> None:
        self._is_stopping = True
        self._supervisor.stopping()

    def _watch_signals(self) -> None:
        # With nothing to reload, a hang-up means what it says: the terminal has gone.
        hangs_up = os.isatty(2) and not self._options.is_from_file
        actions: dict[int, Callable[[], None]] = {
            signal.SIGHUP: self._stop if hangs_up else self._reload,
            signal.SIGTERM: self._drain,
            signal.SIGINT: self._stop,
        }

        def act() -> None:
            for number in self._wakers[1].recv(64):
                if number in actions:
                    actions[number]()

        # Python writes each signal's number here, so the loop acts on it between two steps.
        self._wakers = socket.socketpair(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        signal.set_wakeup_fd(self._wakers[0].fileno())
        self._poller.watch(self._wakers[1].fileno(), act)
        for number in actions:
            signal.signal(number, lambda *_: None)
