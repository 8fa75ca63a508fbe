"""Allocates one tenant's memory, within its quota, its user's, and each location's capacity."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from functools import partial
from typing import TypeVar

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import BLOCKS_PER_TENANT
from npumux_protocol.messages import HOST, BlockClosed, BlockOpened, SegmentClosed
from npumux_protocol.sizes import format_size

from ...effects import AddSegment, DropSegment, LendSegment, MapSegment, Tell, TenantId
from ...scheduler.pacing import Task, emptying
from ..access.quota import Quota, UserQuota
from .blocks import PAGE_BYTES, Block, Location, Segment, round_up
from .heap import SLAB_BYTES, SMALL_BYTES, Extent, Heap
from .pool import ADDRESS_END, ADDRESS_GRAIN, MemoryPool, Owner
from .reservations import Mapping, Reservation

S = TypeVar("S", bound=Segment)

BLOCK_ALIGNMENT = 512
"""Programs count on 128. At 512 a block takes more of its quota than it costs the daemon."""

SEGMENTS_PER_USER = 32_768
"""Each costs the daemon a descriptor."""

UNFIT_IDLE_BYTES = 256 << 20
"""How much of its idle memory a tenant keeps when none of it fits a new block."""


class Allocator:
    def __init__(
        self,
        pool: MemoryPool,
        tenant: TenantId,
        quota: int | None,
        user_quota: UserQuota | None = None,
        job_quota: Quota | None = None,
    ) -> None:
        """A job's quota takes the place of the tenant's own."""
        self.tenant = tenant
        self.quota = job_quota or Quota(quota)
        self._quota_holder = "tenant" if job_quota is None else "job"
        self.used: Counter[Location] = Counter()
        self.block_count = 0
        self.epoch = 0
        """How many blocks have been freed so far."""
        self.unmap_epoch = 0
        """The epoch that the latest unmapping began."""
        self.has_shared = False
        """Whether the program has ever exported or imported memory."""
        self._pool = pool
        self._user_quota = user_quota or UserQuota()
        self._segments: dict[int, Segment] = {}
        self._starts: list[int] = []
        """The address of each segment, in order."""
        self._heaps: defaultdict[Location, Heap] = defaultdict(Heap)
        self._reserved: Counter[Location] = Counter()
        self._lent: set[Segment] = set()
        self._physical_imports: set[Segment] = set()
        self._written_off = False
        self._next_address = pool.first_address(tenant)

    @property
    def is_written_off(self) -> bool:
        return self._written_off

    def allocate(self, location: Location, size: int) -> Block:
        if self.block_count >= BLOCKS_PER_TENANT:
            message = f"this process holds {BLOCKS_PER_TENANT} blocks (use fewer, larger ones)"
            raise AclError(Code.RT_MEMORY_ALLOCATION, message)
        heap, aligned = self._heaps[location], round_up(size, BLOCK_ALIGNMENT)
        extent = heap.take(aligned)
        if extent is None:
            segment = self._add_segment(location, aligned)
            extent = heap.carve(Extent(segment, segment.address, segment.size), aligned)
        self._pool.idle.pop(extent.segment, None)
        self._count_used(location, size)
        return self._open(Block(extent.segment, extent.address, size, extent.size, self.epoch))

    def borrow(self, lender: Allocator, source: Block, start: int, size: int) -> Block:
        """Imports part of another tenant's block, at new addresses. The lender pays for it."""
        return self._open(self._borrow(lender, source, start, size))

    def allocate_physical(self, location: Location, size: int) -> Block:
        """Allocates a block that only mappings can reach. It is freed by `release`."""
        segment = self._add_segment(location, size, is_physical=True)
        self._count_used(location, size)
        self.block_count += 1
        return Block(segment, segment.address, size, size, self.epoch)

    def borrow_physical(self, lender: Allocator, source: Block) -> Block:
        block = self._borrow(lender, source, source.address, source.size)
        self.block_count += 1
        return block

    def reserve(self, size: int) -> Reservation:
        return self._place(Reservation(HOST, self._next_address, size))

    def end_reservation(self, reservation: Reservation) -> None:
        self._remove_segment(reservation)
        self._tell(SegmentClosed(reservation.address))

    def map(self, reservation: Reservation, address: int, physical: Block, window: int) -> Mapping:
        """Maps physical memory at vacant addresses. It is unmapped by `free`."""
        size, reservation.location = physical.size, physical.location
        mapping = Mapping(
            reservation, address, size, size, self.epoch, physical=physical, window=window
        )
        physical.references += 1
        reservation.note_mapped(mapping)
        extent = reservation.address, reservation.size
        self._pool.effects.append(
            MapSegment(self.tenant, window, physical.address, address, *extent)
        )
        self._open(mapping)
        return mapping

    def segment_before(self, address: int) -> Segment | None:
        """The last segment that starts at or before the address."""
        index = bisect_right(self._starts, address)
        return self._segments[self._starts[index - 1]] if index else None

    def find(self, address: int, size: int = 1) -> Block | None:
        """The live block that holds all of these bytes, or the first of the mappings that do."""
        segment = None if self._written_off else self.segment_before(address)
        if segment is not None and (index := segment.index_after(address)):
            block = segment.blocks[index - 1]
            if address + size <= block.address + block.size:
                return block
            if type(segment) is Reservation and segment.is_mapped(address, size):
                return block
        return None

    def block_at(self, address: int) -> Block | None:
        """The live block that starts at this address, unless it is a mapping."""
        block = self.find(address)
        return block if type(block) is Block and block.address == address else None

    def is_live(self, block: Block) -> bool:
        return self.find(block.address) is block

    def available(self, location: Location) -> tuple[int, int]:
        """The free bytes and the total, as this tenant should see them."""
        total = self._pool.capacities[location]
        free = total - self._pool.used[location]
        for quota in (self.quota, self._user_quota):
            if quota.limit is not None:
                free, total = min(free, quota.limit - quota.used), min(total, quota.limit)
        return max(free, 0), total

    def free(self, block: Block) -> None:
        """Frees a live block. Its bytes are reused once its last reference is released."""
        segment = block.segment
        del segment.blocks[segment.index_after(block.address) - 1]
        self.block_count -= 1
        self.epoch += 1
        self._tell(BlockClosed(block.address))
        if isinstance(block, Mapping) and isinstance(segment, Reservation):
            self.unmap_epoch = self.epoch
            segment.note_unmapped(block)
            self._pool.effects.append(DropSegment(self.tenant, block.window))
        elif block.is_import:
            self._remove_segment(segment)
        else:
            self._count_used(block.location, -block.size)
        self.release(block)

    def release(self, block: Block) -> None:
        """Releases one reference to a block."""
        block.references -= 1
        if block.references:
            return
        if isinstance(block, Mapping):
            self.release(block.physical)
        elif block.segment.is_physical:
            self._drop_physical(block)
        elif block.end_import is not None:
            block.end_import()
        elif self._segments.get(block.segment.address) and block.location in self._heaps:
            extent = Extent(block.segment, block.address, block.footprint)
            if self._heaps[block.location].give_back(extent):
                owner = Owner(self.tenant, self.quota, self._user_quota, self._drop_idle)
                self._pool.keep(block.segment, owner)

    def reclaim(self) -> None:
        """Drops this tenant's idle segments."""
        self._pool.reclaim(lambda _, owner: owner.tenant == self.tenant)

    def vacate(self, location: Location) -> Task:
        """Frees all that the tenant has allocated at the location, except virtual memory."""
        self.reclaim()
        if heap := self._heaps.pop(location, None):
            yield from heap.close()
        for segment in [*reversed(self._segments.values())]:
            is_live = segment.address in self._segments
            if is_live and segment.location == location and _is_from_heap(segment):
                while segment.blocks:
                    self.free(segment.blocks[-1])
                    yield 1
                self._drop(segment)
            yield 1

    def write_off(self) -> None:
        """Gives other tenants the room at once, before `close` has let go of each block."""
        self.reclaim()
        still_lent = Counter[Location]()
        for segment in self._lent:
            still_lent[segment.location] += segment.size
        for location, size in [*self._reserved.items()]:
            self._count_used(location, -self.used[location])
            self._count_reserved(location, still_lent[location] - size)
        self._written_off = True

    def close(self) -> Task:
        """Lets go of everything. It follows `write_off`, and the end of all imports."""
        self.reclaim()
        heaps, self._heaps = self._heaps, defaultdict(Heap)
        for heap in heaps.values():
            yield from heap.close()
        while self._starts:
            segment = self._segments[self._starts[-1]]
            yield from emptying(segment.blocks)
            if isinstance(segment, Reservation) or segment in self._physical_imports:
                self._remove_segment(segment)
            elif segment.address in self._segments:
                self._drop(segment)
            yield 4

    def _open(self, block: Block) -> Block:
        segment = block.segment
        segment.blocks.insert(segment.index_after(block.address), block)
        self.block_count += 1
        memory = block.physical if isinstance(block, Mapping) else block
        mappable = (0 if memory.is_import else segment.address), segment.size
        is_mapping = memory is not block
        self._tell(BlockOpened(block.address, block.size, block.location, *mappable, is_mapping))
        return block

    def _borrow(self, lender: Allocator, source: Block, start: int, size: int) -> Block:
        lent = source.segment
        window = self._new_segment(source.location, size, lent.is_physical)
        source.references += 1
        lent.loans += 1
        lender._lent.add(lent)
        if lent.is_physical:
            self._physical_imports.add(window)
        place = lender.tenant, lent.address, start - lent.address
        self._pool.effects.append(LendSegment(self.tenant, window.address, size, *place))
        end_import = partial(lender._end_loan, source)
        return Block(window, window.address, size, size, self.epoch, 1, end_import)

    def _drop_physical(self, block: Block) -> None:
        """If the tenant has left, the segment may have gone already."""
        segment, is_live = block.segment, block.segment.address in self._segments
        self.block_count -= 1
        if block.end_import is not None:
            self._physical_imports.remove(segment)
            if is_live:
                self._remove_segment(segment)
            block.end_import()
        elif is_live:
            self._count_used(block.location, -block.size)
            self._drop(segment)

    def _add_segment(self, location: Location, size: int, is_physical: bool = False) -> Segment:
        least = round_up(size, PAGE_BYTES)
        wanted = SLAB_BYTES if size <= SMALL_BYTES else least
        self._make_room(location, wanted)
        if self._user_quota.segments >= SEGMENTS_PER_USER:
            message = f"this user holds {SEGMENTS_PER_USER} large blocks (use fewer, larger ones)"
            raise AclError(Code.RT_MEMORY_ALLOCATION, message)
        room = self._room(location)
        if room < least:
            raise AclError(Code.RT_MEMORY_ALLOCATION, self._shortage(location, size))
        segment = self._new_segment(location, min(wanted, room - room % PAGE_BYTES), is_physical)
        self._user_quota.segments += 1
        self._count_reserved(location, segment.size)
        self._pool.effects.append(
            AddSegment(self.tenant, segment.address, segment.size, is_physical)
        )
        return segment

    def _make_room(self, location: Location, size: int) -> None:
        """Reclaims the idle segments that stand in the way of a new one."""
        pool, user = self._pool, self._user_quota
        idle = sum(each.size for each, owner in pool.idle.items() if owner.tenant == self.tenant)
        surplus = idle - UNFIT_IDLE_BYTES

        def is_wanted(segment: Segment, owner: Owner) -> bool:
            nonlocal surplus
            if owner.tenant == self.tenant and (surplus > 0 or self._room(location) < size):
                surplus -= segment.size
                return True
            if owner.quota is self.quota and self.quota.room < size:
                return True
            if owner.user_quota is user and (
                user.room < size or user.segments >= SEGMENTS_PER_USER
            ):
                return True
            return segment.location == location and pool.room(location) < size

        pool.reclaim(is_wanted)

    def _new_segment(self, location: Location, size: int, is_physical: bool = False) -> Segment:
        return self._place(Segment(location, self._next_address, size, is_physical=is_physical))

    def _place(self, segment: S) -> S:
        """Addresses are never used for a second segment, and a gap follows each."""
        if segment.address + segment.size >= ADDRESS_END:
            message = "this process has used up its device addresses (finalize and init again)"
            raise AclError(Code.RT_MEMORY_ALLOCATION, message)
        self._next_address += round_up(segment.size, ADDRESS_GRAIN) + ADDRESS_GRAIN
        self._segments[segment.address] = segment
        self._starts.append(segment.address)
        return segment

    def _remove_segment(self, segment: Segment) -> None:
        del self._segments[segment.address]
        del self._starts[bisect_left(self._starts, segment.address)]
        if not isinstance(segment, Reservation):
            self._pool.effects.append(DropSegment(self.tenant, segment.address))

    def _drop_idle(self, segment: Segment) -> None:
        self._heaps[segment.location].forget(segment)
        self._drop(segment)

    def _drop(self, segment: Segment) -> None:
        self._remove_segment(segment)
        self._tell(SegmentClosed(segment.address))
        if not segment.loans:
            self._user_quota.segments -= 1
            if not self._written_off:
                self._count_reserved(segment.location, -segment.size)

    def _end_loan(self, block: Block) -> None:
        """An import of the block has ended."""
        segment = block.segment
        segment.loans -= 1
        if not segment.loans:
            self._lent.remove(segment)
            is_dropped = segment.address not in self._segments
            self._user_quota.segments -= is_dropped
            if is_dropped or self._written_off:
                self._count_reserved(segment.location, -segment.size)
        self.release(block)

    def _room(self, location: Location) -> int:
        return max(min(self._pool.room(location), self._user_quota.room, self.quota.room), 0)

    def _shortage(self, location: Location, size: int) -> str:
        room, capacity = self._room(location), format_size(self._pool.capacities[location])
        if self._user_quota.limit is not None and self._user_quota.room <= room:
            whole = f"this user's {format_size(self._user_quota.limit)}"
            advice = "the daemon's rule for them caps memory over all of their tenants"
        elif self.quota.limit is not None and room < self._pool.room(location):
            whole = f"this {self._quota_holder}'s {format_size(self.quota.limit)}"
            advice = "raise it with npumux run --memory"
        elif location == HOST:
            whole, advice = f"the {capacity} of pinned memory", "free some, or use pageable memory"
        else:
            whole = f"device {location}'s {capacity}"
            advice = "npumux ps shows who holds it; raise it with npumuxd --memory"
        return f"{format_size(size)} asked, {format_size(room)} of {whole} is free ({advice})"

    def _count_used(self, location: Location, change: int) -> None:
        if not self._written_off:
            self.used[location] += change
            self.quota.used += change
            self._user_quota.used += change
            self._pool.used[location] += change

    def _count_reserved(self, location: Location, change: int) -> None:
        self._reserved[location] += change
        self.quota.reserved += change
        self._user_quota.reserved += change
        self._pool.reserved[location] += change

    def _tell(self, notice: BlockOpened | BlockClosed | SegmentClosed) -> None:
        if not self._written_off:
            self._pool.effects.append(Tell(self.tenant, notice))


def _is_from_heap(segment: Segment) -> bool:
    """Whether it is neither virtual memory nor the segment that an import has to itself."""
    if segment.is_physical or isinstance(segment, Reservation):
        return False
    return not (segment.blocks and segment.blocks[0].is_import)
