"""`npumux ps`: shows a daemon's devices and tenants."""

from typing import Any

from npumux_protocol.messages import CacheStatus, DeviceStatus, TenantStatus
from npumux_protocol.waits import percentile

from .. import tables
from ..text import printable


def show(devices: list[DeviceStatus], tenants: list[TenantStatus]) -> None:
    console = tables.console()
    headings = ["DEVICE", "CHIP", "POLICY", "PREEMPT", "MEMORY", "BUSY"]
    headings += ["FAULT"] * any(each.fault for each in devices)
    console.print(tables.table(headings, (_device_row(each)[: len(headings)] for each in devices)))
    console.print()
    if tenants:
        headings = ["TENANT", "NAME", "PID", "PRIORITY", "MEMORY", "QUEUED", "BUSY", "PREEMPTIONS"]
        headings += ["HINTS"] * any(map(hints_of, tenants))
        console.print(
            tables.table(headings, (_tenant_row(each)[: len(headings)] for each in tenants))
        )
    else:
        console.print("No tenants.")


def as_json(
    devices: list[DeviceStatus], tenants: list[TenantStatus], cache: CacheStatus
) -> dict[str, Any]:
    return {
        "devices": [device._asdict() for device in devices],
        "tenants": [*map(_tenant_json, tenants)],
        "cache": cache._asdict(),
    }


def policy_of(device: DeviceStatus) -> str:
    return printable(device.policy) + (f", floor {device.floor * 100:g}%" if device.floor else "")


def hints_of(tenant: TenantStatus) -> str:
    """Describe the scheduling hints that the tenant has set, apart from its priority."""
    hints = (
        tenant.suspended and "suspended",
        tenant.weight != 1 and f"weight {tenant.weight:g}",
        tenant.cap and f"cap {tenant.cap * 100:g}%",
        tenant.deadline_seconds and f"deadline {tables.duration(tenant.deadline_seconds)}",
    )
    return ", ".join(each for each in hints if isinstance(each, str))


def _tenant_json(tenant: TenantStatus) -> dict[str, Any]:
    fields = tenant._asdict()
    waits = dict(fields.pop("waits"))
    return fields | {
        "device_memory": [each._asdict() for each in tenant.device_memory],
        "wait_p50_seconds": percentile(waits, 50),
        "wait_p99_seconds": percentile(waits, 99),
    }


def _device_row(device: DeviceStatus) -> tuple[object, ...]:
    memory = tables.memory(device.memory_used, device.memory_total)
    return (
        device.id,
        device.chip,
        policy_of(device),
        device.preempt,
        memory,
        _busy(device.busy_seconds),
        device.fault,
    )


def _tenant_row(tenant: TenantStatus) -> tuple[object, ...]:
    return (
        tenant.id,
        printable(tenant.name),
        tenant.pid,
        tenant.priority,
        tables.memory(tenant.memory_used, tenant.memory_quota),
        tenant.queued,
        _busy(tenant.device_seconds),
        tenant.preemptions,
        hints_of(tenant),
    )


def _busy(seconds: float) -> str:
    return f"{seconds:.2f} s"
