"""Devices, contexts, and access between devices."""

from npumux_protocol.codes import AclError, Code

from ..streams.stream import Context
from .caller import Caller, invalid
from .dispatch import serves


@serves("aclrtSetDevice")
def set_device(caller: Caller, device_id: int) -> None:
    device = caller.device(device_id)
    caller.enter_default_context(device)
    caller.tenant.device_references[device] += 1


@serves("aclrtResetDevice")
def reset_device(caller: Caller, device_id: int) -> None:
    _drop_references(caller, device_id, 1)


@serves("aclrtResetDeviceForce")
def reset_device_force(caller: Caller, device_id: int) -> None:
    _drop_references(caller, device_id, caller.tenant.device_references[caller.device(device_id)])


def _drop_references(caller: Caller, device_id: int, count: int) -> None:
    tenant, device = caller.tenant, caller.device(device_id)
    if not tenant.device_references[device]:
        raise AclError(
            Code.RT_CONTEXT_RELEASE_ERROR, f"device {device_id} is reset more often than it was set"
        )
    tenant.device_references[device] -= count
    if tenant.device_references[device]:
        return
    context = tenant.contexts[tenant.default_contexts[device]]

    def close() -> None:
        # Another thread may have set the device again while this one waited.
        if not tenant.device_references[device]:
            _close(caller, context)

    caller.after_work(list(context.streams.values()), close)


@serves("aclrtCreateContext")
def create_context(caller: Caller, device_id: int) -> int:
    tenant = caller.tenant
    context = tenant.open_context(caller.device(device_id), next(tenant.machine.handles))
    caller.context_handle = context.handle
    return context.handle


@serves("aclrtDestroyContext")
def destroy_context(caller: Caller, handle: int) -> None:
    context = caller.tenant.contexts.get(handle)
    if context is None:
        raise AclError(Code.RT_CONTEXT_NULL, f"{handle:#x} is not a live context of this process")
    if handle == caller.tenant.default_contexts.get(context.device):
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
    caller.presence.peers.add(_peer(caller, caller.context.device, peer_id))


@serves("aclrtDeviceDisablePeerAccess")
def disable_peer_access(caller: Caller, peer_id: int) -> None:
    caller.presence.peers.discard(_peer(caller, caller.context.device, peer_id))


@serves("aclrtDevicePeerAccessStatus")
def peer_access_status(caller: Caller, device_id: int, peer_id: int) -> int:
    presence = caller.tenant.presences.get(caller.device(device_id))
    peer = caller.device(peer_id)
    return int(presence is not None and peer in presence.peers)


def _peer(caller: Caller, device: int, peer_id: int) -> int:
    peer = caller.device(peer_id)
    if peer == device:
        raise AclError(Code.INVALID_PARAM, f"device {peer_id} cannot be its own peer")
    return peer


@serves("check_peer_access")
def check_peer_access(caller: Caller, device: int, name: bytes) -> None:
    if device != caller.context.device and device not in caller.presence.peers:
        raise invalid(
            f"{name.decode(errors='replace'):.80} is in the memory of device {device}, but the "
            f"context is on device {caller.context.device} (call aclrtDeviceEnablePeerAccess)"
        )


@serves("aclrtGetPrimaryCtxState")
def get_primary_context_state(caller: Caller, device_id: int) -> tuple[int, int]:
    tenant = caller.tenant
    return 0, int(tenant.default_contexts.get(caller.device(device_id)) in tenant.contexts)


@serves("aclrtDeviceGetUuid")
def get_uuid(caller: Caller, device_id: int) -> bytes:
    """It tells this daemon's devices apart, however a tenant numbers them."""
    return b"npumux" + caller.device(device_id).to_bytes(10)
