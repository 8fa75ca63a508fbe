"""The schema of a workload file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from npumux_protocol import settings
from npumux_protocol.durations import parse_duration
from npumux_protocol.limits import DEVICES_PER_DAEMON
from npumuxd.config.toml import Duration, Priority, Size, Table, typed
from npumuxd.plugins.policies import find_policy

from .values import (
    AnyDuration,
    AnyRepeats,
    Factor,
    Gap,
    Listed,
    Lowered,
    Operand,
    Percent,
    Rate,
    StepRange,
    Unit,
    Varying,
    Weight,
    Window,
    Words,
)

MOST_TENANTS = 10_000
MOST_COMMANDS_A_REQUEST = 4000
"""This is small enough that a whole request always fits in a stream's queue."""
MOST_IN_FLIGHT = 64
"""The most requests that a replica has on its streams. Later ones wait in the tenant."""

DeviceCount = Annotated[int, Field(ge=1, le=DEVICES_PER_DAEMON)]
Placement = Annotated[Literal["spread", "apart"], Lowered]


class Arrivals(Table):
    every: Gap | None = None
    poisson: Rate | None = None
    clients: Annotated[int, Field(ge=1, le=10_000)] | None = None
    think: Duration = 0
    csv: str | None = None
    column: str | None = None
    unit: Unit | None = None
    window: Window | None = None
    speed: Factor = 1

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if len(self.model_fields_set & {"every", "poisson", "clients", "csv"}) != 1:
            raise ValueError("give exactly one of every, poisson, clients and csv")
        self._check("clients", "think")
        self._check("csv", "column", "unit", "window", "speed")
        return self


class Step(Table):
    duration: AnyDuration | None = None
    operator: str | None = None
    model: str | None = None
    inputs: list[Operand] = Field(default_factory=list)
    attributes: dict[str, Any] = Field(default_factory=dict)
    repeat: AnyRepeats = 1
    priority: Priority | None = None
    collective: Duration | None = None
    profile: str | None = None
    step: StepRange | None = None
    window: Window | None = None
    device: int | None = None
    tenant: str | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.operator is not None and self.model is not None:
            raise ValueError("give an operator or a model, and not both")
        runs_commands = self.duration is not None or self.names_work
        if runs_commands + (self.profile is not None) + (self.collective is not None) != 1:
            raise ValueError("give a duration, an operator, a model, a profile or a collective")
        self._check("operator", "attributes", *["inputs"] * (self.model is None))
        self._check("profile", "step", "window", "device", "tenant")
        return self

    @property
    def names_work(self) -> bool:
        return self.operator is not None or self.model is not None

    @property
    def varying(self) -> list[Varying]:
        return [each for each in (self.duration, self.repeat) if isinstance(each, Varying)]


class Expect(Table):
    percentiles: dict[str, Duration] = Field(default_factory=dict)
    """The limits that the file gives as `p50`, `p99.9` and so on, by those names."""
    mean: Duration | None = None
    p99_slowdown: Annotated[float, Field(gt=0)] | None = None
    min_rate: Rate | None = None
    min_share: Percent | None = None
    max_share: Percent | None = None
    max_misses: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_percentiles(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        others: dict[str, Any] = {}
        percentiles: dict[str, Any] = {}
        for key, value in given.items():
            if not re.fullmatch(r"[pP][\d._]+", key):
                others[key] = value
            elif isinstance(value, dict):  # TOML reads p99.9 as the key 9 in a table p99.
                percentiles |= {f"{key.lower()}.{tail}": each for tail, each in value.items()}
            else:
                percentiles[key.lower().replace("_", ".")] = value
        return {**others, "percentiles": percentiles} if percentiles else others

    @field_validator("percentiles")
    @classmethod
    def _name_percentiles(cls, limits: dict[str, int]) -> dict[str, int]:
        for key in limits:
            if not re.fullmatch(r"p(100|[1-9]\d?(\.\d{1,6})?)", key):
                raise ValueError(f'{key!r:.80} is not one: write it like p95, "p99.9" or p100')
        return dict(sorted(limits.items(), key=lambda each: float(each[0][1:])))


class Tenant(Table):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    count: Annotated[int, Field(ge=1, le=MOST_TENANTS)] = 1
    replicas: Annotated[int | None, Field(ge=1, le=MOST_TENANTS)] = 1
    """None is the file's "all"."""
    balance: Annotated[Literal["round-robin", "shortest-queue"], Lowered] = "round-robin"
    in_flight: Annotated[int, Field(ge=1, le=MOST_IN_FLIGHT)] = 1
    ranks: DeviceCount = 1
    device: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1), Listed] | None = None
    priority: Priority = 0
    weight: Weight = 1.0
    cap: Annotated[float | None, typed(settings.parse_cap)] = None
    deadline: Annotated[int | None, typed(settings.parse_deadline)] = None
    memory: Size | None = None
    memory_used: Size = 0
    start: Duration = 0
    arrivals: Arrivals = Field(default_factory=lambda: Arrivals.model_validate({"clients": 1}))
    request: Annotated[list[Step], Field(min_length=1), Listed] | None = None
    command: Words | None = None
    alone: bool = False
    expect: Expect = Field(default_factory=lambda: Expect.model_validate({}))

    @field_validator("replicas", mode="before")
    @classmethod
    def _all_or_a_number(cls, given: Any) -> Any:
        if isinstance(given, str) and given.strip().lower() != "all":
            raise ValueError(f'{given!r:.80} is neither a number nor "all"')
        return None if isinstance(given, str) else given

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.request is None) == (self.command is None):
            raise ValueError("give either a request or a command")
        self._check("request", "arrivals", "replicas", "balance", "in_flight")
        commands = sum(
            step.repeat + 4 * (step.priority is not None)
            for step in self.steps
            if isinstance(step.repeat, int) and step.profile is None
        )
        if commands > MOST_COMMANDS_A_REQUEST:
            raise ValueError(f"a request has at most {MOST_COMMANDS_A_REQUEST} commands")
        if self.arrivals.clients and self.replicas not in (1, None):
            raise ValueError("replicas split arriving traffic, and clients need count instead")
        if self.columns and self.arrivals.csv is None:
            raise ValueError(f"the column {self.columns[0]!r:.80} needs arrivals from a csv")
        if self.memory is not None and self.memory_used > self.memory:
            raise ValueError("memory_used is more than its limit, memory")
        return self

    @property
    def steps(self) -> list[Step]:
        return self.request or []

    @property
    def columns(self) -> list[str]:
        """The columns of its log that its requests' costs come from."""
        named = (each.column for step in self.steps for each in step.varying)
        return [each for each in named if each is not None]

    @property
    def needs_baseline(self) -> bool:
        return self.alone or self.expect.p99_slowdown is not None


class Devices(Table):
    count: DeviceCount = 1
    policy: Annotated[str, Lowered] = "priority"
    floor: Annotated[float | None, typed(settings.parse_floor)] = None
    preempt: Annotated[int, Field(ge=1, le=3)] = 3
    memory: Size | None = None
    placement: Placement | None = None
    launch: Duration = 0
    switch: Duration = 0

    @model_validator(mode="after")
    def _has_a_policy(self) -> Self:
        find_policy(self.policy, self.floor)
        return self

    @property
    def label(self) -> str:
        return self.policy + ("" if self.preempt == 3 else f"/{self.preempt}")

    def under(self, policy: str) -> Self:
        """The same devices under a policy such as `share/2`. Raises `ValueError` if it is bad."""
        name, level = settings.split_policy(policy)
        find_policy(name)
        floor = self.floor if name == self.policy else None
        return self.model_copy(
            update={"policy": name, "floor": floor, "preempt": level or self.preempt}
        )


class Plan(Table):
    """What `npumux plan` may choose from."""

    most_devices: DeviceCount | None = None
    policies: Annotated[list[str], Field(min_length=1), Listed] | None = None
    weights: dict[str, Annotated[list[Weight], Field(min_length=1), Listed]] = Field(
        default_factory=dict
    )
    rate_of: Annotated[list[str], Field(min_length=1), Listed] | None = None
    seeds: Annotated[int, Field(ge=1, le=100)] = 5

    @field_validator("policies")
    @classmethod
    def _are_policies(cls, policies: list[str]) -> list[str]:
        for each in policies:
            find_policy(settings.split_policy(each)[0])
        return policies


class Workload(Table):
    version: int = 1
    about: str = ""
    duration: Gap = parse_duration("5s")
    warmup: Duration = 0
    seed: int = 0
    compute: bool = False
    devices: Devices = Field(default_factory=lambda: Devices.model_validate({}))
    tenants: Annotated[list[Tenant], Field(min_length=1)]
    plan: Plan = Field(default_factory=lambda: Plan.model_validate({}))

    @field_validator("version")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version not in (1, 2):
            raise ValueError("this npumux reads versions 1 and 2")
        return version

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.warmup >= self.duration and not self.follows_logs:
            raise ValueError("warmup must be shorter than duration, which includes it")
        if sum(each.count * (each.replicas or 1) for each in self.tenants) > MOST_TENANTS:
            raise ValueError(f"there may be at most {MOST_TENANTS} tenants")
        names = set()
        for index, tenant in enumerate(self.tenants):
            if tenant.name in names:
                raise ValueError(f"tenants[{index}].name: {tenant.name!r} is taken")
            if max(tenant.device or [0]) >= self.devices.count:
                raise ValueError(
                    f"tenants[{index}].device: it must be below devices.count, {self.devices.count}"
                )
            if tenant.start >= self.duration and not self.follows_logs:
                raise ValueError(f"tenants[{index}].start: it must be before the duration is over")
            names.add(tenant.name)
        for key, named in (("weights", self.plan.weights), ("rate_of", self.plan.rate_of or [])):
            for name in sorted({*named} - names):
                raise ValueError(f"plan.{key}: there is no tenant {name!r:.80}")
        return self

    @property
    def follows_logs(self) -> bool:
        """Whether the run lasts as long as its request logs, and not for `duration`."""
        has_logs = any(each.arrivals.csv is not None for each in self.tenants)
        return self.version >= 2 and has_logs and "duration" not in self.model_fields_set
