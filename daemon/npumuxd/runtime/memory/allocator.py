"""Accounts for device and pinned memory, against each place's capacity and each tenant's quota.

Limits count whole segments, because a tenant can make all of a segment resident. A segment
belongs to one tenant for its whole life, so nobody sees bytes that were not exported.
"""

from __future__ import annotations

from bisect import bisect_right, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from hashlib import sha256

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import DEVICE_ADDRESS_BASE
from npumux_protocol.messages import HOST, BlockClosed, BlockOpened, SegmentClosed
from npumux_protocol.sizes import format_size

from ...effects import AddSegment, DropSegment, Effect, LendSegment, Tell, TenantId
from .heap import SLAB_BYTES, SMALL_BYTES, Extent, Heap, Segment

BLOCK_ALIGNMENT = 64
PAGE_BYTES = 4096
ADDRESS_GRAIN = 1 << 21
ADDRESS_END = 1 << 63

SEGMENTS_PER_USER = 32_768
"""Each costs the daemon a descriptor."""

Place = int
"""A device, or `HOST` for pinned memory."""


@dataclass(eq=False, slots=True)
class Block:
    place: Place
    extent: Extent
    size: int
    holds: int = 1
    """Its own life, and each flight and import that names it. At zero it can be used again."""
    lent_from: tuple[Holding, Block] | None = None

    @property
    def address(self) -> int:
        return self.extent.address


class Memory:
    """The machine's side: what each place holds."""

    def __init__(
        self, capacities: dict[Place, int], effects: list[Effect], seed: bytes = b""
    ) -> None:
        self.capacities = capacities
        self.reserved: Counter[Place] = Counter()
        self.used: Counter[Place] = Counter()
        self.holdings: list[Holding] = []
        self.effects = effects
        self._seed = seed

    def room(self, place: Place) -> int:
        return self.capacities[place] - self.reserved[place]

    def first_address(self, tenant: TenantId) -> int:
        """At random, so that an address of another tenant, or of an earlier daemon, is refused."""
        draw = int.from_bytes(sha256(b"addresses %d:%b" % (tenant, self._seed)).digest())
        return DEVICE_ADDRESS_BASE + draw % (ADDRESS_END // 2 // ADDRESS_GRAIN) * ADDRESS_GRAIN


@dataclass(eq=False)
class Allowance:
    """What one user's tenants hold between them, in all places."""

    limit: int | None = None
    reserved: int = 0
    segments: int = 0
    holdings: list[Holding] = field(default_factory=list)

    @property
    def room(self) -> int:
        return ADDRESS_END if self.limit is None else self.limit - self.reserved


class Holding:
    """One tenant's memory. Freed blocks stay with it, warm, until someone needs the room."""

    def __init__(
        self,
        memory: Memory,
        tenant: TenantId,
        quota: int | None,
        allowance: Allowance | None = None,
    ) -> None:
        self._allowance = allowance or Allowance()
        self._allowance.holdings.append(self)
        self.quota = quota
        self.blocks: dict[int, Block] = {}
        self.used: Counter[Place] = Counter()
        self.tenant = tenant
        self._memory = memory
        self._starts: list[int] = []
        self._reserved = 0
        self._next_address = memory.first_address(tenant)
        self._heaps: defaultdict[Place, Heap] = defaultdict(Heap)
        self._segments: defaultdict[Place, set[Segment]] = defaultdict(set)
        memory.holdings.append(self)

    def allocate(self, place: Place, size: int) -> Block:
        aligned = round_up(size, BLOCK_ALIGNMENT)
        heap = self._heaps[place]
        extent = heap.take(aligned)
        if extent is None:
            segment = self._add_segment(place, aligned)
            extent = heap.carve(Extent(segment, segment.address, segment.size), aligned)
        self._count(place, size)
        return self._open(Block(place, extent, size), extent.segment.address)

    def borrow(self, lender: Holding, source: Block, start: int, size: int) -> Block:
        """Give part of another's block addresses of its own here. It stays on their account."""
        lent, window = source.extent.segment, Segment(self._new_addresses(size), size)
        source.holds += 1
        lent.loans += 1
        self._memory.effects.append(
            LendSegment(
                self.tenant, window.address, size, lender.tenant, lent.address, start - lent.address
            )
        )
        extent = Extent(window, window.address, size)
        return self._open(Block(source.place, extent, size, lent_from=(lender, source)), 0)

    def find(self, address: int, size: int = 1) -> Block | None:
        """The live block that holds all of these bytes."""
        if index := bisect_right(self._starts, address):
            block = self.blocks[self._starts[index - 1]]
            if address + size <= block.address + block.size:
                return block
        return None

    def is_live(self, block: Block) -> bool:
        return self.blocks.get(block.address) is block

    def free(self, block: Block) -> None:
        del self.blocks[block.address], self._starts[bisect_right(self._starts, block.address) - 1]
        self._tell(BlockClosed(block.address))
        if block.lent_from is None:
            self._count(block.place, -block.size)
        else:
            self._memory.effects.append(DropSegment(self.tenant, block.address))
        self.release(block)

    def release(self, block: Block) -> None:
        block.holds -= 1
        if block.holds:
            return
        if block.lent_from is not None:
            lender, source = block.lent_from
            lender.repay(source)
        elif block.extent.segment in self._segments[block.place]:
            self._heaps[block.place].give_back(block.extent)

    def repay(self, block: Block) -> None:
        """An import of the block has ended."""
        segment = block.extent.segment
        segment.loans -= 1
        if not segment.loans and segment not in self._segments[block.place]:
            self._reserve(block.place, -segment.size)
        self.release(block)

    def available(self, place: Place) -> tuple[int, int]:
        """What is free and what there is in all, as this tenant should see it."""
        total = self._memory.capacities[place]
        free = total - self._memory.used[place]
        if self.quota is not None:
            free, total = min(free, self.quota - self.used.total()), min(total, self.quota)
        if (limit := self._allowance.limit) is not None:
            used = sum(each.used.total() for each in self._allowance.holdings)
            free, total = min(free, limit - used), min(total, limit)
        return max(free, 0), total

    def vacate(self, place: Place) -> None:
        self._heaps.pop(place, None)
        for segment in list(self._segments[place]):
            self._drop_segment(place, segment)
        for block in [self.blocks[start] for start in reversed(self._starts)]:
            if block.place == place and block.lent_from is None:
                self.free(block)

    def close(self) -> None:
        self.blocks.clear()
        self._starts.clear()
        for place in list(self._segments):
            self._count(place, -self.used[place])
            self.vacate(place)
        self._memory.holdings.remove(self)
        self._allowance.holdings.remove(self)

    def reclaim(self, place: Place) -> None:
        if place in self._heaps:
            for segment in self._heaps[place].take_idle_segments():
                self._drop_segment(place, segment)

    def _reclaim_all(self) -> None:
        for place in list(self._heaps):
            self.reclaim(place)

    def _new_addresses(self, size: int) -> int:
        """Addresses are never used twice, and a gap follows each run."""
        address = self._next_address
        if address + size >= ADDRESS_END:
            message = "this process has used up its device addresses (finalize and init again)"
            raise AclError(Code.RT_MEMORY_ALLOCATION, message)
        self._next_address += round_up(size, ADDRESS_GRAIN) + ADDRESS_GRAIN
        return address

    def _open(self, block: Block, mappable: int) -> Block:
        self.blocks[block.address] = block
        insort(self._starts, block.address)
        segment_size = block.extent.segment.size
        self._tell(BlockOpened(block.address, block.size, block.place, mappable, segment_size))
        return block

    def _add_segment(self, place: Place, size: int) -> Segment:
        least = round_up(size, PAGE_BYTES)
        wanted = SLAB_BYTES if size <= SMALL_BYTES else least
        if self._room(place) < wanted:
            self._reclaim_all()
        if self._allowance.room < wanted or self._allowance.segments >= SEGMENTS_PER_USER:
            for holding in self._allowance.holdings:
                holding._reclaim_all()
        if self._allowance.segments >= SEGMENTS_PER_USER:
            message = f"this user holds {SEGMENTS_PER_USER} large blocks (use fewer, larger ones)"
            raise AclError(Code.RT_MEMORY_ALLOCATION, message)
        if self._memory.room(place) < wanted:
            for holding in self._memory.holdings:
                holding.reclaim(place)
        room = self._room(place)
        if room < least:
            raise AclError(Code.RT_MEMORY_ALLOCATION, self._shortage(place, size))
        size = min(wanted, room - room % PAGE_BYTES)
        segment = Segment(self._new_addresses(size), size)
        self._segments[place].add(segment)
        self._reserve(place, size)
        self._memory.effects.append(AddSegment(self.tenant, segment.address, size))
        return segment

    def _drop_segment(self, place: Place, segment: Segment) -> None:
        self._segments[place].remove(segment)
        if not segment.loans:
            self._reserve(place, -segment.size)
        self._memory.effects.append(DropSegment(self.tenant, segment.address))
        self._tell(SegmentClosed(segment.address))

    def _room(self, place: Place) -> int:
        room = min(self._memory.room(place), self._allowance.room)
        return max(0, room if self.quota is None else min(room, self.quota - self._reserved))

    def _shortage(self, place: Place, size: int) -> str:
        room = self._room(place)
        if self._allowance.limit is not None and self._allowance.room <= room:
            whole = f"this user's {format_size(self._allowance.limit)}"
            advice = "the daemon's rule for them caps memory over all of their tenants"
        elif self.quota is not None and room < self._memory.room(place):
            whole = f"this tenant's {format_size(self.quota)}"
            advice = "raise it with npumux run --memory"
        elif place == HOST:
            whole = f"the {format_size(self._memory.capacities[place])} of pinned memory"
            advice = "free some, or use pageable memory"
        else:
            whole = f"device {place}'s {format_size(self._memory.capacities[place])}"
            advice = "npumux ps shows who holds it; raise it with npumuxd --memory"
        return f"{format_size(size)} asked, {format_size(room)} of {whole} is free ({advice})"

    def _count(self, place: Place, change: int) -> None:
        self.used[place] += change
        self._memory.used[place] += change

    def _reserve(self, place: Place, change: int) -> None:
        self._reserved += change
        self._allowance.reserved += change
        self._allowance.segments += 1 if change > 0 else -1
        self._memory.reserved[place] += change

    def _tell(self, notice: BlockOpened | BlockClosed | SegmentClosed) -> None:
        self._memory.effects.append(Tell(self.tenant, notice))


def round_up(size: int, grain: int) -> int:
    return -(-size // grain) * grain
