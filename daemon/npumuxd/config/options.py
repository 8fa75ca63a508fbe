"""The daemon's options, with their defaults. They come from flags, a config file or both."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, Self

from npumux_protocol.chip import DEFAULT_CHIP, Chip

from ..engine.settings import EngineSettings, Placement
from ..plugins.policies import find_policy
from ..runtime.access.rules import Rules
from ..runtime.machine import Config, DeviceConfig
from ..scheduler.device import Level
from . import host_memory

DEFAULT_DEVICES = 2
MOST_THREADS = 256


@dataclass(frozen=True)
class DeviceOptions:
    memory: int | None = None
    threads: int = 1
    cpus: tuple[int, ...] = ()
    policy: str = "priority"
    floor: float | None = None
    preempt: int = Level.MIDWAY.value


@dataclass(frozen=True)
class Limits:
    tenants: int = 1024
    processes_per_device: int | None = None
    connections: int = 1024
    """The most connections of each user who is not an administrator."""
    pinned: int | None = None
    scratch: int | None = None
    drain: int = 1_000_000_000


@dataclass(frozen=True)
class Options:
    devices: tuple[DeviceOptions, ...] = (DeviceOptions(),) * DEFAULT_DEVICES
    chip: Chip = DEFAULT_CHIP
    limits: Limits = Limits()
    rules: Rules = field(default_factory=lambda: Rules(os.geteuid()))
    is_from_file: bool = False

    def with_flags(
        self, devices: int | None, max_processes: int | None, chip: Chip | None = None, **flags: Any
    ) -> Self:
        """Apply the command line's flags, each to every device. Added devices copy the last one."""
        given = {name: value for name, value in flags.items() if value is not None}
        if "policy" in given:
            given.setdefault("floor", None)
        own = [replace(each, **given) for each in self.devices]
        most = max_processes or self.limits.processes_per_device
        return replace(
            self,
            devices=_resized(own, devices or len(own)),
            chip=chip or self.chip,
            limits=replace(self.limits, processes_per_device=most),
        )

    def while_running(self, old: "Options") -> Self:
        """Return these options without the changes from `old` that need a restart."""
        devices = (
            replace(was, policy=new.policy, floor=new.floor, preempt=new.preempt)
            for was, new in zip(
                old.devices, [*self.devices, *old.devices[len(self.devices) :]], strict=False
            )
        )
        limits = replace(self.limits, scratch=old.limits.scratch)
        return replace(self, devices=tuple(devices), chip=old.chip, limits=limits)

    def config(self) -> Config:
        """The runtime's form of these options. Raises `ValueError` if they conflict."""
        count = len(self.devices)
        for rule in (*self.rules.by_user.values(), *self.rules.by_group.values()):
            if rule.devices and max(rule.devices) >= count:
                raise ValueError(
                    f"a rule names device {max(rule.devices)}, but they go from 0 to {count - 1}"
                )
        share = min(self.chip.memory_bytes, host_memory.device_share_bytes(count))
        devices = tuple(
            DeviceConfig(
                each.memory or share, find_policy(each.policy, each.floor), Level(each.preempt)
            )
            for each in self.devices
        )
        return Config(
            devices,
            pinned_bytes=self.limits.pinned or host_memory.memory_bytes() // 4,
            chip=self.chip,
            max_processes=self.limits.processes_per_device,
            max_tenants=self.limits.tenants,
            rules=self.rules,
        )

    def engine_settings(self) -> EngineSettings:
        return EngineSettings(
            tuple(Placement(each.threads, each.cpus) for each in self.devices),
            scratch_bytes=self.limits.scratch or host_memory.memory_bytes() // 4,
            is_shared=self.is_from_file,
        )


def _resized(devices: list[DeviceOptions], count: int) -> tuple[DeviceOptions, ...]:
    return tuple((devices + devices[-1:] * count)[:count])
