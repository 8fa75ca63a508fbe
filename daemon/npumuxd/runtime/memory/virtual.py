"""One tenant's virtual memory: its reservations, its physical handles, and what it has mapped."""

from dataclasses import dataclass

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import (
    MAPPINGS_PER_TENANT,
    PHYSICAL_HANDLES_PER_TENANT,
    RESERVATIONS_PER_TENANT,
    RESERVED_BYTES_PER_TENANT,
)
from npumux_protocol.sizes import format_size

from ...scheduler.pacing import Task
from ..access.exports import Export, Exports, Importer
from ..process import Process
from .allocator import Allocator
from .blocks import Block, round_up
from .freeing import FreeGuard
from .reservations import GRANULE_BYTES, Mapping, Reservation
from .sharing import share_shadow

_KEY_DIGITS = 15
"""A shareable handle is a key that is short enough to be a positive 64-bit number."""


@dataclass(eq=False)
class PhysicalExport(Export):
    allocator: Allocator
    block: Block


@dataclass(eq=False, slots=True)
class Physical:
    """What an `aclrtDrvMemHandle` stands for. Its mappings may outlive it."""

    block: Block
    device: int
    """The device whose reset frees it. For an import, the memory may be on another."""
    is_blank: bool
    """Whether nothing can have written to it yet."""
    export: PhysicalExport | None = None


class VirtualMemory:
    def __init__(self, process: Process, exports: Exports, frees: FreeGuard) -> None:
        self.handles: dict[int, Physical] = {}
        self._process = process
        self._directory = exports
        self._frees = frees
        self._allocator = frees.allocator
        self._reservations: dict[int, Reservation] = {}
        self._reserved_bytes = 0
        self._mappings: dict[Mapping, int] = {}
        """Each with the device of its handle."""
        self._exports: dict[int, PhysicalExport] = {}

    def reserve(self, size: int) -> int:
        size = round_up(size, GRANULE_BYTES)
        _check_room(len(self._reservations), RESERVATIONS_PER_TENANT, "reservations")
        if size > (room := RESERVED_BYTES_PER_TENANT - self._reserved_bytes):
            raise AclError(
                Code.RT_MEMORY_ALLOCATION,
                f"{format_size(size)} of addresses asked, and this process may reserve "
                f"{format_size(room)} more (release some with aclrtReleaseMemAddress)",
            )
        reservation = self._allocator.reserve(size)
        self._reservations[reservation.address] = reservation
        self._reserved_bytes += size
        return reservation.address

    def release(self, address: int) -> None:
        if (reservation := self._reservations.get(address)) is None:
            raise _invalid("virPtr is not an address that aclrtReserveMemAddress gave")
        if reservation.blocks:
            first = reservation.blocks[0].address
            raise _invalid(f"memory is still mapped at {first:#x} (call aclrtUnmapMem first)")
        self._allocator.end_reservation(self._reservations.pop(address))
        self._reserved_bytes -= reservation.size

    def allocate(self, device: int, size: int) -> int:
        _check_room(len(self.handles), PHYSICAL_HANDLES_PER_TENANT, "physical handles")
        return self._open(Physical(self._allocator.allocate_physical(device, size), device, True))

    def free(self, handle: int) -> None:
        """The memory itself goes once it is neither mapped nor imported."""
        physical = self.handles.pop(handle)
        self._withdraw(physical)
        self._allocator.release(physical.block)

    def map(self, address: int, size: int, physical: Physical) -> Mapping:
        block, reservation = physical.block, self._allocator.segment_before(address)
        if size != block.size:
            raise _invalid(f"size is {size}, but all {block.size} bytes of a handle must be mapped")
        if (
            not isinstance(reservation, Reservation)
            or address + size > reservation.address + reservation.size
        ):
            raise _invalid(f"the {size} bytes at virPtr are not within one reservation")
        if address % GRANULE_BYTES:
            raise _invalid(f"virPtr is not a multiple of the granularity, {GRANULE_BYTES}")
        if not reservation.is_vacant(address, size):
            raise _invalid("some of these addresses are mapped already (call aclrtUnmapMem first)")
        if isinstance(first := next(iter(reservation.blocks), None), Mapping):
            if first.location != block.location:
                raise _invalid("one reservation cannot hold the memory of two devices")
            if first.physical.is_import != block.is_import:
                raise _invalid("one reservation cannot hold both imported memory and its own")
        _check_room(len(self._mappings), MAPPINGS_PER_TENANT, "mappings")
        mapping = self._allocator.map(reservation, address, block, self._process.new_handle())
        self._mappings[mapping] = physical.device
        physical.is_blank = False
        return mapping

    def mapping_at(self, address: int) -> Mapping:
        mapping = self._allocator.find(address)
        if not isinstance(mapping, Mapping) or mapping.address != address:
            raise _invalid("virPtr is not an address at which aclrtMapMem has mapped memory")
        return mapping

    def devices_of(self, mapping: Mapping) -> tuple[int, int]:
        """The device that has the memory, and the one that its handle was made for."""
        return mapping.location, self._mappings[mapping]

    def unmap(self, mapping: Mapping) -> None:
        del self._mappings[mapping]
        self._frees.free(mapping)

    def export(self, physical: Physical, pids: set[int] | None) -> int:
        if physical.block.is_import or physical.export is not None:
            raise _invalid("the handle is imported, or has been exported already")
        physical.export, physical.is_blank = PhysicalExport(self._allocator, physical.block), False
        uid = self._process.account.uid
        number = int(self._directory.publish(physical.export, uid, pids, _KEY_DIGITS), 16)
        self._exports[number], self._allocator.has_shared = physical.export, True
        return number

    def exported(self, number: int) -> Export:
        if number not in self._exports:
            raise _invalid("this process has exported no memory under the shareable handle")
        return self._exports[number]

    def claim(self, number: int, importer: Importer, device: int, is_checked: bool) -> int:
        export = self._directory.claim(PhysicalExport, b"%0*x" % (_KEY_DIGITS, number), importer)
        if export.allocator is self._allocator:
            raise _invalid("a process cannot import its own memory (map its handle again instead)")
        if export.allocator.is_written_off:
            raise _invalid("the exporter has ended")
        _check_room(len(self.handles), PHYSICAL_HANDLES_PER_TENANT, "physical handles")
        block = self._allocator.borrow_physical(export.allocator, export.block)
        self._allocator.has_shared = True
        share_shadow(export.block, 0, block, is_checked and importer.uid == export.uid)
        return self._open(Physical(block, device, False))

    def vacate(self, device: int | None = None) -> Task:
        """Unmaps and frees what the tenant has on the device, or on all. Reservations stay."""
        for mapping, owner in [*reversed(self._mappings.items())]:
            if device in (None, owner):
                self.unmap(mapping)
            yield 3
        for handle, physical in [*reversed(self.handles.items())]:
            if device in (None, physical.device):
                self.free(handle)
            yield 3

    def _open(self, physical: Physical) -> int:
        self.handles[handle := self._process.new_handle()] = physical
        return handle

    def _withdraw(self, physical: Physical) -> None:
        if physical.export is not None:
            self._directory.withdraw(self._exports.pop(int(physical.export.key, 16)))


def _check_room(count: int, limit: int, things: str) -> None:
    if count >= limit:
        message = f"this process holds {limit} {things} (use fewer, larger ones)"
        raise AclError(Code.RT_MEMORY_ALLOCATION, message)


def _invalid(message: str) -> AclError:
    return AclError(Code.RT_PARAM_INVALID, message)
