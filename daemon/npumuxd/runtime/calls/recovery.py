"""What a program calls to recover from a fault, short of resetting the device."""

from npumux_protocol.c_api.layouts import layout
from npumux_protocol.codes import AclError, Code

from ..faults.kinds import Fault
from ..faults.victim import Victim
from .caller import Caller, invalid
from .dispatch import serves

_RANGE = layout("aclrtMemUceInfo")


@serves("aclrtDeviceTaskAbort")
def abort_device_tasks(caller: Caller, device_id: int, _timeout_ms: int) -> None:
    """Cancels the work that this process has on the device. Other tenants' goes on."""
    tenant, victim = caller.tenant, _victim(caller, device_id)
    faults = tenant.machine.faults
    faults.refuse(tenant.account.id, victim.device, Fault.LOST)

    def finish() -> None:
        faults.recover(tenant.account.id, victim.device, (Fault.KERNEL, Fault.HANG, Fault.ECC))
        caller.after([each.quiet for each in victim.streams()], lambda: None)

    caller.is_deferred = True
    tenant.process.run(victim.abort())
    tenant.process.scheduler.pacer.call_in_order(tenant.account, finish)


@serves("aclrtGetMemUceInfo")
def get_bad_memory(caller: Caller, device_id: int, room: int) -> tuple[bytes, int]:
    """Names at most one range: the block of an operand of the command that met the error."""
    if room <= 0:
        raise invalid("arraySize is 0")
    address = _victim(caller, device_id).bad_address
    block = None if address is None else caller.tenant.allocator.find(address)
    if block is None:
        return _RANGE.pack({}), 0
    return _RANGE.pack({"addr": block.address, "len": block.size}), 1


@serves("aclrtMemUceRepair")
def repair_memory(caller: Caller, device_id: int, first_range: bytes, count: int) -> None:
    victim, given = _victim(caller, device_id), _RANGE.unpack(first_range)
    if count != 1 or not 0 <= (victim.bad_address or 0) - given["addr"] < given["len"]:
        raise invalid("the ranges are not those that aclrtGetMemUceInfo gives")
    victim.bad_address = None


def _victim(caller: Caller, device_id: int) -> Victim:
    tenant = caller.tenant
    victim = tenant.machine.faults.victim(tenant.account.id, caller.device(device_id))
    if victim is None:
        raise AclError(Code.RT_CONTEXT_NULL, f"this process has no context on device {device_id}")
    return victim
