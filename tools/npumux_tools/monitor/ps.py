"""`npumux ps`: shows a daemon's devices, tenants and jobs."""

from typing import Any

from rich.table import Table
from rich.text import Text

from npumux_protocol.messages import CacheStatus, DeviceStatus, TenantStatus
from npumux_protocol.waits import percentile

from .. import tables
from ..text import printable
from .jobs import Job, jobs_of, without_shared

_OPTIONAL = {"FAULT", "JOB", "HINTS"}
"""The columns that are left out when they would be empty."""


def show(devices: list[DeviceStatus], tenants: list[TenantStatus], absence: str) -> None:
    console = tables.console()
    console.print(_table([*map(_device_row, devices)]))
    console.print()
    console.print(_table([*map(_tenant_row, tenants)]) if tenants else Text(absence))
    if waiting := [each for each in tenants if each.collective]:
        console.print()
        console.print(_table([*map(_collective_row, waiting)]))
    if jobs := jobs_of(tenants):
        console.print()
        console.print(_table([*map(_job_row, jobs)]))


def as_json(
    devices: list[DeviceStatus], tenants: list[TenantStatus], cache: CacheStatus
) -> dict[str, Any]:
    return {
        "devices": [device._asdict() for device in devices],
        "tenants": [*map(_tenant_json, tenants)],
        "jobs": [*map(_job_json, jobs_of(tenants))],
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
    for name in ("job", "collective"):
        if not fields[name]:
            del fields[name]
    return fields | {
        "device_memory": [each._asdict() for each in tenant.device_memory],
        "wait_p50_seconds": percentile(waits, 50),
        "wait_p99_seconds": percentile(waits, 99),
    }


def _job_json(job: Job) -> dict[str, Any]:
    return {
        "name": job.name,
        "uid": job.uid,
        "tenants": [each.id for each in job.tenants],
        "memory_used": job.memory_used,
        "memory_pinned": sum(each.memory_pinned for each in job.tenants),
        "memory_quota": job.shared.memory_quota,
        "device_seconds": job.device_seconds,
        "weight": job.shared.weight,
        "cap": job.shared.cap,
        "suspended": job.shared.suspended,
    }


def _table(rows: list[dict[str, object]]) -> Table:
    headings = [name for name in rows[0] if name not in _OPTIONAL or any(row[name] for row in rows)]
    return tables.table(headings, ([row[name] for name in headings] for row in rows))


def _device_row(device: DeviceStatus) -> dict[str, object]:
    return {
        "DEVICE": device.id,
        "CHIP": device.chip,
        "POLICY": policy_of(device),
        "PREEMPT": device.preempt,
        "MEMORY": tables.memory(device.memory_used, device.memory_total),
        "BUSY": _busy(device.busy_seconds),
        "FAULT": device.fault,
    }


def _tenant_row(tenant: TenantStatus) -> dict[str, object]:
    own = without_shared(tenant)
    return {
        "TENANT": tenant.id,
        "NAME": printable(tenant.name),
        "JOB": printable(tenant.job),
        "PID": tenant.pid,
        "PRIORITY": tenant.priority,
        "MEMORY": tables.memory(tenant.memory_used, own.memory_quota),
        "QUEUED": tenant.queued,
        "BUSY": _busy(tenant.device_seconds),
        "PREEMPTIONS": tenant.preemptions,
        "HINTS": hints_of(own),
    }


def _collective_row(tenant: TenantStatus) -> dict[str, object]:
    return {
        "TENANT": tenant.id,
        "JOB": printable(tenant.job),
        "COLLECTIVE": printable(tenant.collective),
    }


def _job_row(job: Job) -> dict[str, object]:
    return {
        "JOB": printable(job.name),
        "USER": job.uid,
        "TENANTS": len(job.tenants),
        "MEMORY": tables.memory(job.memory_used, job.shared.memory_quota),
        "BUSY": _busy(job.device_seconds),
        "HINTS": hints_of(job.shared),
    }


def _busy(seconds: float) -> str:
    return f"{seconds:.2f} s"
