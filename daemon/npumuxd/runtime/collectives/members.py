"""A member is one rank of one communicator, with the memory through which it reaches the others."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...scheduler.stream import Failure, Fence, Nanoseconds
from ..memory.blocks import Block
from ..streams.contexts import Contexts
from ..streams.stream import TenantStream

_BUSY_STREAMS = 8
_RANKS_NAMED = 8


class Timeouts(NamedTuple):
    connect_ns: Nanoseconds
    """How long a rank waits for another to join."""
    execute_ns: Nanoseconds
    """How long it waits for another in a collective. Zero is for ever."""


@dataclass(eq=False)
class Member:
    contexts: Contexts
    """Those of its tenant."""
    device: int
    rank: int
    timeouts: Timeouts
    staging: Block
    windows: dict[int, Block] = field(default_factory=dict)
    """Each rank's staging area, its own too, as an import that outlasts that rank."""
    unfinished: int = 0
    """How many of its calls are queued or running."""
    drained: Fence | None = None
    """Reached once there are none, if something waits for that."""
    error: Failure | None = None
    """The first failure of one of its collectives."""
    is_error_shown: bool = False
    departure: str | None = None
    """Why it will make no more calls."""

    def __str__(self) -> str:
        process = self.contexts.process
        return f"rank {self.rank} ({process.account.name!r}, pid {process.pid})"

    def see(self, other: "Member") -> None:
        """Lets this member's engines read the other's staging area."""
        own, lender, block = self.contexts.frees, other.contexts.frees.allocator, other.staging
        self.windows[other.rank] = own.allocator.borrow(lender, block, block.address, block.size)

    def release(self) -> None:
        frees = self.contexts.frees
        for block in (*self.windows.values(), self.staging):
            if frees.allocator.is_live(block):
                frees.free(block)
        self.contexts.process.charge(4 * len(self.windows))
        self.windows.clear()

    def busy_streams(self) -> list[TenantStream]:
        """Some of its tenant's streams that have work on its device."""
        streams = self.contexts.streams.values()
        return [each for each in streams if each.queue and each.device == self.device][
            :_BUSY_STREAMS
        ]


def name_ranks(ranks: Iterable[int]) -> str:
    """Such as "rank 1" or "ranks 1, 2 and 5"."""
    *others, last = map(str, sorted(ranks))
    if len(others) > _RANKS_NAMED:
        others, last = others[:_RANKS_NAMED], f"{len(others) + 1 - _RANKS_NAMED} more"
    return f"ranks {', '.join(others)} and {last}" if others else f"rank {last}"
