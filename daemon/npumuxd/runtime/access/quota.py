"""A limit on memory, and what counts against it."""

from dataclasses import dataclass


@dataclass(eq=False)
class Quota:
    """The memory that a tenant, a job or a user holds, on all devices and pinned."""

    limit: int | None = None
    used: int = 0
    """The bytes of their blocks."""
    reserved: int = 0
    """The bytes of their segments, which is what counts against the limit."""

    @property
    def room(self) -> int:
        return 1 << 63 if self.limit is None else self.limit - self.reserved


@dataclass(eq=False)
class UserQuota(Quota):
    segments: int = 0
