"""The daemon's core as one state machine: inputs and the time come in, effects go out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from npumux_protocol import messages
from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import (
    HOST,
    CacheStatus,
    DeviceMemory,
    DeviceStatus,
    Inventory,
    Message,
    TenantStatus,
)
from npumux_protocol.settings import Settings
from npumux_protocol.wire import MalformedError

from ..compiler.jobs import Outcome
from ..effects import Effect, EngineId, Evict, Libraries, TenantId
from ..scheduler.stream import Nanoseconds
from ..scheduler.tracer import Feed, Tracer
from . import administration as orders
from . import calls
from .access.rules import Identity, Rule
from .access.users import User
from .calls import commands
from .kernels import table as kernels
from .machine import Config, Machine
from .memory import freeing
from .streams import events as event_commands
from .streams import host_waits as waits
from .tenant import Tenant, ViolationError


@dataclass(slots=True)
class TenantAttached:
    tenant: TenantId
    pid: int
    settings: Settings
    identity: Identity = field(default_factory=Identity)


@dataclass(slots=True)
class TenantLeft:
    tenant: TenantId


@dataclass(slots=True)
class Received:
    tenant: TenantId
    requests: Sequence[Message]


@dataclass(slots=True)
class EngineReported:
    engine: EngineId
    finished: int
    error: str = ""
    ends: Sequence[Nanoseconds] = ()


@dataclass(slots=True)
class EngineLost:
    engine: EngineId
    finished: int
    cause: str


@dataclass(slots=True)
class WordRead:
    token: int
    word: int


@dataclass(slots=True)
class Compiled:
    serial: int
    outcome: Outcome


@dataclass(slots=True)
class LibrariesLoaded:
    libraries: Libraries
    error: str = ""


Input = (
    TenantAttached
    | TenantLeft
    | Received
    | EngineReported
    | EngineLost
    | WordRead
    | Compiled
    | LibrariesLoaded
)

_HANDLERS: dict[type, Callable[[Tenant, Any], None]] = {
    messages.Launch: commands.launch,
    messages.Launches: commands.launch_all,
    messages.RecordEvent: partial(commands.use_event, event_commands.record),
    messages.WaitEvent: partial(commands.use_event, event_commands.wait),
    messages.Compile: kernels.compile_kernel,
    messages.Release: kernels.release_kernel,
    messages.Discard: freeing.discard,
    messages.Follow: waits.follow,
    messages.Unfollow: waits.unfollow,
    messages.Call: calls.serve,
    messages.CallbackReturned: lambda tenant, request: tenant.callbacks.returned(*request),
}


class Runtime:
    def __init__(self, config: Config, first_handle: int, key_seed: bytes = b"") -> None:
        self._machine = Machine(config, first_handle, key_seed)
        self._tenants: dict[TenantId, Tenant] = {}
        self._users: dict[int, User] = {}
        self._tracer = Tracer()

    @property
    def deadline(self) -> Nanoseconds | None:
        """When `step` is next needed, even if there is no input."""
        return self._machine.scheduler.deadline

    def step(self, now: Nanoseconds, inputs: Iterable[Input]) -> list[Effect]:
        scheduler = self._machine.scheduler
        scheduler.advance(now)
        for each in inputs:
            if isinstance(each, Received):
                self._receive(each.tenant, each.requests)
            elif isinstance(each, EngineReported):
                scheduler.engine_reported(each.engine, each.finished, each.error, each.ends)
            elif isinstance(each, EngineLost):
                scheduler.engine_lost(each.engine, each.finished, each.cause)
            elif isinstance(each, WordRead):
                self._machine.value_waits.heard(each.token, each.word)
            elif isinstance(each, Compiled):
                self._machine.kernels.compiled(each.serial, each.outcome)
            elif isinstance(each, LibrariesLoaded):
                self._machine.libraries.loaded(each.libraries, each.error)
            elif isinstance(each, TenantAttached):
                user = self._user(each.identity)
                tenant = Tenant(self._machine, each.tenant, each.pid, each.settings, user)
                self._tenants[tenant.id] = tenant
            elif each.tenant in self._tenants:
                self._tenants.pop(each.tenant).close()
        scheduler.decide()
        effects = self._machine.effects.copy()
        self._machine.effects.clear()
        return effects

    @property
    def tenant_count(self) -> int:
        return len(self._tenants)

    def inventory(self, asker: Identity, wanted: str | None) -> Inventory:
        config = self._machine.config
        return Inventory(
            config.chip.name, len(self._rule(asker).visible(wanted, len(config.devices)))
        )

    def check_newcomer(self, identity: Identity, settings: Settings) -> None:
        """As of the latest step. Raises `AclError` with the reason why it may not attach."""
        most = self._machine.config.max_tenants
        if most is not None and len(self._tenants) >= most:
            message = f"the daemon has {most} tenants, the most that limits.tenants allows"
            raise AclError(Code.RT_OVER_LIMIT, message)
        self._user(identity).check_newcomer(settings)

    def obey(
        self, order: messages.Order, asker: Identity, find_policy: orders.PolicyFinder
    ) -> None:
        """As of the latest step. The next one carries it out. Raises `AclError` with the cause."""
        orders.obey(order, asker, self._machine, self._tenants, find_policy)

    def reconfigure(self, config: Config, changed_devices: Iterable[int]) -> None:
        """For the same devices. The next step carries it out."""
        machine, scheduler = self._machine, self._machine.scheduler
        machine.config = config
        machine.memory.capacities[HOST] = config.pinned_bytes
        for number in changed_devices:
            wanted = config.devices[number]
            scheduler.adopt(scheduler.devices[number], wanted.policy(), wanted.level)
        changed = [each for each in self._users.values() if each.rule != self._rule(each.identity)]
        for user in changed:
            user.follow(user.identity, self._rule(user.identity))
        for tenant in [each for each in self._tenants.values() if each.user in changed]:
            orders.enforce_rule(tenant, self._tenants)

    def begin_trace(self, asker: Identity) -> Feed:
        """Only an administrator sees the tenants of other users."""
        scheduler, rules = self._machine.scheduler, self._machine.config.rules
        feed = Feed(scheduler.now, uid=None if rules.is_admin(asker) else asker.uid)
        if not self._tracer.feeds:
            scheduler.trace(self._tracer)
        self._tracer.feeds.append(feed)
        return feed

    def end_trace(self, feed: Feed) -> None:
        if feed in self._tracer.feeds:
            self._machine.scheduler.trace(self._tracer if len(self._tracer.feeds) > 1 else None)
            self._tracer.feeds.remove(feed)

    def cache_status(self) -> CacheStatus:
        return self._machine.kernels.status()

    def status(self) -> list[DeviceStatus | TenantStatus]:
        """As of the latest step."""
        config, memory = self._machine.config, self._machine.memory
        rows: list[DeviceStatus | TenantStatus] = []
        for index, device in enumerate(self._machine.scheduler.devices):
            device.charge(self._machine.scheduler.now)
            rows.append(
                DeviceStatus(
                    id=index,
                    chip=config.chip.name,
                    policy=device.policy.name,
                    preempt=device.level.value,
                    memory_used=memory.used[index],
                    memory_total=memory.capacities[index],
                    busy_seconds=device.busy_ns / 1e9,
                    floor=device.policy.floor,
                )
            )
        rows.extend(map(_status_of, self._tenants.values()))
        return rows

    def _rule(self, identity: Identity) -> Rule:
        return self._machine.config.rules.find(identity) or Rule(max_tenants=0)

    def _user(self, identity: Identity) -> User:
        """Should a user's processes differ in their groups, the latest decides the rule."""
        rule = self._rule(identity)
        user = self._users.setdefault(identity.uid, User(identity, rule))
        user.follow(identity, rule)
        return user

    def _receive(self, tenant_id: TenantId, requests: Sequence[Message]) -> None:
        tenant = self._tenants.get(tenant_id)
        if tenant is None:
            return
        try:
            for request in requests:
                _HANDLERS.get(type(request), _refuse)(tenant, request)
        except (ViolationError, MalformedError) as error:
            self._tenants.pop(tenant_id).close()
            self._machine.effects.append(Evict(tenant_id, str(error)))


def _refuse(_: Tenant, request: Message) -> None:
    raise ViolationError(f"it sent {type(request).__name__} as a command")


def _status_of(tenant: Tenant) -> TenantStatus:
    used, account, hints = tenant.holding.used, tenant.account, tenant.account.hints
    return TenantStatus(
        id=tenant.id,
        name=tenant.name,
        pid=tenant.pid,
        priority=hints.priority,
        memory_used=used.total() - used[HOST],
        memory_pinned=used[HOST],
        memory_quota=tenant.holding.quota,
        streams=len(tenant.streams),
        queued=sum(len(stream.queue) for stream in tenant.streams.values()),
        device_seconds=account.device_ns / 1e9,
        preemptions=account.preemptions,
        device_memory=tuple(DeviceMemory(each, used[each]) for each in sorted(tenant.presences)),
        weight=hints.weight,
        cap=hints.cap,
        deadline_seconds=None if hints.deadline_ns is None else hints.deadline_ns / 1e9,
        suspended=account.is_suspended,
        deadline_misses=account.misses,
        wait_seconds=account.waited_ns / 1e9,
        waits=tuple(account.waits.items()),
        uid=tenant.user.uid,
    )
