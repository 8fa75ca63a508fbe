"""Knows for how long a tenant has a device to itself, so that the scheduler can be skipped.

Work that nobody disturbs takes a known time, so simulating it kernel by kernel tells us nothing. It
is skipped only where no later result can depend on that, which a property test checks.
"""

from collections.abc import Sequence
from typing import Protocol

from npumuxd.scheduler.policies.fair_queue import LONGEST_PAUSE_NS
from npumuxd.scheduler.stream import Account

from ..spec import Devices, Tenant
from .clock import Clock

_MOST_STREAMS = 128
"""On a more crowded device, asking everybody's plans would cost more than it saves."""


class Resident(Protocol):
    """A process that uses the device."""

    tenant: Tenant
    account: Account

    def next_need(self, but: object) -> int:
        """The earliest time at which it may want a device, leaving one of its streams aside."""


class Solitude:
    """Watches one device."""

    def __init__(self, clock: Clock, device: int, spec: Devices) -> None:
        self.limit = 0
        """Nothing is skipped past this time, at which the counters will be read."""
        self._clock = clock
        self._number = device
        self._device = clock.scheduler.devices[device]
        self._spec = spec
        self._residents: list[Resident] = []
        self._memory: int | None = None
        self._latest: Account | None = None
        self._latest_since = 0
        self.is_private = False
        """Whether only one stream ever uses the device."""

    def admit(self, residents: Sequence[Resident]) -> None:
        self._residents = [*residents]
        tenants = [each.tenant for each in residents]
        self.is_private = len(tenants) == 1 and _streams(tenants[0]) == 1
        self._memory = 0 if self.is_private else _memory_of(self._spec, tenants)

    def began(self, account: Account) -> None:
        """One of a tenant's streams is about to become ready."""
        if account is not self._latest:
            self._latest, self._latest_since = account, self._clock.now

    def ended(self, account: Account) -> None:
        """Some of a tenant's work has finished. It may have become ready since others did."""
        if account is not self._latest:
            self._latest = None

    def until(self, asker: Resident, lane: object) -> int:
        """Work that the asker begins now, and that ends before this time, may be skipped."""
        clock, account = self._clock, asker.account
        if self._device.holder is not None or self._memory is None:
            return 0
        if clock.switch and clock.last_holders[self._number] is not account:
            return 0
        if self.is_private:
            return self.limit
        if self._memory and (
            account is not self._latest or clock.now < self._latest_since + self._memory
        ):
            return 0
        return min(self.limit, *(each.next_need(but=lane) for each in self._residents))


def _streams(tenant: Tenant) -> int:
    return tenant.in_flight * len({None, *(step.priority for step in tenant.steps)})


def _memory_of(spec: Devices, tenants: Sequence[Tenant]) -> int | None:
    """For how long after a change of tenant the policy counts what a lone stream does.

    None means that it may always do so, as `feedback` and other packages' policies may.
    """
    streams = sum(map(_streams, tenants))
    if streams > _MOST_STREAMS or spec.floor:
        return None
    has_no_equals = len({each.priority for each in tenants}) == streams
    if spec.policy == "none" or (spec.policy == "priority" and has_no_equals):
        return 0
    return LONGEST_PAUSE_NS if spec.policy in ("priority", "share", "deadline") else None
