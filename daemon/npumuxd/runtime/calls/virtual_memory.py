"""Reserving addresses, allocating physical memory, mapping one to the other, and sharing it."""

from typing import Any

from npumux_protocol.c_api.layouts import layout
from npumux_protocol.codes import AclError, Code, unsupported
from npumux_protocol.enums import MemoryAttribute

from ..access.exports import Importer
from ..faults.kinds import Fault
from ..memory.blocks import round_up
from ..memory.reservations import GRANULE_BYTES
from ..memory.virtual import Physical
from .caller import Caller, invalid, look_up
from .dispatch import serves

_ON_HOST, _ON_DEVICE, _ON_HOST_NUMA = 0, 1, 4
_READ_WRITE = 3
_MINIMUM, _RECOMMENDED = range(2)
_GRANULARITIES: dict[int, int] = {
    MemoryAttribute.HBM_MEM_HUGE: GRANULE_BYTES,
    MemoryAttribute.HBM_MEM_NORMAL: GRANULE_BYTES,
    MemoryAttribute.HBM_MEM_HUGE1G: 1 << 30,
    MemoryAttribute.MEM_NORMAL: GRANULE_BYTES,
    MemoryAttribute.MEM_HUGE: GRANULE_BYTES,
    MemoryAttribute.MEM_HUGE1G: 1 << 30,
    MemoryAttribute.MEM_P2P_NORMAL: GRANULE_BYTES,
    MemoryAttribute.MEM_P2P_HUGE: GRANULE_BYTES,
    MemoryAttribute.MEM_P2P_HUGE1G: 1 << 30,
}
"""The kinds of physical memory that a device has."""


@serves("aclrtReserveMemAddress")
def reserve(caller: Caller, size: int, alignment: int, wanted_address: int, flags: int) -> int:
    # The vendor still takes flag 1, which once asked for huge pages, and torch_npu gives it.
    if size <= 0 or flags not in (0, 1):
        raise AclError(Code.INVALID_PARAM, "the size must be above 0, and flags must be 0")
    if alignment:
        raise invalid("alignment is reserved, and must be 0")
    if wanted_address:
        raise unsupported("reserving at a chosen address (expectPtr)")
    return caller.tenant.virtual_memory.reserve(size)


@serves("aclrtReleaseMemAddress")
def release(caller: Caller, address: int) -> None:
    caller.tenant.virtual_memory.release(address)


@serves("aclrtMemGetAllocationGranularity")
def get_granularity(caller: Caller, packed: bytes, option: int) -> int:
    _, granularity = _placement(caller, layout("aclrtPhysicalMemProp").unpack(packed))
    if option not in (_MINIMUM, _RECOMMENDED):
        raise invalid(f"{option} is not an aclrtMemGranularityOptions")
    return granularity


@serves("aclrtMallocPhysical")
def malloc_physical(caller: Caller, size: int, packed: bytes, flags: int) -> tuple[int, int]:
    """Gives the handle, and the segment whose file the shim must ask for."""
    tenant, properties = caller.tenant, layout("aclrtPhysicalMemProp").unpack(packed)
    if size <= 0 or flags or properties["handleType"] or properties["allocationType"]:
        message = "the size must be above 0, and flags, handleType and allocationType must be 0"
        raise AclError(Code.INVALID_PARAM, message)
    device, granularity = _placement(caller, properties)
    _ = caller.context
    tenant.machine.faults.refuse(tenant.account.id, device, Fault.LOST, Fault.OOM)
    handle = tenant.virtual_memory.allocate(device, round_up(size, granularity))
    return handle, _physical(caller, handle).block.address


@serves("aclrtFreePhysical")
def free_physical(caller: Caller, handle: int) -> None:
    _physical(caller, handle)
    caller.tenant.virtual_memory.free(handle)


@serves("aclrtMapMem")
def map_memory(
    caller: Caller, address: int, size: int, offset: int, handle: int, flags: int
) -> tuple[int, bool]:
    """Gives the segment that the shim is to map, or 0 for an import, and whether it is blank."""
    if size <= 0 or flags:
        raise AclError(Code.INVALID_PARAM, "the size must be above 0, and flags must be 0")
    if offset:
        raise invalid("offset is reserved, and must be 0")
    physical = _physical(caller, handle)
    was_blank = physical.is_blank
    mapping = caller.tenant.virtual_memory.map(address, size, physical)
    if check := caller.tenant.check:
        check.map(mapping)
    return 0 if physical.block.is_import else physical.block.address, was_blank


@serves("aclrtUnmapMem")
def unmap_memory(caller: Caller, address: int) -> None:
    mapping = caller.tenant.virtual_memory.mapping_at(address)
    if check := caller.tenant.check:
        check.unmap(mapping)
    caller.tenant.virtual_memory.unmap(mapping)


@serves("aclrtMemSetAccess")
def set_access(caller: Caller, address: int, size: int, descriptions: tuple[bytes, ...]) -> None:
    """Confirms the access that `aclrtMapMem` gives, and refuses any other."""
    virtual_memory = caller.tenant.virtual_memory
    mapping = virtual_memory.mapping_at(address)
    if size != mapping.size or not descriptions:
        raise invalid(f"size must be the mapping's, {mapping.size}, and count must be above 0")
    for description in map(layout("aclrtMemAccessDesc").unpack, descriptions):
        location = description["location"]
        if (
            description["flags"] != _READ_WRITE
            or location["type"] != _ON_DEVICE
            or caller.device(location["id"]) not in virtual_memory.devices_of(mapping)
        ):
            raise unsupported("any access but ACL_RT_MEM_ACCESS_FLAGS_READWRITE by its own device")


@serves("aclrtMemExportToShareableHandle")
def export_physical(caller: Caller, handle: int, handle_type: int, flags: int) -> int:
    if handle_type:
        raise AclError(Code.INVALID_PARAM, "handleType must be ACL_MEM_HANDLE_TYPE_NONE")
    if flags not in (0, 1):
        raise invalid(f"flags is {flags}: give 0, or 1 to turn the allow-list off")
    physical = _physical(caller, handle)
    if check := caller.tenant.check:
        check.shadow_of(physical.block)
    return caller.tenant.virtual_memory.export(physical, None if flags else set())


@serves("aclrtMemSetPidToShareableHandle")
def admit_to_physical(caller: Caller, shareable: int, pids: tuple[int, ...]) -> None:
    if not pids:
        raise AclError(Code.INVALID_PARAM, "pidNum is 0")
    caller.tenant.virtual_memory.exported(shareable).admit(pids)


@serves("aclrtMemImportFromShareableHandle")
def import_physical(caller: Caller, shareable: int, device_id: int) -> int:
    tenant, device = caller.tenant, caller.device(device_id)
    importer = Importer(tenant.process.pid, tenant.account.uid)
    return tenant.virtual_memory.claim(shareable, importer, device, tenant.check is not None)


def _physical(caller: Caller, handle: int) -> Physical:
    return look_up(caller.tenant.virtual_memory.handles, handle, "physical handle")


def _placement(caller: Caller, properties: dict[str, Any]) -> tuple[int, int]:
    """The device that an `aclrtPhysicalMemProp` names, and the granularity of its memory."""
    location, attribute = properties["location"], properties["memAttr"]
    if location["type"] in (_ON_HOST, _ON_HOST_NUMA):
        raise unsupported("physical memory on the host")
    if location["type"] != _ON_DEVICE:
        raise AclError(Code.INVALID_PARAM, f"location type {location['type']} has no such memory")
    if attribute not in _GRANULARITIES:
        message = f"memAttr {attribute} is not a device's physical memory (use ACL_HBM_MEM_HUGE)"
        raise AclError(Code.INVALID_PARAM, message)
    return caller.device(location["id"]), _GRANULARITIES[attribute]
