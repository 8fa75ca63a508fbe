"""One trial of a plan: a simulation with one choice of settings, devices, traffic and seed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from npumux_protocol.durations import DAY_NS
from npumux_protocol.limits import DEVICES_PER_DAEMON

from ..demand import Demand
from ..files import WorkloadError
from ..mix import Mix
from ..placement import DoesNotFitError
from ..results import Run
from ..runner import distinct, run_mix
from ..simulator.simulation import check_simulable, simulate
from ..spec import Devices, Workload
from ..verdicts import Verdict, requests_for, verdicts

_REQUESTS_IN_THE_TAIL = 10
"""A trial is lengthened until this many requests can lie beyond each expected percentile."""
_PLENTY_OF_REQUESTS = 200_000
_UNWEIGHTED = "priority", "deadline", "feedback", "none"
"""The policies that never look at weights."""


class Option(NamedTuple):
    """One choice for each setting that the file leaves open, apart from devices and rate."""

    policy: str
    placement: str
    weights: tuple[tuple[str, float], ...] = ()

    @property
    def label(self) -> str:
        weights = (f"{name} at weight {weight:g}" for name, weight in self.weights)
        return ", ".join([self.policy, self.placement, *weights])


class Trial(NamedTuple):
    option: Option
    devices: int
    speed: float
    seed: int


class Result(NamedTuple):
    failure: str | None
    """The first reason for which the trial is no answer."""
    verdicts: Sequence[Verdict] = ()


@dataclass(frozen=True)
class Question:
    """A workload and its inputs, with what it leaves open."""

    workload: Workload
    demands: Sequence[Demand]

    def check(self) -> None:
        if not any(each.expect.model_fields_set for each in self.workload.tenants):
            raise WorkloadError("there is nothing to plan for: give a tenant an `expect` table")
        for tenant in self.workload.tenants:
            if tenant.arrivals.clients and tenant.name in (self.workload.plan.rate_of or []):
                raise WorkloadError(f"plan.rate_of: {tenant.name} has clients, and so no rate")

    @property
    def seeds(self) -> range:
        """If nothing is drawn at random, all seeds give the same."""
        count = self.workload.plan.seeds if any(each.is_random for each in self.demands) else 1
        return range(self.workload.seed, self.workload.seed + count)

    @property
    def counts(self) -> range:
        """The numbers of devices to choose from. More than one for each rank would be idle."""
        devices, tenants = self.workload.devices, self.workload.tenants
        most = self.workload.plan.most_devices
        if most is None and "count" in devices.model_fields_set:
            return range(devices.count, devices.count + 1)
        least = 1 + max(max(each.device or [0]) for each in tenants)
        most = most or DEVICES_PER_DAEMON
        if all(each.replicas for each in tenants):
            ranks = sum(each.count * (each.replicas or 1) * each.ranks for each in tenants)
            most = min(most, ranks)
        return range(least, max(most, least) + 1)

    @property
    def scaled(self) -> list[str]:
        """The tenants whose rate is sought."""
        arriving = [each.name for each in self.workload.tenants if not each.arrivals.clients]
        return self.workload.plan.rate_of or arriving

    def latency_limits(self) -> dict[tuple[str, str], int]:
        """In nanoseconds, by tenant and key."""
        return {
            (tenant.name, key): limit
            for tenant in self.workload.tenants
            for key, limit in {**tenant.expect.percentiles, "mean": tenant.expect.mean}.items()
            if limit
        }

    def options(self) -> list[Option]:
        workload = self.workload
        unplaced = len(workload.tenants) > 1 and any(not each.device for each in workload.tenants)
        may_part = unplaced and self.counts[-1] > 1 and workload.devices.placement is None
        placements = [workload.devices.placement or "spread", *["apart"] * may_part]
        named = ([(name, each) for each in all_] for name, all_ in workload.plan.weights.items())
        weights = [*product(*named)]
        options = []
        for placement in placements:
            # Tenants that are apart leave a policy nothing to decide.
            is_moot = may_part and placement == "apart"
            for devices in self._policies()[: 1 if is_moot else None]:
                varied = weights if devices.policy not in _UNWEIGHTED and not is_moot else [()]
                options += [Option(devices.label, placement, each) for each in varied]
        return options

    def _policies(self) -> list[Devices]:
        devices, tenants = self.workload.devices, self.workload.tenants
        if names := self.workload.plan.policies:
            return distinct([*map(devices.under, names)])
        if devices.model_fields_set & {"policy", "floor"} or len(tenants) == 1:
            return [devices]
        has_deadlines = any(each.deadline for each in tenants)
        return [*map(devices.under, ["priority", "share", *["deadline"] * has_deadlines])]

    def mix(self, trial: Trial) -> Mix:
        weights, demands = dict(trial.option.weights), []
        for demand in self.demands:
            name, tenant = demand.tenant.name, demand.tenant
            tenant = tenant.model_copy(update={"weight": weights.get(name, tenant.weight)})
            speed = trial.speed if name in self.scaled else 1
            demands.append(replace(demand, tenant=tenant, speed=speed))
        policy, _, level = trial.option.policy.partition("/")
        devices = self.workload.devices.under(f"{policy}/{level or 3}").model_copy(
            update={"count": trial.devices, "placement": trial.option.placement}
        )
        changes = {"devices": devices, "seed": trial.seed, "tenants": [d.tenant for d in demands]}
        return Mix.of(self.workload.model_copy(update=changes | self._times(demands)), demands)

    def run(self, trial: Trial) -> Result:
        try:
            mix = self.mix(trial)
        except DoesNotFitError as error:
            return Result(error.message)
        check_simulable(mix)
        for name, outcome in Run.of(mix, 1).outcomes.items():
            if outcome.is_overloaded:
                return Result(f"more arrives for {name} than it can serve")
        if round(busiest := max(mix.offered()), 9) > 1:
            return Result(f"arrivals ask for {busiest:.0%} of a device")
        (run,) = run_mix(mix, [mix.workload.devices], simulate, False, lambda *_: None)
        judged = verdicts(run)
        failures = [str(each) for each in judged if not each.is_met] + [
            f"the queue of {name} keeps growing"
            for name, outcome in run.outcomes.items()
            if outcome.is_queue_growing
        ]
        return Result(next(iter(failures), None), judged)

    def _times(self, demands: Sequence[Demand]) -> dict[str, int]:
        """A trial uses the same rows of a log at any speed, and enough of any other traffic."""
        workload = self.workload
        if speeds := [each.speed for each in demands if each.log is not None]:
            warmup = round(workload.warmup / min(speeds))
            if workload.follows_logs:
                return {"warmup": warmup}
            start = max(each.start for each in workload.tenants)
            length = round((workload.duration - start) / min(speeds))
            return {"warmup": warmup, "duration": max(start + length, warmup) + 1}
        start = max(workload.warmup, *(each.start for each in workload.tenants))
        least, per_ns = 1.0, 0.0
        for demand in demands:
            if gap := demand.tenant.arrivals.every or demand.tenant.arrivals.poisson:
                own = demand.tenant.count * demand.speed / gap
                least = max(least, _REQUESTS_IN_THE_TAIL * requests_for(demand.tenant.expect) / own)
                per_ns += own
        most = _PLENTY_OF_REQUESTS / per_ns if per_ns else DAY_NS
        length = round(max(min(workload.duration - start, most), least))
        return {"duration": min(start + length, DAY_NS)}
