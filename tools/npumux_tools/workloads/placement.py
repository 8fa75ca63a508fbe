"""Expands each tenant into its processes, and chooses their devices."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from npumux_protocol.chip import DEFAULT_CHIP
from npumux_protocol.sizes import format_size

from .demand import Demand
from .files import WorkloadError
from .spec import MOST_TENANTS, Tenant, Workload


class DoesNotFitError(WorkloadError):
    """The tenants need more devices, or more memory on one, than there is."""


class Member(NamedTuple):
    """One process: one of the replicas of one of a tenant's copies."""

    demand: Demand
    copy: int
    replica: int
    replicas: int
    devices: tuple[int, ...]
    """One for each rank."""

    @property
    def tenant(self) -> Tenant:
        return self.demand.tenant

    @property
    def name(self) -> str:
        if self.tenant.count == self.replicas == 1:
            return self.tenant.name
        return f"{self.tenant.name} #{self.copy * self.replicas + self.replica}"


@dataclass
class _Device:
    number: int
    load: float = 0
    memory: int = 0
    tenants: Counter[str] = field(default_factory=Counter)


def place(workload: Workload, demands: Sequence[Demand], loads: dict[str, float]) -> list[Member]:
    """Place the tenants that name their devices, and then the others, the largest first.

    `loads` has the device time that each copy of a tenant would like, as a fraction of the run.
    """
    placer = _Placer(workload)
    placed = {
        each.tenant.name: placer.place(each, loads[each.tenant.name])
        for each in sorted(demands, key=lambda each: _order(each.tenant, loads[each.tenant.name]))
    }
    return [member for each in demands for member in placed[each.tenant.name]]


def _order(tenant: Tenant, load: float) -> tuple[float, ...]:
    return tenant.device is None, tenant.replicas is None, -tenant.memory_used, -load


class _Placer:
    def __init__(self, workload: Workload) -> None:
        self._devices = [_Device(number) for number in range(workload.devices.count)]
        self._memory = workload.devices.memory or DEFAULT_CHIP.memory_bytes
        self._rule = workload.devices.placement or ("spread" if workload.version >= 2 else None)
        self._members = 0

    def place(self, demand: Demand, load: float) -> list[Member]:
        tenant, members = demand.tenant, []
        allowed = self._allowed(tenant)
        replicas = tenant.replicas or max(
            sum(self._has_room(each, tenant) for each in allowed) // tenant.ranks, 1
        )
        self._members += tenant.count * replicas
        if self._members > MOST_TENANTS:
            raise WorkloadError(f"there may be at most {MOST_TENANTS} tenants, with their replicas")
        for number, (copy, replica) in enumerate(product(range(tenant.count), range(replicas))):
            chosen = self._choose(tenant, allowed, number)
            for device in chosen:
                self._occupy(device, tenant, load if tenant.arrivals.clients else load / replicas)
            numbers = tuple(device.number for device in chosen)
            members.append(Member(demand, copy, replica, replicas, numbers))
        return members

    def _allowed(self, tenant: Tenant) -> list[_Device]:
        if tenant.device is not None:
            allowed = [self._devices[number] for number in dict.fromkeys(tenant.device)]
        else:
            allowed = [each for each in self._devices if self._rule != "apart" or not each.tenants]
        if len(allowed) < tenant.ranks:
            raise DoesNotFitError(
                f"{tenant.name} does not fit: it needs {tenant.ranks} of the devices, "
                f"and {len(allowed)} are open to it"
            )
        return allowed

    def _choose(self, tenant: Tenant, allowed: list[_Device], number: int) -> list[_Device]:
        """Take devices in turn, or else those with room and the least of the tenant and of load."""
        if tenant.replicas and (tenant.device is not None or self._rule is None):
            first = number * tenant.ranks
            return [allowed[(first + rank) % len(allowed)] for rank in range(tenant.ranks)]
        ranked = sorted(
            allowed,
            key=lambda each: (
                not self._has_room(each, tenant),
                each.tenants[tenant.name],
                each.load,
                len(each.tenants),
            ),
        )
        return ranked[: tenant.ranks]

    def _has_room(self, device: _Device, tenant: Tenant) -> bool:
        return device.memory + tenant.memory_used <= self._memory

    def _occupy(self, device: _Device, tenant: Tenant, load: float) -> None:
        if not self._has_room(device, tenant):
            others = f", and {', '.join(device.tenants):.200} took {format_size(device.memory)}"
            raise DoesNotFitError(
                f"{tenant.name} does not fit: it uses {format_size(tenant.memory_used)}, "
                f"but device {device.number} has {format_size(self._memory)}"
                f"{others * bool(device.memory)}"
            )
        device.load += load
        device.memory += tenant.memory_used
        device.tenants[tenant.name] += 1
