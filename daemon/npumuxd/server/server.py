"""The daemon's one loop: gather inputs, step the core, carry out its effects."""

import gc
import logging
import os
import secrets
import signal
import socket
from collections import defaultdict
from time import monotonic_ns

from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import (
    Attach,
    Granted,
    Hold,
    Inspect,
    Inventory,
    Message,
    Notice,
    OpenSegment,
    Order,
    Refused,
    Survey,
    Trace,
)
from npumux_protocol.settings import (
    VISIBLE_DEVICES,
    decode_environment,
    read_settings,
    visible_devices,
)
from npumux_protocol.wire import MalformedError

from ..effects import (
    AddSegment,
    DropSegment,
    Effect,
    Evict,
    KillCompiler,
    LendSegment,
    ReadWord,
    RunBatch,
    StartCompiling,
    StartEngine,
    Tell,
    TenantId,
)
from ..engine.settings import EngineSettings
from ..policy_names import find_policy
from ..runtime.machine import Config
from ..runtime.runtime import Input, Runtime, TenantLeft, WordRead
from .compiler import Compiler
from .control import Client, Listener
from .directory import Directory
from .engines import Engines
from .poller import Poller
from .sessions import Sessions
from .tracing import Tracing

log = logging.getLogger(__name__)


class Server:
    def __init__(
        self,
        config: Config,
        engines: EngineSettings,
        directory: Directory,
        idle_exit_ns: int | None,
    ) -> None:
        self._config = config
        self._directory = directory
        self._idle_exit_ns = idle_exit_ns
        self._exit_at: int | None = None
        self._holds = 0
        self._is_stopping = False
        self._inputs: list[Input] = []
        # Handles start at random, so that those of an earlier daemon are refused.
        first_handle = (1 << 44) + (secrets.randbits(30) << 12)
        self._runtime = Runtime(config, first_handle, key_seed=secrets.token_bytes())
        self._tracing = Tracing(self._runtime)
        self._poller = Poller()
        self._watch_signals()
        self._engines = Engines(self._poller, engines, self._inputs.append)
        self._compiler = Compiler(self._poller, engines, self._inputs.append)
        self._sessions = Sessions(self._poller, directory, self._inputs.append)
        self._listener = Listener(self._poller, directory, self._answer)

    def serve(self) -> None:
        gc.freeze()
        try:
            while not self._is_stopping:
                self._turn()
        finally:
            self._directory.remove_sockets()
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
            sessions.receive()
        deadline = self._runtime.deadline
        if self._inputs or (deadline is not None and deadline <= monotonic_ns()):
            self._step()
        sessions.settle()
        if self._exit_at is not None and self._idle_deadline() and monotonic_ns() >= self._exit_at:
            log.info("leaving, as nobody needs this daemon")
            self._is_stopping = True

    def _step(self) -> None:
        inputs = self._inputs.copy()
        self._inputs.clear()
        self._apply(self._runtime.step(monotonic_ns(), inputs))
        for each in inputs:
            if type(each) is TenantLeft:
                del self._sessions.segments[each.tenant]

    def _apply(self, effects: list[Effect]) -> None:
        sessions = self._sessions
        notices: defaultdict[TenantId, list[Notice]] = defaultdict(list)
        for effect in effects:
            if isinstance(effect, Tell):
                notices[effect.tenant].append(effect.notice)
            elif isinstance(effect, RunBatch):
                self._engines.apply(effect)
            elif isinstance(effect, StartEngine):
                self._engines.start(effect.engine, sessions.segments[effect.tenant])
            elif isinstance(effect, AddSegment):
                sessions.segments[effect.tenant].add(effect.address, effect.size)
            elif isinstance(effect, LendSegment):
                lent = sessions.segments[effect.lender].windows[effect.segment]
                borrower = sessions.segments[effect.tenant]
                borrower.borrow(effect.address, effect.size, lent, effect.offset)
            elif isinstance(effect, ReadWord):
                word = sessions.segments[effect.tenant].read_word(effect.segment, effect.offset)
                self._inputs.append(WordRead(effect.token, word))
            elif isinstance(effect, DropSegment):
                sessions.segments[effect.tenant].drop(effect.address)
            elif isinstance(effect, StartCompiling):
                self._compiler.compile(effect.serial, effect.job)
            elif isinstance(effect, KillCompiler):
                self._compiler.close()
            elif isinstance(effect, Evict):
                sessions.evict(effect.tenant, effect.reason)
            else:
                self._engines.apply(effect)
        for tenant, messages in notices.items():
            sessions.tell(tenant, messages)

    def _answer(self, client: Client, question: Message, fd: int | None) -> None:
        match question:
            case Survey():
                wanted = decode_environment(question.environment).get(VISIBLE_DEVICES)
                visible = visible_devices(wanted, len(self._config.devices))
                client.answer(Inventory(self._config.chip, len(visible)))
            case Attach() if fd is not None:
                self._attach(client, question, fd)
            case OpenSegment():
                self._sessions.open_segment(client, question)
            case Hold() if fd is not None:
                self._hold(fd)
                client.answer(Granted())
            case Inspect():
                self._step()
                for row in (self._runtime.cache_status(), *self._runtime.status(), Granted()):
                    client.answer(row)
            case Order():
                self._step()
                self._runtime.obey(question, find_policy)
                client.answer(Granted())
                self._step()
            case Trace():
                self._step()
                client.answer(self._tracing.answer(client, question))
            case _:
                raise MalformedError(
                    f"{type(question).__name__} is not a question, or lacks a pidfd"
                )

    def _attach(self, client: Client, request: Attach, pidfd: int) -> None:
        if client.on_close is not None:
            raise MalformedError("it attached twice, or while it traces")
        environment = decode_environment(request.environment)
        try:
            settings = read_settings(environment, request.program.decode(errors="replace"))
        except ValueError as error:
            raise AclError(Code.INVALID_PARAM, str(error)) from None
        self._sessions.attach(client, settings, pidfd)

    def _hold(self, pidfd: int) -> None:
        def release() -> None:
            self._poller.forget(watched)
            os.close(watched)
            self._holds -= 1

        watched = self._poller.watch_process(pidfd, release)
        self._holds += 1

    def _idle_deadline(self) -> int | None:
        if self._idle_exit_ns is None or self._holds or self._listener.clients:
            self._exit_at = None
        elif self._exit_at is None:
            self._exit_at = monotonic_ns() + self._idle_exit_ns
        return self._exit_at

    def _watch_signals(self) -> None:
        def stop(*_: object) -> None:
            self._is_stopping = True

        # A handler alone would not wake the loop: Python resumes an interrupted poll.
        self._wakers = socket.socketpair(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        signal.set_wakeup_fd(self._wakers[0].fileno())
        self._poller.watch(self._wakers[1].fileno(), stop)
        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGINT, stop)
