"""The ACL functions that describe the devices and their chip."""

from npumux_protocol.c_api.layouts import layout
from npumux_protocol.chip import VENDOR_CHIP_NAMES
from npumux_protocol.codes import AclError, Code, unsupported
from npumux_protocol.enums import RunMode
from npumux_protocol.findings import Culprit, Finding, FindingKind

from ..faults.kinds import Fault
from .caller import SECOND, Caller, invalid
from .dispatch import serves

_FEATURES = (1, 21)
_SAMPLE_NS = SECOND // 20
_UNKNOWN = -1


@serves("aclrtGetRunMode")
def get_run_mode(_: Caller) -> int:
    return RunMode.HOST


@serves("aclrtGetDeviceCount")
def get_device_count(caller: Caller) -> int:
    return len(caller.tenant.access.visible_devices)


@serves("aclGetCannAttribute")
def get_cann_attribute(caller: Caller, attribute: int) -> int:
    """Whether the chip has infinity and NaN, has bfloat16, and compiles operators by default."""
    chip = caller.tenant.machine.config.chip
    values = {0: not chip.saturates, 1: chip.has_bfloat16, 2: False}
    if attribute not in values:
        raise AclError(Code.INVALID_PARAM, f"{attribute} is not an aclCannAttr")
    return int(values[attribute])


@serves("aclGetDeviceCapability")
def get_capability(caller: Caller, device_id: int, kind: int) -> int:
    caller.device(device_id)
    chip = caller.tenant.machine.config.chip
    values = {0: chip.cube_cores, 1: chip.vector_cores, 2: chip.l2_bytes}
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
    chip = caller.tenant.machine.config.chip
    values = {
        101: chip.cube_cores,
        102: chip.cube_cores,
        201: chip.vector_cores,
        204: chip.vector_buffer_bytes,
        301: total,
        302: chip.l2_bytes,
        402: device,
        501: 0,  # The device is not a virtual one.
        601: chip.architecture.value,
    }
    if attribute not in values:
        raise unsupported(f"aclrtDevAttr {attribute}")
    return values[attribute]


@serves("aclrtCheckArchCompatibility")
def check_arch_compatibility(caller: Caller, encoded_name: bytes) -> int:
    name, process = encoded_name.decode(errors="replace"), caller.tenant.process
    chip = caller.tenant.machine.config.chip
    if name not in VENDOR_CHIP_NAMES:
        message = f"{name!r:.80} is not the name of a chip"
        if process.settings.is_checked:
            advice = f"Give a full name as aclrtGetSocName returns it, such as {chip.name}"
            culprit = Culprit("", "aclrtCheckArchCompatibility", process.site.frames)
            process.findings.add(Finding(FindingKind.UNSUPPORTED, message, advice, (culprit,)))
        if process.settings.is_strict or not name.startswith("Ascend"):
            raise invalid(message)
    return int(name.startswith(chip.compatible_prefixes))


@serves("aclrtQueryDeviceStatus")
def query_device_status(caller: Caller, device_id: int) -> int:
    """1 is abnormal: a command of this process has failed there since the device was opened.

    So is a device that an injected fault has stopped.
    """
    tenant, device = caller.tenant, caller.device(device_id)
    resources = tenant.contexts.resources.get(device)
    is_down = any(
        tenant.machine.faults.suffers(tenant.account.id, device, each)
        for each in (Fault.ECC, Fault.LOST)
    )
    return int(is_down or (resources is not None and resources.has_faulted))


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
