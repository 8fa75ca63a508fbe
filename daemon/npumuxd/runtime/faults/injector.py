"""Decides when and whom an injected fault strikes, and when a device has recovered.

Commands are counted as they are queued, and the Nth is replaced by one that meets the fault. So
timing and batching change nothing. While nothing is armed, the scheduler does not call us at all.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from npumux_protocol.codes import AclError

from ...effects import Compute, TenantId
from ...scheduler.scheduler import Scheduler
from ...scheduler.stream import Action, Command, Delay, Stream
from ..streams.contexts import Contexts
from ..streams.stream import TenantStream
from .kinds import Fault, failure_of
from .victim import Victim

ARMED_PER_TARGET = 16
"""The injections that may wait for their command, for one tenant or for whole devices."""

_NOTHING = Action(lambda _: None)


@dataclass(frozen=True)
class Target:
    """A tenant, a device, or a tenant on one device. What is None does not narrow it."""

    tenant: TenantId | None
    device: int | None

    def includes(self, tenant: TenantId | None, device: int | None) -> bool:
        return self.tenant in (None, tenant) and self.device in (None, device)


@dataclass(eq=False)
class Injection:
    fault: Fault
    target: Target
    countdown: int
    """The commands until it strikes. If zero, it strikes when its tenant opens a device."""


class Injector:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._armed: list[Injection] = []
        self._victims: defaultdict[int, dict[TenantId, Victim]] = defaultdict(dict)
        self._device_faults: defaultdict[int, set[Fault]] = defaultdict(set)
        """Those that were aimed at a whole device. They outlast its tenants."""

    def inject(self, fault: Fault, target: Target, at: int | None) -> None:
        """Strikes at the target's Nth command from now, or else at once."""
        victims = self._victims_of(target)
        if at is not None:
            self._arm(Injection(fault, target, at))
        elif fault in (Fault.KERNEL, Fault.HANG):
            self._strike_running(fault, target, victims)
        elif target.tenant is not None and not victims:
            self._arm(Injection(fault, target, 0))
        else:
            self._strike_device(fault, target)

    def check_room(self, tenant: TenantId | None) -> None:
        if sum(each.target.tenant == tenant for each in self._armed) >= ARMED_PER_TARGET:
            raise ValueError(
                f"{ARMED_PER_TARGET} faults are waiting to strike, which is the most "
                "(npumux inject reset forgets them)"
            )

    def heal(self, target: Target) -> None:
        """Undoes the target's faults, and forgets those that have yet to strike it."""
        self._disarm(
            each for each in self._armed if target.includes(each.target.tenant, each.target.device)
        )
        if target.tenant is None and target.device is not None:
            self._device_faults[target.device].clear()
        for victim in self._victims_of(target):
            victim.faults &= self._device_faults[victim.device]
            victim.reset()
            self._revive(victim)

    def gravest(self, device: int, uid: int | None) -> Fault | None:
        """The device's worst fault. Given a user, others' faults of their own are left out."""
        victims = self._victims[device].values()
        seen = (each.faults for each in victims if uid in (None, each.account.uid))
        faults = self._device_faults[device].union(*seen)
        return next((each for each in reversed(Fault) if each in faults), None)

    def of_whole_device(self, device: int) -> frozenset[Fault]:
        return frozenset(self._device_faults[device])

    def victim(self, tenant: TenantId, device: int) -> Victim | None:
        return self._victims[device].get(tenant)

    def suffers(self, tenant: TenantId, device: int, fault: Fault) -> bool:
        victim = self.victim(tenant, device)
        return fault in self._device_faults[device] or bool(victim and fault in victim.faults)

    def refuse(self, tenant: TenantId, device: int, *faults: Fault) -> None:
        """Raises `AclError` if the tenant suffers from one of these faults on the device."""
        for fault in faults:
            if self.suffers(tenant, device, fault):
                raise AclError(*failure_of(fault, self._scheduler.now)[:2])

    def enter(self, contexts: Contexts, device: int) -> None:
        """Call this when a tenant has opened a context."""
        tenant = contexts.process.account.id
        if tenant not in self._victims[device]:
            self._victims[device][tenant] = Victim(contexts, device)
        due = [
            each
            for each in self._armed
            if not each.countdown and each.target.includes(tenant, device)
        ]
        self._disarm(due)
        for each in due:
            self._strike_device(each.fault, Target(tenant, device))

    def leave(self, tenant: TenantId, device: int) -> None:
        """Call this when a tenant has closed its last context on the device."""
        self._victims[device].pop(tenant, None)

    def forget(self, tenant: TenantId) -> None:
        """Call this when a tenant has gone."""
        self._disarm(each for each in self._armed if each.target.tenant == tenant)
        for device in self._victims:
            self.leave(tenant, device)

    def recover(self, tenant: TenantId, device: int, faults: Iterable[Fault] = Fault) -> None:
        """The tenant has done what ends these faults. The last to do so heals the device."""
        if victim := self.victim(tenant, device):
            victim.faults.difference_update(faults)
            unrecovered = (each.faults for each in self._victims[device].values())
            self._device_faults[device] -= {*faults}.difference(*unrecovered)
            victim.reset()
            self._revive(victim)

    def _revive(self, victim: Victim) -> None:
        if not any(
            each.stops_device for each in victim.faults | self._device_faults[victim.device]
        ):
            victim.revive()

    def _victims_of(self, target: Target) -> list[Victim]:
        return [
            victim
            for device, victims in self._victims.items()
            for tenant, victim in victims.items()
            if target.includes(tenant, device)
        ]

    def _arm(self, injection: Injection) -> None:
        self.check_room(injection.target.tenant)
        self._armed.append(injection)
        self._scheduler.intercept = self._intercept

    def _disarm(self, injections: Iterable[Injection]) -> None:
        gone = set(injections)
        self._armed = [each for each in self._armed if each not in gone]
        if not self._armed:
            self._scheduler.intercept = None

    def _intercept(self, stream: Stream, command: Command) -> Command:
        """Counts a command that is being queued, and returns what to queue in its place."""
        victim = self.victim(stream.account.id, stream.device)
        if type(command) not in (Compute, Delay) or not stream.needs_device or victim is None:
            return command
        due = []
        for each in self._armed:
            if each.countdown and each.target.includes(stream.account.id, stream.device):
                each.countdown -= 1
                due += [each] * (not each.countdown)
        if not due:
            return command
        self._disarm(due)
        stand_in = command
        for each in sorted(due, key=lambda each: [*Fault].index(each.fault)):
            target = Target(each.target.tenant, stream.device)
            if each.fault is Fault.OOM:
                self._strike_device(each.fault, target)
            else:
                stand_in = self._stand_in(each.fault, target, victim, command)
        return stand_in

    def _stand_in(self, fault: Fault, target: Target, victim: Victim, command: Command) -> Action:
        """Meets the fault in place of the command, unless a reset comes before the stream does."""
        resets = victim.resets

        def meet(stream: TenantStream) -> None:
            if victim.resets != resets:
                stream.do_next(command)
            elif fault.stops_device:
                self._strike_device(fault, target, culprit=stream)
                victim.fail(stream, command, fault)
            else:
                self._mark(fault, target, victim)
                if fault is Fault.HANG:
                    victim.hang(stream, command)
                else:
                    stream.do_next(failure_of(fault, self._scheduler.now, command))

        return Action(meet)

    def _strike_running(self, fault: Fault, target: Target, victims: list[Victim]) -> None:
        """Fails one busy stream, or hangs them all. If none is busy, it is the next command."""
        busy = [(each, it) for each in victims for it in each.streams() if it.has_device_work]
        if not busy:
            self._arm(Injection(fault, target, 1))
        elif fault is Fault.KERNEL:
            holders = [device.holder for device in self._scheduler.devices]
            victim, stream = max(busy, key=lambda pair: pair[1] in holders)
            self._mark(fault, target, victim)
            victim.fail(stream, stream.queue[0], fault)
        else:
            for victim, stream in busy:
                self._mark(fault, target, victim)
                started = stream.flight.size if stream.flight else 1
                stream.queue.insert(started, self._stand_in(fault, target, victim, _NOTHING))

    def _strike_device(
        self, fault: Fault, target: Target, culprit: TenantStream | None = None
    ) -> None:
        """Brings on a fault that lasts, for all of the target."""
        if target.tenant is None and target.device is not None:
            self._device_faults[target.device].add(fault)
        for victim in self._victims_of(target):
            victim.mark(fault)
            if fault.stops_device:
                victim.stop(fault, culprit)

    def _mark(self, fault: Fault, target: Target, victim: Victim) -> None:
        victim.mark(fault)
        if target.tenant is None:
            self._device_faults[victim.device].add(fault)
