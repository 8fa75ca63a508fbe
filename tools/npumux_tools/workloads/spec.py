"""The schema of a workload file."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from npumux_protocol import settings
from npumux_protocol.durations import parse_duration
from npumux_protocol.limits import DEVICES_PER_DAEMON
from npumuxd.config.toml import Duration, Priority, Size, Table, typed
from npumuxd.plugins.policies import find_policy

MOST_TENANTS = 10_000
MOST_COMMANDS_A_REQUEST = 4000
"""This is small enough that a whole request always fits in a stream's queue."""


def _mean_gap(text: str) -> int:
    count, slash, unit = text.partition("/")
    if not slash or not re.fullmatch(r"\d{1,9}(\.\d{1,9})?", count.strip()) or not float(count):
        raise ValueError(f"{text!r:.80} is not a rate: write it like 100/s or 5/min")
    return round(parse_duration(f"1{unit}") / float(count))


def _operand(text: str) -> tuple[str, tuple[int, ...]]:
    match = re.fullmatch(r"(\w+)\[((?:\d{1,9},)*\d{1,9})?\]", "".join(text.lower().split()))
    if match is None:
        raise ValueError(f"{text!r:.80} is not a tensor: write it like float32[256, 256]")
    return match[1], tuple(map(int, re.findall(r"\d+", match[2] or "")))


Gap = Annotated[int, Field(ge=1000), typed(parse_duration)]
Percent = Annotated[float, typed(settings.parse_percent)]
Words = Annotated[
    list[str],
    Field(min_length=1),
    BeforeValidator(lambda each: shlex.split(each) if isinstance(each, str) else each),
]


class Arrivals(Table):
    every: Gap | None = None
    poisson: Annotated[int, Field(ge=1000), typed(_mean_gap)] | None = None
    clients: Annotated[int, Field(ge=1, le=10_000)] | None = None
    think: Duration = 0
    csv: str | None = None
    column: str | None = None
    unit: Annotated[Literal["us", "ms", "s"], typed(str.lower)] = "s"

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if len(self.model_fields_set & {"every", "poisson", "clients", "csv"}) != 1:
            raise ValueError("give exactly one of every, poisson, clients and csv")
        self._check("clients", "think")
        self._check("csv", "column", "unit")
        return self


class Step(Table):
    duration: Gap | None = None
    operator: str | None = None
    model: str | None = None
    inputs: list[Annotated[tuple[str, tuple[int, ...]], typed(_operand)]] = Field(
        default_factory=list
    )
    attributes: dict[str, Any] = Field(default_factory=dict)
    repeat: Annotated[int, Field(ge=1)] = 1
    priority: Priority | None = None

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if self.duration is None and not self.names_work:
            raise ValueError("give a duration, an operator or a model")
        if self.operator is not None and self.model is not None:
            raise ValueError("give an operator or a model, and not both")
        self._check("operator", "attributes", *["inputs"] * (self.model is None))
        return self

    @property
    def names_work(self) -> bool:
        return self.operator is not None or self.model is not None


class Expect(Table):
    p50: Duration | None = None
    p99: Duration | None = None
    p99_slowdown: Annotated[float, Field(gt=0)] | None = None
    min_share: Percent | None = None
    max_share: Percent | None = None
    max_misses: Annotated[int, Field(ge=0)] | None = None


class Tenant(Table):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    count: Annotated[int, Field(ge=1, le=MOST_TENANTS)] = 1
    device: Annotated[int, Field(ge=0)] | None = None
    priority: Priority = 0
    weight: Annotated[float, typed(settings.parse_weight)] = 1.0
    cap: Annotated[float | None, typed(settings.parse_cap)] = None
    deadline: Annotated[int | None, typed(settings.parse_deadline)] = None
    memory: Size | None = None
    start: Duration = 0
    arrivals: Arrivals = Field(default_factory=lambda: Arrivals.model_validate({"clients": 1}))
    request: (
        Annotated[
            list[Step],
            Field(min_length=1),
            BeforeValidator(lambda each: [each] if isinstance(each, dict) else each),
        ]
        | None
    ) = None
    command: Words | None = None
    alone: bool = False
    expect: Expect = Field(default_factory=lambda: Expect.model_validate({}))

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.request is None) == (self.command is None):
            raise ValueError("give either a request or a command")
        self._check("request", "arrivals")
        if (
            sum(step.repeat + 4 * (step.priority is not None) for step in self.steps)
            > MOST_COMMANDS_A_REQUEST
        ):
            raise ValueError(f"a request has at most {MOST_COMMANDS_A_REQUEST} commands")
        return self

    @property
    def steps(self) -> list[Step]:
        return self.request or []

    @property
    def needs_baseline(self) -> bool:
        return self.alone or self.expect.p99_slowdown is not None


class Devices(Table):
    count: Annotated[int, Field(ge=1, le=DEVICES_PER_DAEMON)] = 1
    policy: Annotated[str, typed(lambda text: text.strip().lower())] = "priority"
    floor: Annotated[float | None, typed(settings.parse_floor)] = None
    preempt: Annotated[int, Field(ge=1, le=3)] = 3
    memory: Size | None = None

    @model_validator(mode="after")
    def _has_a_policy(self) -> Self:
        find_policy(self.policy, self.floor)
        return self


class Workload(Table):
    version: Literal[1] = 1
    about: str = ""
    duration: Gap = 5_000_000_000
    warmup: Duration = 0
    seed: int = 0
    compute: bool = False
    devices: Devices = Field(default_factory=lambda: Devices.model_validate({}))
    tenants: Annotated[list[Tenant], Field(min_length=1)]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.warmup >= self.duration:
            raise ValueError("warmup must be shorter than duration, which includes it")
        if sum(tenant.count for tenant in self.tenants) > MOST_TENANTS:
            raise ValueError(f"there may be at most {MOST_TENANTS} tenants")
        names = set()
        for index, tenant in enumerate(self.tenants):
            if tenant.name in names:
                raise ValueError(f"tenants[{index}].name: {tenant.name!r} is taken")
            if (tenant.device or 0) >= self.devices.count:
                raise ValueError(
                    f"tenants[{index}].device: it must be below devices.count, {self.devices.count}"
                )
            if tenant.start >= self.duration:
                raise ValueError(f"tenants[{index}].start: it must be before the duration is over")
            names.add(tenant.name)
        return self
