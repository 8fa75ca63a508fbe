"""What one user's tenants have between them, held against the user's rule."""

from collections import Counter
from collections.abc import Mapping
from math import inf
from typing import Any

from npumux_protocol.codes import AclError, Code
from npumux_protocol.settings import Settings
from npumux_protocol.sizes import format_size

from ...checker.checker import Checker
from ...checker.findings import Findings
from ...scheduler.stream import Hints, Team
from .jobs import SHARED, Job
from .quota import UserQuota
from .rules import Identity, Rule

_ROUNDING = 1e-9


class User:
    """A user outlasts their tenants, so that starting afresh wins back no turns or lent memory."""

    def __init__(self, identity: Identity, rule: Rule) -> None:
        self.uid = identity.uid
        self.tenant_count = 0
        self.jobs: dict[str, Job] = {}
        self.payers: set[Hints] = set()
        """The hints of each of their jobs, and of each of their tenants that is in none."""
        self.tenants_on: Counter[int] = Counter()
        """How many of their tenants have a context on each device."""
        self.quota = UserQuota()
        self.findings = Findings()
        self.checker = Checker(self.findings)
        self._team = Team()
        self.follow(identity, rule)

    @property
    def team(self) -> Team | None:
        return None if self.rule.max_weight == inf else self._team

    def follow(self, identity: Identity, rule: Rule) -> None:
        self.identity, self.rule = identity, rule
        self.quota.limit = rule.memory_bytes
        self._team.weight = rule.max_weight or 1
        self._team.cap = rule.cap

    def hints_for(self, asked: Settings) -> Hints:
        """The default priority, 0, gives way to a rule that allows less."""
        priority = asked.priority or min(0, self.rule.max_priority)
        return Hints(priority, asked.weight, asked.cap, asked.deadline_ns, self.team)

    def check_newcomer(self, asked: Settings) -> None:
        rule, quota = self.rule, asked.quota_bytes
        if rule.max_tenants is not None and self.tenant_count >= rule.max_tenants:
            raise self._refusal(
                f"{self.tenant_count} tenants already", "max_tenants", rule.max_tenants
            )
        if quota is not None and rule.memory_bytes is not None and quota > rule.memory_bytes:
            raise self._refusal(
                f"asked for {format_size(quota)}", "memory", format_size(rule.memory_bytes)
            )
        defaults = Hints()
        hints = vars(self.hints_for(asked)).items()
        wanted = {name: each for name, each in hints if each != getattr(defaults, name)}
        if job := self.jobs.get(asked.job):
            wanted = {name: wanted[name] for name in wanted.keys() - SHARED} | job.undecided(asked)
        self.check_hints(wanted, replaced=job.hints if job else None)

    def check_hints(self, asked: Mapping[str, Any], replaced: Hints | None = None) -> None:
        """Raises `AclError` if the rule forbids these values, which are fields of `Hints`."""
        rule = self.rule
        if (priority := asked.get("priority", -inf)) > rule.max_priority:
            raise self._refusal(f"asked for priority {priority}", "max_priority", rule.max_priority)
        weight = asked.get("weight", 0)
        if weight and rule.max_weight not in (None, inf):
            weight += sum(each.weight for each in self.payers if each is not replaced)
        if weight > self._team.weight + _ROUNDING:
            fact = f"asked for a weight of {weight:g} in all"
            raise self._refusal(fact, "max_weight", f"{self._team.weight:g}")
        deadline, least = asked.get("deadline_ns"), rule.min_deadline_ns
        if deadline is not None and (least is None or deadline < least):
            allowed = "none" if least is None else f"{least / 1e6:g} ms"
            raise self._refusal(
                f"asked for a deadline of {deadline / 1e6:g} ms", "min_deadline", allowed
            )

    def lower(self, hints: Hints) -> None:
        """Lowers a tenant's hints to what a new rule allows. The team's weight caps its own."""
        least = self.rule.min_deadline_ns
        hints.team = self.team
        hints.priority = min(hints.priority, self.rule.max_priority)
        if hints.deadline_ns is not None:
            hints.deadline_ns = None if least is None else max(hints.deadline_ns, least)

    def check_allowed(self, device: int) -> None:
        if not self.rule.allows(device):
            raise self._refusal(
                f"asked for device {device}", "devices", list(self.rule.devices or ())
            )

    def has_room_for(self, device: int) -> bool:
        in_use, most = +self.tenants_on, self.rule.max_devices
        return most is None or device in in_use or len(in_use) < most

    def check_device(self, device: int) -> None:
        """Raises `AclError` if one more of their tenants may not use the device."""
        self.check_allowed(device)
        if not self.has_room_for(device):
            fact = f"{len(+self.tenants_on)} devices in use already"
            raise self._refusal(fact, "max_devices", self.rule.max_devices)

    def _refusal(self, fact: str, key: str, value: object) -> AclError:
        return AclError(
            Code.RT_NO_PERMISSION,
            f"user {self.uid} has {fact}, and the daemon's rule for them has {key} = {value} "
            "(an administrator can change it in the daemon's config)",
        )
