"""The daemon's core as one state machine: inputs and the time come in, effects go out."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from npumux_protocol import messages
from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import (
    HOST,
    Advisory,
    CacheStatus,
    DeviceStatus,
    FindingPage,
    Inventory,
    Message,
    TenantStatus,
)
from npumux_protocol.settings import Settings
from npumux_protocol.wire import MalformedError

from ..checker.remarks import Remark
from ..effects import Compute, Effect, Evict, TenantId, evicted_for_bug
from ..scheduler.pacing import emptying
from ..scheduler.stream import Account, Hints, Nanoseconds
from ..scheduler.tracer import Feed
from . import administration, calls, lanes, placement
from .access.rules import Identity, Rule
from .access.users import User
from .addressing import whole_job
from .calls.remarks import pass_on
from .inputs import (
    Compiled,
    EngineLost,
    EngineReported,
    HostIsShort,
    Input,
    LaneAdopted,
    LaneUsed,
    LibrariesLoaded,
    Received,
    TenantAttached,
    WordRead,
)
from .machine import Config, Machine
from .process import ViolationError
from .status import device_status, tenant_status
from .tenant import Tenant


class Runtime:
    def __init__(self, config: Config, first_handle: int, key_seed: bytes = b"") -> None:
        self.held_requests: dict[TenantId, Sequence[Message]] = {}
        """Those of tenants whose earlier work is unfinished. The server reads no more of theirs."""
        self._machine = Machine(config, first_handle, key_seed)
        self._machine.scheduler.pacer.on_crash = self._crashed
        self._tenants: dict[TenantId, Tenant] = {}
        self._users: dict[int, User] = {}
        self._evictions: deque[Evict] = deque()

    @property
    def deadline(self) -> Nanoseconds | None:
        """When `step` is next needed, even if there is no input."""
        scheduler = self._machine.scheduler
        return scheduler.now if self.is_behind else scheduler.deadline

    @property
    def is_behind(self) -> bool:
        """Whether work has been put off to the next step."""
        return bool(self.held_requests or self._machine.scheduler.pacer.postponed)

    @property
    def idle_segments(self) -> int:
        return len(self._machine.memory.idle)

    def step(self, now: Nanoseconds, inputs: Iterable[Input]) -> list[Effect]:
        machine, scheduler = self._machine, self._machine.scheduler
        scheduler.advance(now)
        if self.held_requests:
            held, self.held_requests = self.held_requests, {}
            for tenant, requests in held.items():
                self._receive(tenant, requests)
        for each in inputs:
            if isinstance(each, Received):
                self._receive(each.tenant, each.requests)
            elif isinstance(each, EngineReported):
                if each.remark:
                    self._pass_on_remark(each)
                scheduler.engine_reported(each.engine, each.finished, each.error, each.ends)
            elif isinstance(each, EngineLost):
                scheduler.engine_lost(each.engine, each.finished, each.cause)
            elif isinstance(each, LaneUsed | LaneAdopted):
                if user := self._tenants.get(each.tenant):
                    scheduler.pacer.guard(user.account, lanes.take_over, user, each)
            elif isinstance(each, WordRead):
                machine.value_waits.heard(each.token, each.word)
            elif isinstance(each, Compiled):
                machine.kernels.compiled(each.serial, each.outcome)
            elif isinstance(each, LibrariesLoaded):
                machine.libraries.loaded(each.libraries, each.error)
            elif isinstance(each, HostIsShort):
                machine.memory.reclaim()
            elif isinstance(each, TenantAttached):
                self._attach(each)
            else:
                self._close(each.tenant)
        while True:
            while self._evictions:
                machine.effects.append(self._evictions[0])
                self._close(self._evictions.popleft().tenant)
            scheduler.decide()
            if not self._evictions:
                break
        if machine.lane_request is not None and not self.held_requests:
            lanes.answer_request(machine, self._tenants)
        effects = machine.effects.copy()
        machine.effects.clear()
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
        """Raises `AclError` if, as of the latest step, the process may not attach."""
        most = self._machine.config.max_tenants
        if most is not None and len(self._tenants) >= most:
            message = f"the daemon has {most} tenants, the most that limits.tenants allows"
            raise AclError(Code.RT_OVER_LIMIT, message)
        self._user(identity).check_newcomer(settings)

    def obey(
        self, order: messages.Order, asker: Identity, find_policy: administration.PolicyFinder
    ) -> str:
        """Takes an order, which the next step carries out, and says to whom it went.

        Raises `AclError` if it is refused.
        """
        tenants = self._tenants.values()
        return administration.obey(order, asker, self._machine, tenants, find_policy, self._evict)

    def is_admin(self, identity: Identity) -> bool:
        return self._machine.config.rules.is_admin(identity)

    def visible_numbers(self, asker: Identity, devices: Sequence[int]) -> str:
        return placement.visible_numbers(self._machine, self._user(asker), devices)

    def book_device(
        self, asker: Identity, settings: Settings, busy: Sequence[int]
    ) -> tuple[int, Callable[[], None]]:
        """Returns the least loaded device, and what to call when the program has ended."""
        machine = self._machine
        booking = placement.least_loaded(machine, self._user(asker), settings, busy)
        machine.bookings.add(booking, asker.uid)
        return booking.device, partial(machine.bookings.cancel, booking)

    def reconfigure(self, config: Config, changed_devices: Iterable[int]) -> None:
        """Takes a new config with the same devices, which the next step puts into effect."""
        machine, scheduler = self._machine, self._machine.scheduler
        machine.config = config
        machine.memory.capacities[HOST] = config.pinned_bytes
        for number in changed_devices:
            wanted = config.devices[number]
            machine.floors.pop(number, None)
            scheduler.adopt(scheduler.devices[number], wanted.policy(), wanted.level)
        changed = [each for each in self._users.values() if each.rule != self._rule(each.identity)]
        for user in changed:
            user.follow(user.identity, self._rule(user.identity))
        for tenant in self._tenants.values():
            if tenant.access.user in changed:
                administration.enforce_rule(tenant, self._evict)

    def begin_trace(self, asker: Identity) -> Feed:
        """Only an administrator sees the tenants of other users."""
        scheduler, rules = self._machine.scheduler, self._machine.config.rules
        feed = Feed(scheduler.now, uid=None if rules.is_admin(asker) else asker.uid)
        with self._machine.retracing() as tracer:
            tracer.feeds.append(feed)
        return feed

    def end_trace(self, feed: Feed) -> None:
        if feed in self._machine.tracer.feeds:
            with self._machine.retracing() as tracer:
                tracer.feeds.remove(feed)

    def discard_trace(self, feed: Feed) -> None:
        """Ends the trace, and throws away the spans that nobody has read."""
        self.end_trace(feed)
        self._machine.scheduler.pacer.run(Account(0, Hints()), emptying(feed.spans))

    def findings(self, asker: Identity, first: int) -> FindingPage:
        return self._user(asker).findings.page(first)

    def settings_of(self, tenant_id: TenantId) -> Settings | None:
        tenant = self._tenants.get(tenant_id)
        return tenant.process.settings if tenant else None

    @property
    def chip_name(self) -> str:
        return self._machine.config.chip.name

    def cache_status(self) -> CacheStatus:
        return self._machine.kernels.status()

    def status(self, asker: Identity | None = None) -> list[DeviceStatus | TenantStatus]:
        """A row for each device and tenant, as of the latest step."""
        numbers = range(len(self._machine.config.devices))
        uid = None if asker is None or self._machine.config.rules.is_admin(asker) else asker.uid
        devices = [device_status(self._machine, number, uid) for number in numbers]
        return [*devices, *map(tenant_status, self._tenants.values())]

    def _rule(self, identity: Identity) -> Rule:
        return self._machine.config.rules.find(identity) or Rule(max_tenants=0)

    def _user(self, identity: Identity) -> User:
        """Should a user's processes differ in their groups, the latest decides the rule."""
        rule = self._rule(identity)
        user = self._users.setdefault(identity.uid, User(identity, rule))
        user.follow(identity, rule)
        return user

    def _attach(self, newcomer: TenantAttached) -> None:
        user, asked = self._user(newcomer.identity), newcomer.settings
        job = user.jobs.get(asked.job)
        objections = job.objections(asked) if job else []
        affected = []
        if job and job.undecided(asked):
            affected = whole_job(job, self._tenants.values()).tenants
        with administration.rescheduling(self._machine, affected):
            tenant = Tenant(self._machine, newcomer.tenant, newcomer.pid, asked, user)
        self._tenants[newcomer.tenant] = tenant
        for text in objections:
            tenant.process.tell(Advisory(text))

    def _receive(self, tenant_id: TenantId, requests: Sequence[Message]) -> None:
        """Serves requests in order, and holds those that come after the tenant's turn is over."""
        tenant = self._tenants.get(tenant_id)
        if tenant is None or tenant.process.is_evicted:
            return
        if tenant_id in self.held_requests:
            self.held_requests[tenant_id] = [*self.held_requests[tenant_id], *requests]
            return
        is_busy, account = self._machine.scheduler.pacer.is_busy, tenant.account
        try:
            for index, request in enumerate(requests):
                if is_busy(account):
                    self.held_requests[tenant_id] = requests[index:]
                    return
                calls.HANDLERS[type(request)](tenant, request)
        except Exception as error:
            self._crashed(account, error)

    def _pass_on_remark(self, report: EngineReported) -> None:
        stream = self._machine.scheduler.pool.lessee(report.engine)
        if stream and stream.flight and (tenant := self._tenants.get(stream.account.id)):
            command = stream.queue[report.finished - 1]
            if isinstance(command, Compute):
                pass_on(tenant, command, Remark(*report.remark))

    def _crashed(self, account: Account, error: Exception) -> None:
        """Evicts the tenant in whose service an exception was raised, at the end of the step."""
        if isinstance(error, ViolationError | MalformedError):
            self._evict(Evict(account.id, str(error)))
        else:
            self._evict(evicted_for_bug(account.id, error))

    def _evict(self, eviction: Evict) -> None:
        self._evictions.append(eviction)
        if tenant := self._tenants.get(eviction.tenant):
            tenant.process.is_evicted = True

    def _close(self, tenant_id: TenantId) -> None:
        self.held_requests.pop(tenant_id, None)
        if tenant := self._tenants.pop(tenant_id, None):
            self._machine.scheduler.pacer.guard(tenant.account, tenant.close)
