"""A tenant's counters of device time, waits and preemptions, which can be added and subtracted."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from npumux_protocol.messages import TenantStatus


@dataclass(frozen=True)
class Usage:
    device_seconds: float = 0
    wait_seconds: float = 0
    preemptions: int = 0
    misses: int = 0
    waits: Counter[int] = field(default_factory=Counter)

    @classmethod
    def of(cls, tenant: TenantStatus) -> Self:
        counts = tenant.preemptions, tenant.deadline_misses, Counter(dict(tenant.waits))
        return cls(tenant.device_seconds, tenant.wait_seconds, *counts)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def __sub__(self, other: Self) -> Self:
        return type(self)(*(mine - vars(other)[name] for name, mine in vars(self).items()))
