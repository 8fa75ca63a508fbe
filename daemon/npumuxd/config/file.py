"""The schema of the daemon's config file, and its translation into `Options`."""

import grp
import os
import pwd
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from npumux_protocol import settings
from npumux_protocol.chip import CHIPS, DEFAULT_CHIP, parse_chip
from npumux_protocol.durations import parse_duration
from npumux_protocol.limits import DEVICES_PER_DAEMON

from ..plugins.policies import find_policy
from ..runtime.access.rules import Rule, Rules
from .options import DEFAULT_DEVICES, MOST_THREADS, DeviceOptions, Limits, Options
from .toml import Duration, Priority, Size, Table, read_toml, typed

CONFIG_BYTES = 4 << 20
MOST_TENANTS = 16_384
TENANTS_PER_USER = 64
LONGEST_DRAIN_NS = 60_000_000_000
"""Less than the 90 seconds after which systemd kills a service that is stopping."""


def _numbers(given: Any) -> tuple[int, ...]:
    """Read `[0, 2, 3]` or `"0,2-3"`. A bare number is refused, since it may be meant as a count."""
    text = ",".join(map(str, given)) if isinstance(given, list) else str(given)
    if not isinstance(given, int):
        with suppress(ValueError):
            return settings.parse_numbers(text)
    raise ValueError(f'{given!r:.80} is not a list of numbers like [0, 2, 3] or "0,2-3"')


def _cpus(given: Any) -> tuple[int, ...]:
    cpus, usable = _numbers(given), os.sched_getaffinity(0)
    if missing := set(cpus) - usable:
        raise ValueError(
            f"CPU {min(missing)} is not among those that can be used: {sorted(usable)}"
        )
    return cpus


def _id_of(kind: str, look_up: Callable[[str], Any]) -> BeforeValidator:
    def read(text: str) -> int:
        try:
            return int(text) if re.fullmatch("[0-9]{1,10}", text) else int(look_up(text.strip())[2])
        except KeyError:
            raise ValueError(f"this machine has no {kind} {text!r:.80}") from None

    return typed(read)


def _drain(text: str) -> int:
    if (drain := parse_duration(text)) > LONGEST_DRAIN_NS:
        raise ValueError(f"it should be {LONGEST_DRAIN_NS // 10**9}s or less")
    return drain


Count = Annotated[int, Field(ge=1, le=MOST_TENANTS)]
DeviceCount = Annotated[int, Field(ge=1, le=DEVICES_PER_DAEMON)]


class Devices(Table):
    count: DeviceCount | None = None
    chip: Annotated[str, typed(lambda text: parse_chip(text).name)] | None = None
    memory: Size | None = None
    threads: Annotated[int, Field(ge=1, le=MOST_THREADS)] = DeviceOptions.threads
    cpus: Annotated[tuple[int, ...], BeforeValidator(_cpus)] = ()
    policy: Annotated[str, typed(lambda text: text.strip().lower())] = DeviceOptions.policy
    floor: Annotated[float | None, typed(settings.parse_floor)] = None
    preempt: Annotated[int, Field(ge=1, le=3)] = DeviceOptions.preempt

    @model_validator(mode="after")
    def _has_a_policy(self) -> Self:
        find_policy(self.policy, self.floor)
        return self

    def options(self) -> list[DeviceOptions]:
        return [DeviceOptions(**self.model_dump(exclude={"count", "chip"}))] * (self.count or 1)


class LimitsTable(Table):
    tenants: Count = Limits.tenants
    processes_per_device: Count | None = None
    connections: Count = Limits.connections
    pinned: Size | None = None
    scratch: Size | None = None
    drain: Annotated[int, typed(_drain)] = Limits.drain


class Users(Table):
    name: Annotated[int, _id_of("user", pwd.getpwnam)] | None = None
    group: Annotated[int, _id_of("group", grp.getgrnam)] | None = None
    admin: bool = False
    max_priority: Priority = 0
    max_weight: Annotated[float, typed(settings.parse_weight)] | None = None
    min_deadline: Duration | None = None
    cap: Annotated[float | None, typed(settings.parse_cap)] = None
    memory: Size | None = None
    devices: Annotated[tuple[int, ...], BeforeValidator(_numbers)] | None = None
    max_devices: DeviceCount | None = None
    max_tenants: Count = TENANTS_PER_USER

    @model_validator(mode="after")
    def _is_for_somebody(self) -> Self:
        if (self.name is None) == (self.group is None):
            raise ValueError("it needs a name or a group, and not both")
        return self

    def rule(self) -> Rule:
        return Rule(
            is_admin=self.admin,
            max_priority=self.max_priority,
            max_weight=self.max_weight,
            min_deadline_ns=self.min_deadline,
            cap=self.cap,
            memory_bytes=self.memory,
            devices=self.devices,
            max_devices=self.max_devices,
            max_tenants=self.max_tenants,
        )


def _device_tables(given: Any) -> Any:
    """Accept one `[devices]` table for a list. Without a count it means the default number."""
    if not isinstance(given, dict):
        return given
    return [given if "count" in map(str.lower, given) else {"count": DEFAULT_DEVICES, **given}]


def _user_tables(given: Any) -> Any:
    if isinstance(given, dict):
        raise ValueError("each rule begins with [[users]], in double brackets")
    return given


class File(Table):
    version: Literal[1] = 1
    devices: Annotated[list[Devices], Field(min_length=1), BeforeValidator(_device_tables)] = Field(
        default={}, validate_default=True
    )
    limits: LimitsTable = Field(default={}, validate_default=True)
    users: Annotated[list[Users], BeforeValidator(_user_tables)] = Field(default=[])

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (count := sum(each.count or 1 for each in self.devices)) > DEVICES_PER_DAEMON:
            raise ValueError(f"there are {count} devices, and the most is {DEVICES_PER_DAEMON}")
        if len({each.chip for each in self.devices} - {None}) > 1:
            raise ValueError("the devices name different chips, and a machine has one kind")
        seen: dict[tuple[int | None, int | None], int] = {}
        for index, each in enumerate(self.users):
            if (first := seen.setdefault((each.name, each.group), index)) != index:
                raise ValueError(
                    f"users[{first}] and users[{index}] are for the same user or group"
                )
        return self


def read_config(path: Path) -> Options:
    """Read a config file. Raises `ValueError`, with a line for each mistake."""
    file = read_toml(path, File, CONFIG_BYTES)
    return Options(
        devices=tuple(device for each in file.devices for device in each.options()),
        chip=next((CHIPS[each.chip] for each in file.devices if each.chip), DEFAULT_CHIP),
        limits=Limits(**file.limits.model_dump()),
        rules=Rules(
            os.geteuid(),
            by_user={each.name: each.rule() for each in file.users if each.name is not None},
            by_group={each.group: each.rule() for each in file.users if each.group is not None},
        ),
        is_from_file=True,
    )
