"""What the machine says of itself."""

from npumux_protocol import chip
from npumux_protocol.c_api.layouts import layout
from npumux_protocol.codes import AclError, Code, unsupported
from npumux_protocol.enums import RunMode

from .caller import SECOND, Caller, invalid
from .dispatch import serves

_CANN_ATTRIBUTES = {0: 1, 1: 1, 2: 0}
"""Infinity and NaN, yes; bfloat16, yes; compiling operators by default, no."""
_FEATURES = (1, 21)
_DEVICE_ATTRIBUTES = {
    101: chip.CUBE_CORES,
    102: chip.CUBE_CORES,
    201: chip.VECTOR_CORES,
    204: chip.VECTOR_BUFFER_BYTES,
    501: 0,
    601: chip.ARCHITECTURE,
}
_TOTAL_MEMORY, _L2_SIZE, _PHYSICAL_ID = 301, 302, 402
_SAMPLE_NS = SECOND // 20
_UNKNOWN = -1


@serves("aclrtGetRunMode")
def get_run_mode(_: Caller) -> int:
    return RunMode.HOST


@serves("aclrtGetDeviceCount")
def get_device_count(caller: Caller) -> int:
    return len(caller.tenant.access.visible_devices)


@serves("aclGetCannAttribute")
def get_cann_attribute(_: Caller, attribute: int) -> int:
    if attribute not in _CANN_ATTRIBUTES:
        raise AclError(Code.INVALID_PARAM, f"{attribute} is not an aclCannAttr")
    return _CANN_ATTRIBUTES[attribute]


@serves("aclGetDeviceCapability")
def get_capability(caller: Caller, device_id: int, kind: int) -> int:
    caller.device(device_id)
    l2_bytes = caller.tenant.machine.config.chip.l2_bytes
    values = {0: chip.CUBE_CORES, 1: chip.VECTOR_CORES, 2: l2_bytes}
    if kind not in values:
        raise AclError(Code.INVALID_PARAM, f"{kind} is not an aclDeviceInfo")
    return values[kind]


@serves("aclrtGetDeviceCapability")
def has_feature(caller: Caller, device_id: int, feature: int) -> int:
    caller.device(device_id)
    if feature not in _FEATURES:
        raise invalid(f"{feature} is not an aclrtDevFeatureType")
    return 0


@serves("aclrtGetDeviceInfo")
def get_device_info(caller: Caller, device_id: int, attribute: int) -> int:
    device = caller.device(device_id)
    _, total = caller.tenant.allocator.available(device)
    l2_bytes = caller.tenant.machine.config.chip.l2_bytes
    values = {**_DEVICE_ATTRIBUTES, _TOTAL_MEMORY: total, _L2_SIZE: l2_bytes, _PHYSICAL_ID: device}
    if attribute not in values:
        raise unsupported(f"aclrtDevAttr {attribute}")
    return values[attribute]


@serves("aclrtCheckArchCompatibility")
def check_arch_compatibility(_: Caller, name: bytes) -> int:
    if not name.startswith(b"Ascend"):
        raise invalid(f"{name.decode(errors='replace')!r:.80} is not the name of a chip")
    return int(name.startswith(chip.FAMILIES))


@serves("aclrtQueryDeviceStatus")
def query_device_status(caller: Caller, device_id: int) -> int:
    """1 is abnormal: a command of this process has failed there since the device was opened."""
    resources = caller.tenant.contexts.resources.get(caller.device(device_id))
    return int(resources is not None and resources.has_faulted)


@serves("aclrtGetDeviceUtilizationRate")
def get_utilization(caller: Caller, device_id: int) -> None:
    """The share of a short sample for which any tenant holds the device."""
    scheduler = caller.tenant.machine.scheduler
    device = scheduler.devices[caller.device(device_id)]
    device.charge(scheduler.now)
    began, busy_before = scheduler.now, device.busy_ns

    def measure() -> None:
        device.charge(scheduler.now)
        percent = round(100 * (device.busy_ns - busy_before) / (scheduler.now - began))
        rates = {"cube": percent, "vector": percent, "aicpu": _UNKNOWN, "memory": _UNKNOWN}
        fields = {f"{unit}Utilization": rate for unit, rate in rates.items()}
        answer(layout("aclrtUtilizationInfo").pack(fields))

    answer = caller.defer(lambda: scheduler.alarms.cancel(alarm))
    alarm = scheduler.call_later(caller.tenant.account, _SAMPLE_NS, measure)


@serves("aclrtGetLogicDevIdByUserDevId", "aclrtGetPhyDevIdByUserDevId")
def get_machine_id(caller: Caller, device_id: int) -> int:
    return caller.device(device_id)


@serves("aclrtGetUserDevIdByLogicDevId", "aclrtGetUserDevIdByPhyDevId")
def get_visible_id(caller: Caller, device: int) -> int:
    if device not in caller.tenant.access.visible_devices:
        raise AclError(Code.RT_INVALID_DEVICEID, f"this process does not see device {device}")
    return caller.tenant.access.visible_devices.index(device)
