"""Who is served, and what each may have."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from npumux_protocol.limits import GREATEST_TENANT_PRIORITY
from npumux_protocol.settings import visible_devices

ROOT = 0


class Identity(NamedTuple):
    """Who opened a connection, as the kernel reports it."""

    uid: int = ROOT
    groups: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Rule:
    """What the config allows a user. Each limit is for all of that user's tenants together."""

    is_admin: bool = False
    max_priority: int = 0
    max_weight: float | None = None
    """With none, any number of tenants may attach, and together they weigh 1."""
    min_deadline_ns: int | None = None
    """With none, no deadline may be set: under that policy it would come before all others."""
    memory_bytes: int | None = None
    devices: tuple[int, ...] | None = None
    max_devices: int | None = None
    max_tenants: int | None = None
    cap: float | None = None

    def allows(self, device: int) -> bool:
        return self.devices is None or device in self.devices

    def visible(self, wanted: str | None, devices: int) -> list[int]:
        """The devices that a process sees. The user's own are numbered from 0, as a container's."""
        allowed = range(devices) if self.devices is None else self.devices
        return [allowed[each] for each in visible_devices(wanted, len(allowed))]


UNRESTRICTED = Rule(
    is_admin=True, max_priority=GREATEST_TENANT_PRIORITY, max_weight=float("inf"), min_deadline_ns=0
)


@dataclass(frozen=True)
class Rules:
    owner: int = ROOT
    by_user: Mapping[int, Rule] = field(default_factory=dict)
    by_group: Mapping[int, Rule] = field(default_factory=dict)
    """A user who is in several of these groups gets the rule of the first."""

    @property
    def admit_others(self) -> bool:
        return bool(self.by_user or self.by_group)

    def find(self, identity: Identity) -> Rule | None:
        if identity.uid in self.by_user:
            return self.by_user[identity.uid]
        if identity.uid in (ROOT, self.owner):
            return UNRESTRICTED
        return next((rule for gid, rule in self.by_group.items() if gid in identity.groups), None)

    def is_admin(self, identity: Identity) -> bool:
        rule = self.find(identity)
        return identity.uid in (ROOT, self.owner) or (rule is not None and rule.is_admin)
