"""The rows that `npumux ps` and the monitors show."""

from npumux_protocol.messages import HOST, DeviceMemory, DeviceStatus, TenantStatus

from .machine import Machine
from .tenant import Tenant


def device_status(machine: Machine, number: int, uid: int | None) -> DeviceStatus:
    """Given a user, the faults of other users' tenants are not shown."""
    device = machine.scheduler.devices[number]
    device.charge(machine.scheduler.now)
    return DeviceStatus(
        id=number,
        chip=machine.config.chip.name,
        policy=device.policy.name,
        preempt=device.level.value,
        memory_used=machine.memory.used[number],
        memory_total=machine.memory.capacities[number],
        busy_seconds=device.busy_ns / 1e9,
        floor=device.policy.floor,
        fault=str(machine.faults.gravest(number, uid) or ""),
    )


def tenant_status(tenant: Tenant) -> TenantStatus:
    used, account, hints = tenant.allocator.used, tenant.account, tenant.account.hints
    streams, devices = tenant.contexts.streams, sorted(tenant.access.devices_in_use)
    return TenantStatus(
        id=account.id,
        name=account.name,
        pid=tenant.process.pid,
        priority=hints.priority,
        memory_used=used.total() - used[HOST],
        memory_pinned=used[HOST],
        memory_quota=tenant.allocator.quota.limit,
        streams=len(streams),
        queued=sum(len(stream.queue) for stream in streams.values()),
        device_seconds=account.device_ns / 1e9,
        preemptions=account.preemptions,
        device_memory=tuple(DeviceMemory(each, used[each]) for each in devices),
        weight=hints.weight,
        cap=hints.cap,
        deadline_seconds=None if hints.deadline_ns is None else hints.deadline_ns / 1e9,
        suspended=account.is_suspended,
        deadline_misses=account.misses,
        wait_seconds=account.waited_ns / 1e9,
        waits=tuple(account.waits.items()),
        uid=account.uid,
        job=tenant.process.settings.job,
        collective=tenant.hccl.watchdog.describe(),
    )
