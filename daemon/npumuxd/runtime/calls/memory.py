"""Allocating and freeing. Copies are the shim's work, or an engine's."""

import struct

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import MemoryAttribute
from npumux_protocol.limits import GREATEST_STREAM_PRIORITY
from npumux_protocol.messages import HOST

from ..memory.allocator import PAGE_BYTES, Place, round_up
from ..memory.freeing import free_block
from ..tenant import Tenant
from .caller import Caller, invalid
from .commands import checked_kernel, command_for
from .dispatch import serves

_VECTOR_BYTES = 32
_POINTER_ATTRIBUTES = struct.Struct("3I16x")
_ON_HOST, _ON_DEVICE, _UNREGISTERED = range(3)


@serves("aclrtMalloc")
def malloc(caller: Caller, size: int, _policy: int) -> int:
    return _allocate(caller, caller.context.device, size, padding=_VECTOR_BYTES)


@serves("aclrtMallocAlign32")
def malloc_align32(caller: Caller, size: int, _policy: int) -> int:
    return _allocate(caller, caller.context.device, size)


@serves("malloc_in_order")
def malloc_in_order(caller: Caller, size: int, handle: int) -> int:
    """For the stream's next command to write. It may be a block that earlier ones still use."""
    tenant, stream = caller.tenant, caller.stream(handle)
    block = tenant.discards.reuse(stream, round_up(size, _VECTOR_BYTES))
    if block is not None and tenant.holding.is_live(block):
        return block.address
    return _allocate(caller, stream.device, size)


@serves("aclrtMallocHost")
def malloc_host(caller: Caller, size: int) -> int:
    _ = caller.context
    return _allocate(caller, HOST, size)


def _allocate(caller: Caller, place: Place, size: int, padding: int = 0) -> int:
    if size <= 0:
        raise AclError(Code.INVALID_PARAM, "the size is 0")
    return caller.tenant.holding.allocate(place, round_up(size, _VECTOR_BYTES) + padding).address


@serves("aclrtFree")
def free(caller: Caller, address: int) -> None:
    _free(caller.tenant, address, is_pinned=False)


@serves("aclrtFreeHost")
def free_host(caller: Caller, address: int) -> None:
    _free(caller.tenant, address, is_pinned=True)


def _free(tenant: Tenant, address: int, is_pinned: bool) -> None:
    block = tenant.holding.blocks.get(address)
    if block is None or (block.place == HOST) != is_pinned:
        kind = "pinned" if is_pinned else "device"
        raise invalid(
            f"the pointer is not the start of a live block of this process's {kind} memory"
        )
    if block.lent_from is not None:
        raise invalid("the memory is imported (let go of it with aclrtIpcMemClose)")
    free_block(tenant, block)


@serves("aclrtGetMemInfo")
def get_mem_info(caller: Caller, attribute: int) -> tuple[int, int]:
    if attribute not in list(MemoryAttribute):
        raise AclError(Code.INVALID_PARAM, f"{attribute} is not an aclrtMemAttr")
    return caller.tenant.holding.available(caller.context.device)


@serves("aclrtPointerGetAttributes")
def get_pointer_attributes(caller: Caller, address: int) -> bytes:
    block, devices = caller.tenant.holding.find(address), caller.tenant.devices
    if block is None:
        return _POINTER_ATTRIBUTES.pack(0, _UNREGISTERED, 0)
    if block.place == HOST:
        return _POINTER_ATTRIBUTES.pack(0, _ON_HOST, PAGE_BYTES)
    device = block.place if block.place in devices else caller.context.device
    return _POINTER_ATTRIBUTES.pack(devices.index(device), _ON_DEVICE, PAGE_BYTES)


@serves("run_at_once")
def run_at_once(caller: Caller, kernel: int, addresses: bytes, scalars: bytes) -> None:
    """A command in no stream's order: a model's, or a copy or fill of imported memory."""
    tenant = caller.tenant
    found = checked_kernel(tenant, kernel, addresses, scalars)
    stream = tenant.open_stream(caller.context, GREATEST_STREAM_PRIORITY)
    stream.needs_device = found.needs_device
    stream.submit(command_for(found, addresses, scalars))

    def finish() -> AclError | None:
        failure = stream.take_failure()
        tenant.close_stream(stream)
        return None if failure is None else AclError(failure.code, failure.message)

    caller.after_work([stream], finish)
