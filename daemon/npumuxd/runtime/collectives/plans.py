"""What one rank does in each kind of collective: which bytes it offers, and which it takes.

Each rank has a staging area that the others can read, divided into slots. In a phase every rank
puts its data into its own slots, all ranks meet, and each then gets what it needs from the others'.
Data that is larger than a slot goes through it in pieces.
"""

from collections.abc import Sequence
from typing import NamedTuple

from npumux_protocol.hccl import HCCL_ELEMENTS, HcclType, Reduction

SPLIT_BYTES = 256 << 10
"""In an all-reduce of more than this, each of three or more ranks reduces only its own share."""


class Terms(NamedTuple):
    """A call's function, and the arguments on which all ranks must agree."""

    function: str
    elements: int | None = None
    dtype: int | None = None
    reduction: int | None = None
    root: int | None = None

    def __str__(self) -> str:
        parts = [
            self.elements is not None and f"count={self.elements}",
            self.dtype is not None and HcclType(self.dtype).name,
            self.reduction is not None and Reduction(self.reduction).name,
            self.root is not None and f"root={self.root}",
        ]
        return f"{self.function}({', '.join(each for each in parts if each)})"

    @property
    def item_bytes(self) -> int:
        return 1 if self.dtype is None else HCCL_ELEMENTS[self.dtype].size

    @property
    def size(self) -> int:
        return (self.elements or 0) * self.item_bytes


class Buffer(NamedTuple):
    address: int
    size: int


class Put(NamedTuple):
    source: Buffer
    slot: int = 0


class Get(NamedTuple):
    """Copies a slot of one rank's, or reduces that slot of several in the order given."""

    target: Buffer
    seats: Sequence[int]
    slot: int = 0


class Phase(NamedTuple):
    puts: Sequence[Put]
    gets: Sequence[Get]
    slots: int = 1


class Plan(NamedTuple):
    terms: Terms
    phases: Sequence[Phase]
    pair: tuple[int, int] | None = None
    """For a send or a receive: the sender's rank, whose seat is 0, and the receiver's."""
    is_uneven: bool = False
    """Whether the ranks' sizes differ, and must be compared pair by pair."""


def shares(address: int, size: int, ranks: int) -> list[Buffer]:
    """Buffers of one size, one after another."""
    return [Buffer(address + rank * size, size) for rank in range(ranks)]


def barrier() -> Plan:
    return Plan(Terms("HcclBarrier"), [Phase((), ())])


def all_reduce(terms: Terms, source: int, target: int, rank: int, ranks: int) -> Plan:
    size = terms.size
    if ranks < 3 or size <= SPLIT_BYTES:
        get = Get(Buffer(target, size), range(ranks))
        return Plan(terms, [Phase([Put(Buffer(source, size))], [get])])
    item = terms.item_bytes
    cuts = [size // item * each // ranks * item for each in range(ranks + 1)]
    sources, targets = (
        [Buffer(address + cuts[each], cuts[each + 1] - cuts[each]) for each in range(ranks)]
        for address in (source, target)
    )
    own = targets[rank]
    return Plan(terms, [reduce_scatter(sources, own, rank), all_gather(own, targets)])


def reduce(terms: Terms, source: int, target: int, rank: int, ranks: int) -> Plan:
    gets = [Get(Buffer(target, terms.size), range(ranks))] * (rank == terms.root)
    return Plan(terms, [Phase([Put(Buffer(source, terms.size))], gets)])


def broadcast(buffer: Buffer, seat: int, root: int) -> Phase:
    return Phase([Put(buffer)], ()) if seat == root else Phase((), [Get(buffer, [root])])


def scatter(sources: Sequence[Buffer], target: Buffer, rank: int, root: int) -> Phase:
    return Phase(
        _each_in_a_slot(sources) * (rank == root), [Get(target, [root], rank)], len(sources)
    )


def all_gather(source: Buffer, targets: Sequence[Buffer]) -> Phase:
    return Phase([Put(source)], [Get(each, [seat]) for seat, each in enumerate(targets)])


def reduce_scatter(sources: Sequence[Buffer], target: Buffer, rank: int) -> Phase:
    return Phase(_each_in_a_slot(sources), [Get(target, range(len(sources)), rank)], len(sources))


def all_to_all(sources: Sequence[Buffer], targets: Sequence[Buffer], rank: int) -> Phase:
    gets = [Get(each, [seat], rank) for seat, each in enumerate(targets)]
    return Phase(_each_in_a_slot(sources), gets, len(sources))


def offered(plan: Plan, seat: int) -> int:
    """How many elements an uneven plan sends to this seat."""
    puts = plan.phases[0].puts
    return puts[seat if len(puts) > 1 else 0].source.size // plan.terms.item_bytes


def expected(plan: Plan, seat: int) -> int:
    """How many elements an uneven plan takes from this seat."""
    gets = plan.phases[0].gets
    return gets[seat if len(gets) > 1 else 0].target.size // plan.terms.item_bytes


def _each_in_a_slot(sources: Sequence[Buffer]) -> list[Put]:
    return [Put(each, slot) for slot, each in enumerate(sources)]
