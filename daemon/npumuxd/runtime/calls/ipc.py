"""Sharing memory, events and notifies between processes."""

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import EventFlag
from npumux_protocol.messages import HOST

from ..access.exports import KEY_BYTES, Importer
from ..memory.blocks import PAGE_BYTES, Block
from ..streams.events import EventKind, EventState, NotifyState
from .caller import Caller, invalid
from .dispatch import serves

_MEMORY_FLAG = 1
_NOTIFY_FLAG = 2
"""On export each turns the allow-list off, and on import it enables peer access."""


@serves("aclrtDeviceGetBareTgid")
def get_pid(caller: Caller) -> int:
    return caller.tenant.process.pid


@serves("aclrtIpcMemGetExportKey")
def export_memory(caller: Caller, address: int, size: int, room: int, flags: int) -> bytes:
    _ = caller.context
    pids, block = (
        _allow_list(room, flags, _MEMORY_FLAG),
        caller.tenant.allocator.find(address, size),
    )
    if size <= 0 or type(block) is not Block or block.location == HOST or block.is_import:
        raise invalid(f"these {size} bytes are not within a block that came from aclrtMalloc")
    if (address - block.address) % PAGE_BYTES:
        raise invalid(f"the range must begin a multiple of {PAGE_BYTES} bytes into its block")
    if check := caller.tenant.check:
        check.shadow_of(block)
    return caller.tenant.shared_memory.export(block, address, size, caller.tenant.account.uid, pids)


@serves("aclrtIpcMemSetImportPid")
def admit_to_memory(caller: Caller, key: bytes, pids: tuple[int, ...]) -> None:
    caller.tenant.shared_memory.exported(key).admit(pids)


@serves("aclrtIpcMemImportByKey")
def import_memory(caller: Caller, key: bytes, flags: int) -> int:
    enables_peer = _is_set(flags, _MEMORY_FLAG)
    tenant, device = caller.tenant, caller.context.device
    block = tenant.shared_memory.claim(key, _importer(caller), device, tenant.check is not None)
    if enables_peer:
        caller.resources.peers.add(block.location)
    return block.address


@serves("aclrtIpcMemClose")
def close_memory(caller: Caller, key: bytes) -> None:
    block = caller.tenant.shared_memory.close_key(key)
    if block and (check := caller.tenant.check):
        check.free(block, "aclrtIpcMemClose")


@serves("aclrtIpcGetEventHandle")
def export_event(caller: Caller, handle: int) -> bytes:
    event = caller.event(handle)
    if event.flags != EventFlag.IPC:
        raise invalid("the event was not created with ACL_EVENT_IPC")
    return caller.tenant.machine.exports.publish(event.state, caller.tenant.account.uid, None)


@serves("aclrtIpcOpenEventHandle")
def import_event(caller: Caller, key: bytes) -> int:
    tenant, device = caller.tenant, caller.context.device
    state = tenant.machine.exports.claim(EventState, key, _importer(caller))
    return tenant.events.open(device, state, EventKind.EXTENDED, EventFlag.IPC).handle


@serves("aclrtNotifyGetExportKey")
def export_notify(caller: Caller, handle: int, room: int, flags: int) -> bytes:
    state, pids = caller.notify(handle).state, _allow_list(room, flags, _NOTIFY_FLAG)
    return caller.tenant.machine.exports.publish(state, caller.tenant.account.uid, pids)


@serves("aclrtNotifySetImportPid")
def admit_to_notify(caller: Caller, handle: int, pids: tuple[int, ...]) -> None:
    notify = caller.notify(handle)
    if not notify.state.key:
        raise invalid("the notify is not exported (call aclrtNotifyGetExportKey first)")
    if notify.state.creator != caller.tenant.account.id:
        raise AclError(Code.RT_NO_PERMISSION, "only the exporter can admit processes")
    notify.state.admit(pids)


@serves("aclrtNotifyImportByKey")
def import_notify(caller: Caller, key: bytes, flags: int) -> int:
    tenant, device = caller.tenant, caller.context.device
    enables_peer = _is_set(flags, _NOTIFY_FLAG)
    state = tenant.machine.exports.claim(NotifyState, key, _importer(caller))
    notify = tenant.events.open_notify(device, state)
    state.flag.cancellation = None  # There is a process to record it again.
    if enables_peer:
        caller.resources.peers.add(state.device)
    return notify.handle


def _importer(caller: Caller) -> Importer:
    return Importer(caller.tenant.process.pid, caller.tenant.account.uid)


def _allow_list(room: int, flags: int, open_to_all: int) -> set[int] | None:
    if room <= KEY_BYTES:
        raise invalid(f"len is {room}, but a key takes {KEY_BYTES + 1} bytes")
    return None if _is_set(flags, open_to_all) else set()


def _is_set(flags: int, flag: int) -> bool:
    if flags not in (0, flag):
        raise invalid(f"flags is {flags:#x}, not 0 or {flag}")
    return bool(flags)
