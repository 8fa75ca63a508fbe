"""Devices, contexts, and access between devices."""

from npumux_protocol.codes import AclError, Code

from ..streams.stream import Context
from .caller import Caller, invalid
from .dispatch import serves


@serves("aclrtSetDevice")
def set_device(caller: Caller, device_id: int) -> None:
    device = caller.device(device_id)
    caller.enter_default_context(device)
    caller.tenant.contexts.references[device] += 1


@serves("aclrtResetDevice")
def reset_device(caller: Caller, device_id: int) -> None:
    _drop_references(caller, device_id, 1)


@serves("aclrtResetDeviceForce")
def reset_device_force(caller: Caller, device_id: int) -> None:
    _drop_references(caller, device_id, caller.tenant.contexts.references[caller.device(device_id)])


def _drop_references(caller: Caller, device_id: int, count: int) -> None:
    tenant, device = caller.tenant, caller.device(device_id)
    if not tenant.contexts.references[device]:
        raise AclError(
            Code.RT_CONTEXT_RELEASE_ERROR, f"device {device_id} is reset more often than it was set"
        )
    tenant.contexts.references[device] -= count
    if tenant.contexts.references[device]:
        return
    tenant.machine.faults.recover(tenant.account.id, device)
    context = tenant.contexts.by_handle[tenant.contexts.defaults[device]]

    def close() -> None:
        # Another thread may have set the device again while this one waited.
        if not tenant.contexts.references[device]:
            _close(caller, context)

    caller.after_work(list(context.streams.values()), close)


@serves("aclrtCreateContext")
def create_context(caller: Caller, device_id: int) -> int:
    tenant = caller.tenant
    context = tenant.open_context(caller.device(device_id), tenant.process.new_handle())
    caller.context_handle = context.handle
    return context.handle


@serves("aclrtDestroyContext")
def destroy_context(caller: Caller, handle: int) -> None:
    context = caller.tenant.contexts.by_handle.get(handle)
    if context is None:
        raise AclError(Code.RT_CONTEXT_NULL, f"{handle:#x} is not a live context of this process")
    if caller.tenant.contexts.is_default(context):
        raise AclError(Code.RT_CONTEXT_NULL, "a default context goes only with aclrtResetDevice")
    caller.after_work(list(context.streams.values()), lambda: _close(caller, context))


def _close(caller: Caller, context: Context) -> None:
    caller.tenant.close_context(context)
    if caller.context_handle == context.handle:
        caller.context_handle = 0


@serves("find_context")
def find_context(caller: Caller) -> None:
    """For a thread that has none, but may get the config file's default device."""
    _ = caller.context


@serves("aclrtDeviceCanAccessPeer")
def can_access_peer(caller: Caller, device_id: int, peer_id: int) -> int:
    _peer(caller, caller.device(device_id), peer_id)
    return 1


@serves("aclrtDeviceEnablePeerAccess")
def enable_peer_access(caller: Caller, peer_id: int, flags: int) -> None:
    if flags:
        raise AclError(Code.FEATURE_UNSUPPORTED, f"flags is reserved: give 0, not {flags}")
    caller.resources.peers.add(_peer(caller, caller.context.device, peer_id))


@serves("aclrtDeviceDisablePeerAccess")
def disable_peer_access(caller: Caller, peer_id: int) -> None:
    caller.resources.peers.discard(_peer(caller, caller.context.device, peer_id))


@serves("aclrtDevicePeerAccessStatus")
def peer_access_status(caller: Caller, device_id: int, peer_id: int) -> int:
    resources = caller.tenant.contexts.resources.get(caller.device(device_id))
    peer = caller.device(peer_id)
    return int(resources is not None and peer in resources.peers)


def _peer(caller: Caller, device: int, peer_id: int) -> int:
    peer = caller.device(peer_id)
    if peer == device:
        raise AclError(Code.INVALID_PARAM, f"device {peer_id} cannot be its own peer")
    return peer


@serves("check_peer_access")
def check_peer_access(caller: Caller, device: int, name: bytes) -> None:
    if device != caller.context.device and device not in caller.resources.peers:
        raise invalid(
            f"{name.decode(errors='replace'):.80} is in the memory of device {device}, but the "
            f"context is on device {caller.context.device} (call aclrtDeviceEnablePeerAccess)"
        )


@serves("aclrtGetPrimaryCtxState")
def get_primary_context_state(caller: Caller, device_id: int) -> tuple[int, int]:
    tenant = caller.tenant
    return 0, int(
        tenant.contexts.defaults.get(caller.device(device_id)) in tenant.contexts.by_handle
    )


@serves("aclrtDeviceGetUuid")
def get_uuid(caller: Caller, device_id: int) -> bytes:
    """It tells this daemon's devices apart, however a tenant numbers them."""
    return b"npumux" + caller.device(device_id).to_bytes(10)
