"""Sharing memory, events and notifies between processes."""

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import EventFlag
from npumux_protocol.messages import HOST

from ..access.exports import KEY_BYTES, Importer
from ..memory.allocator import PAGE_BYTES
from ..streams.stream import EventKind, NotifySignal, Signal
from .caller import Caller, invalid
from .dispatch import serves

_MEMORY_FLAG = 1
_NOTIFY_FLAG = 2
"""On export each turns the allow-list off, and on import it enables peer access."""


@serves("aclrtDeviceGetBareTgid")
def get_pid(caller: Caller) -> int:
    return caller.tenant.pid


@serves("aclrtIpcMemGetExportKey")
def export_memory(caller: Caller, address: int, size: int, room: int, flags: int) -> bytes:
    _ = caller.context
    pids, block = _allow_list(room, flags, _MEMORY_FLAG), caller.tenant.holding.find(address, size)
    if size <= 0 or block is None or block.place == HOST or block.lent_from is not None:
        raise invalid(f"these {size} bytes are not within a block that came from aclrtMalloc")
    if (address - block.address) % PAGE_BYTES:
        raise invalid(f"the range must begin a multiple of {PAGE_BYTES} bytes into its block")
    return caller.tenant.shared_memory.export(block, address, size, caller.tenant.user.uid, pids)


@serves("aclrtIpcMemSetImportPid")
def admit_to_memory(caller: Caller, key: bytes, pids: tuple[int, ...]) -> None:
    caller.tenant.shared_memory.exported(key).admit(pids)


@serves("aclrtIpcMemImportByKey")
def import_memory(caller: Caller, key: bytes, flags: int) -> int:
    enables_peer = _is_set(flags, _MEMORY_FLAG)
    block = caller.tenant.shared_memory.claim(key, _importer(caller), caller.context.device)
    if enables_peer:
        caller.presence.peers.add(block.place)
    return block.address


@serves("aclrtIpcMemClose")
def close_memory(caller: Caller, key: bytes) -> None:
    caller.tenant.shared_memory.close_key(key)


@serves("aclrtIpcGetEventHandle")
def export_event(caller: Caller, handle: int) -> bytes:
    event = caller.event(handle)
    if event.flags != EventFlag.IPC:
        raise invalid("the event was not created with ACL_EVENT_IPC")
    return caller.tenant.machine.exports.publish(event.signal, caller.tenant.user.uid, None)


@serves("aclrtIpcOpenEventHandle")
def import_event(caller: Caller, key: bytes) -> int:
    tenant, device = caller.tenant, caller.context.device
    signal = tenant.machine.exports.claim(Signal, key, _importer(caller))
    return tenant.open_event(device, signal, EventKind.EXTENDED, EventFlag.IPC).handle


@serves("aclrtNotifyGetExportKey")
def export_notify(caller: Caller, handle: int, room: int, flags: int) -> bytes:
    signal, pids = caller.notify(handle).signal, _allow_list(room, flags, _NOTIFY_FLAG)
    return caller.tenant.machine.exports.publish(signal, caller.tenant.user.uid, pids)


@serves("aclrtNotifySetImportPid")
def admit_to_notify(caller: Caller, handle: int, pids: tuple[int, ...]) -> None:
    notify = caller.notify(handle)
    if not notify.signal.key:
        raise invalid("the notify is not exported (call aclrtNotifyGetExportKey first)")
    if notify.signal.creator is not caller.tenant:
        raise AclError(Code.RT_NO_PERMISSION, "only the exporter can admit processes")
    notify.signal.admit(pids)


@serves("aclrtNotifyImportByKey")
def import_notify(caller: Caller, key: bytes, flags: int) -> int:
    tenant, device = caller.tenant, caller.context.device
    enables_peer = _is_set(flags, _NOTIFY_FLAG)
    signal = tenant.machine.exports.claim(NotifySignal, key, _importer(caller))
    notify = tenant.open_notify(device, signal)
    signal.slot.loss = None  # There is a process to record it again.
    if enables_peer:
        caller.presence.peers.add(signal.device)
    return notify.handle


def _importer(caller: Caller) -> Importer:
    return Importer(caller.tenant.pid, caller.tenant.user.uid)


def _allow_list(room: int, flags: int, open_to_all: int) -> set[int] | None:
    if room <= KEY_BYTES:
        raise invalid(f"len is {room}, but a key takes {KEY_BYTES + 1} bytes")
    return None if _is_set(flags, open_to_all) else set()


def _is_set(flags: int, flag: int) -> bool:
    if flags not in (0, flag):
        raise invalid(f"flags is {flags:#x}, not 0 or {flag}")
    return bool(flags)
