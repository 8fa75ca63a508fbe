"""The machine's memory: how much each location has, and which segments lie idle.

A segment whose blocks are all freed stays with its tenant for a while, because touching new pages
is slow. It holds a descriptor, address space and quota, so it goes as soon as anybody needs those.
"""

from collections import Counter
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from npumux_protocol.limits import DEVICE_ADDRESS_BASE

from ...effects import Effect, TenantId
from ..access.quota import Quota, UserQuota
from .blocks import Location, Segment

ADDRESS_GRAIN = 1 << 21
ADDRESS_END = 1 << 63

IDLE_SEGMENTS = 256
"""The most that are kept over all tenants. The one that has been idle longest goes first."""


class Owner(NamedTuple):
    """The tenant of an idle segment, and the way to take the segment from it."""

    tenant: TenantId
    quota: Quota
    user_quota: UserQuota
    drop: Callable[[Segment], None]


class MemoryPool:
    def __init__(
        self, capacities: dict[Location, int], effects: list[Effect], seed: bytes = b""
    ) -> None:
        self.capacities = capacities
        self.reserved: Counter[Location] = Counter()
        """The bytes of all segments. Limits count these, since a tenant can touch all of them."""
        self.used: Counter[Location] = Counter()
        """The bytes of all blocks."""
        self.idle: dict[Segment, Owner] = {}
        self.effects = effects
        self._seed = seed

    def room(self, location: Location) -> int:
        return self.capacities[location] - self.reserved[location]

    def first_address(self, tenant: TenantId) -> int:
        """A random one, so that an address of another tenant or an earlier daemon is refused."""
        draw = int.from_bytes(sha256(b"addresses %d:%b" % (tenant, self._seed)).digest())
        return DEVICE_ADDRESS_BASE + draw % (ADDRESS_END // 2 // ADDRESS_GRAIN) * ADDRESS_GRAIN

    def keep(self, segment: Segment, owner: Owner) -> None:
        self.idle[segment] = owner
        if len(self.idle) > IDLE_SEGMENTS:
            oldest = next(iter(self.idle))
            self.idle.pop(oldest).drop(oldest)

    def reclaim(self, is_wanted: Callable[[Segment, Owner], bool] = lambda *_: True) -> None:
        """Drops the idle segments that the function picks. It is asked about the oldest first."""
        for segment, owner in [*self.idle.items()]:
            if is_wanted(segment, owner):
                del self.idle[segment]
                owner.drop(segment)
