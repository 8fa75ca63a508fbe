"""Allocating and freeing. Copies are the shim's work, or an engine's."""

from npumux_protocol.c_api.layouts import layout
from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import MemoryAttribute
from npumux_protocol.limits import GREATEST_STREAM_PRIORITY
from npumux_protocol.messages import HOST

from ..faults.kinds import Fault
from ..memory.blocks import PAGE_BYTES, Location, round_up
from ..tenant import Tenant
from .caller import Caller, invalid
from .commands import command_for
from .dispatch import serves

_VECTOR_BYTES = 32
_ON_HOST, _ON_DEVICE, _UNREGISTERED = range(3)


@serves("aclrtMalloc")
def malloc(caller: Caller, size: int, _policy: int) -> int:
    return _allocate(caller, caller.context.device, size, padding=_VECTOR_BYTES)


@serves("aclrtMallocAlign32")
def malloc_align32(caller: Caller, size: int, _policy: int) -> int:
    return _allocate(caller, caller.context.device, size)


@serves("malloc_in_order")
def malloc_in_order(caller: Caller, size: int, handle: int) -> int:
    """Allocates an output of the stream's next command. Earlier ones may still use the block."""
    tenant, stream = caller.tenant, caller.stream(handle)
    block = tenant.discards.reuse(stream, round_up(size, _VECTOR_BYTES))
    if block is not None:
        block.shadow = None  # To the checker it is a new block.
        return block.address
    return _allocate(caller, stream.device, size)


@serves("aclrtMallocHost")
def malloc_host(caller: Caller, size: int) -> int:
    _ = caller.context
    return _allocate(caller, HOST, size)


def _allocate(caller: Caller, location: Location, size: int, padding: int = 0) -> int:
    if size <= 0:
        raise AclError(Code.INVALID_PARAM, "the size is 0")
    caller.tenant.machine.faults.refuse(caller.tenant.account.id, location, Fault.LOST, Fault.OOM)
    return caller.tenant.allocator.allocate(
        location, round_up(size, _VECTOR_BYTES) + padding
    ).address


@serves("aclrtFree")
def free(caller: Caller, address: int) -> None:
    _free(caller.tenant, address, is_pinned=False)


@serves("aclrtFreeHost")
def free_host(caller: Caller, address: int) -> None:
    _free(caller.tenant, address, is_pinned=True)


def _free(tenant: Tenant, address: int, is_pinned: bool) -> None:
    block = tenant.allocator.block_at(address)
    if block is None or (block.location == HOST) != is_pinned:
        kind = "pinned" if is_pinned else "device"
        raise invalid(
            f"the pointer is not the start of a live block of this process's {kind} memory"
        )
    if block.is_import:
        raise invalid("the memory is imported (let go of it with aclrtIpcMemClose)")
    if tenant.check is not None:
        tenant.check.free(block, "aclrtFreeHost" if is_pinned else "aclrtFree")
    tenant.frees.free(block)


@serves("reclaim_memory")
def reclaim_memory(caller: Caller) -> None:
    """Drops the segments that the tenant has freed, since it has run out of address space."""
    caller.tenant.allocator.reclaim()


@serves("aclrtGetMemInfo")
def get_mem_info(caller: Caller, attribute: int) -> tuple[int, int]:
    if attribute not in list(MemoryAttribute):
        raise AclError(Code.INVALID_PARAM, f"{attribute} is not an aclrtMemAttr")
    tenant, device = caller.tenant, caller.context.device
    free, total = tenant.allocator.available(device)
    return 0 if tenant.machine.faults.suffers(tenant.account.id, device, Fault.OOM) else free, total


@serves("aclrtPointerGetAttributes")
def get_pointer_attributes(caller: Caller, address: int) -> bytes:
    block, devices = caller.tenant.allocator.find(address), caller.tenant.access.visible_devices
    if block is None:
        return _pointer_attributes(0, _UNREGISTERED, 0)
    if block.location == HOST:
        return _pointer_attributes(0, _ON_HOST, PAGE_BYTES)
    device = block.location if block.location in devices else caller.context.device
    return _pointer_attributes(devices.index(device), _ON_DEVICE, PAGE_BYTES)


def _pointer_attributes(device_id: int, kind: int, page_bytes: int) -> bytes:
    fields = {"location": {"id": device_id, "type": kind}, "pageSize": page_bytes}
    return layout("aclrtPtrAttributes").pack(fields)


@serves("run_at_once")
def run_at_once(caller: Caller, kernel: int, addresses: bytes, scalars: bytes) -> None:
    """Runs a command outside any stream: a model's, or a copy or fill of imported memory."""
    tenant = caller.tenant
    found = tenant.kernels.for_launch(kernel, addresses, scalars)
    stream = tenant.contexts.open_stream(
        caller.context, GREATEST_STREAM_PRIORITY, "a synchronous call"
    )
    stream.needs_device = found.needs_device
    if stream.check is not None:
        stream.check.launch(found, addresses, scalars, is_synchronous=True)
    stream.submit(command_for(tenant, found, addresses, scalars))

    def finish() -> AclError | None:
        failure = stream.take_failure()
        tenant.contexts.close_stream(stream)
        return None if failure is None else AclError(failure.code, failure.message)

    caller.after_work([stream], finish)
