"""A workload that is ready to run: its files are read, its length is known, its tenants placed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from npumux_protocol.durations import DAY_NS, format_duration

from .demand import Demand
from .files import WorkloadError
from .placement import Member, place
from .spec import Workload

_LEAST_TAIL_NS = 1_000_000_000


class Load(NamedTuple):
    """What arrives for one copy of a tenant, on average over the run."""

    per_second: float
    busy: float
    """The device time that it asks for, as a fraction of the run."""
    length: float
    """The same with the gaps in its requests, during which a stream cannot serve another."""


@dataclass(frozen=True)
class Mix:
    workload: Workload
    demands: Sequence[Demand]
    members: list[Member]
    loads: dict[str, Load]
    """For each tenant whose requests arrive without waiting for answers."""

    @classmethod
    def read(cls, workload: Workload, folder: Path) -> "Mix":
        return cls.of(workload, [Demand.read(tenant, folder) for tenant in workload.tenants])

    @classmethod
    def of(cls, workload: Workload, demands: Sequence[Demand]) -> "Mix":
        if workload.follows_logs:
            workload = workload.model_copy(update={"duration": _length_of_logs(workload, demands)})
        loads, wishes = {}, {}
        for demand in demands:
            tenant, cost = demand.tenant, demand.mean_cost(workload.duration)
            if (arrivals := demand.arrivals_in(workload.duration)) is None:
                cycle = cost.length + tenant.arrivals.think
                wish = (tenant.arrivals.clients or 1) * cost.busy / cycle if cycle else 1
                wishes[tenant.name] = min(wish, 1)
            else:
                rate = arrivals / (workload.duration - tenant.start)
                loads[tenant.name] = Load(rate * 1e9, rate * cost.busy, rate * cost.length)
                wishes[tenant.name] = rate * cost.busy
        return cls(workload, demands, place(workload, demands, wishes), loads)

    def residents(self) -> list[Counter[str]]:
        """For each device, how many processes of each tenant use it."""
        residents = [Counter[str]() for _ in range(self.workload.devices.count)]
        for member in self.members:
            for device in member.devices:
                residents[device][member.tenant.name] += 1
        return residents

    def offered(self) -> list[float]:
        """For each device, the fraction of its time that arriving requests ask for."""
        offered = [0.0] * self.workload.devices.count
        for member in self.members:
            if load := self.loads.get(member.tenant.name):
                for device in member.devices:
                    offered[device] += load.busy / member.replicas
        return offered

    def rows_used(self, demand: Demand) -> int:
        return demand.rows_before(self.workload.duration)

    def warnings(self) -> Iterator[str]:
        """Ways in which the run may not be what its author meant."""
        workload = self.workload
        for demand in self.demands:
            if demand.log is not None and (used := self.rows_used(demand)) < len(demand.log.times):
                yield (
                    f"{demand.tenant.name}: the run ends after "
                    f"{format_duration(workload.duration / 1e9)}, and so uses only {used:,} of "
                    f"{len(demand.log.times):,} rows. "
                    "For all of them, set version = 2 and no duration."
                )
            for profile in demand.disturbed:
                yield (
                    f"{demand.tenant.name}: {profile} was recorded beside other tenants, so its "
                    "gaps include its waits for the device. Record the program alone."
                )
        residents = self.residents()
        idle = [number for number, each in enumerate(residents) if not each]
        if idle and (shared := [n for n, each in enumerate(residents) if len(each) > 1]):
            is_chosen = workload.version >= 2 or workload.devices.placement
            yield (
                f"Tenants share device {ranges(shared)} while nobody uses device {ranges(idle)}."
                + " Set version = 2 to spread them." * (not is_chosen)
            )


def level_warning(demands: Sequence[Demand], levels: Sequence[int]) -> Iterator[str]:
    if 3 in levels and any(demand.profiles for demand in demands):
        yield (
            "Preemption level 3 stops a running kernel, which Ascend hardware cannot do. "
            "To predict hardware, set preempt = 2 under [devices]."
        )


def ranges(numbers: Sequence[int]) -> str:
    """Write rising numbers like `0-3, 7`."""
    firsts = [each for each in numbers if each - 1 not in numbers]
    lasts = [each for each in numbers if each + 1 not in numbers]
    pairs = zip(firsts, lasts, strict=True)
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in pairs)


def _length_of_logs(workload: Workload, demands: Sequence[Demand]) -> int:
    """Until the last row of any log, and a little longer so that its request can finish."""
    logged = [each for each in demands if each.log is not None]
    last = max(logged, key=lambda each: int(each.log_times[-1]))
    length = int(last.log_times[-1])
    if length > DAY_NS:
        raise WorkloadError(
            f"{last.tenant.name}: its log lasts {length / DAY_NS:,.1f} days, and a run at most one "
            '(choose a part, as in window = ["0h", "1h"])'
        )
    length += max(round(2 * max(each.longest() for each in logged)), min(length, _LEAST_TAIL_NS))
    if max(workload.warmup, *(each.start for each in workload.tenants)) >= length:
        raise WorkloadError(
            f"warmup and each start must be within the logs, which take {length / 1e9:,.1f} s"
        )
    return length
