"""What `npu-smi` can know about a simulated device."""

import time
from typing import NamedTuple

from npumux_protocol.messages import DeviceStatus, TenantStatus

from ...client import Client
from ...text import printable

UNKNOWN = "NA"
"""The vendor's word for a value that it cannot read."""

TEMPERATURE = 0
"""There is no sensor, but parsers insist on a number here."""

_SAMPLE_SECONDS = 0.1
_HEALTH = {
    "": "OK",
    "oom": "Warning",
    "kernel": "Warning",
    "hang": "Alarm",
    "ecc": "Alarm",
    "lost": "Critical",
}
"""The vendor's word for a device's health, by the fault that was injected into it."""


class Process(NamedTuple):
    pid: int
    name: str
    """In printable ASCII, and without the characters at which parsers split a line."""
    memory_mb: int


class Reading(NamedTuple):
    """One device, which the vendor's tool shows as a card with a single chip."""

    id: int
    chip_name: str
    """Such as 910B4."""
    busy_percent: int
    used_mb: int
    total_mb: int
    processes: list[Process]
    fault: str

    @property
    def health(self) -> str:
        return _HEALTH[self.fault]

    @property
    def used_percent(self) -> int:
        return round(100 * self.used_mb / max(self.total_mb, 1))


def read_devices(client: Client) -> list[Reading]:
    """Look at the daemon twice, to see how busy each device is in between."""
    (earlier, _), began = client.status(), time.monotonic()
    time.sleep(_SAMPLE_SECONDS)
    (devices, tenants), elapsed = client.status(), time.monotonic() - began
    return [
        Reading(
            device.id,
            device.chip.removeprefix("Ascend"),
            min(round(100 * (device.busy_seconds - before.busy_seconds) / elapsed), 100),
            _megabytes(device.memory_used),
            _megabytes(device.memory_total),
            _processes(device, tenants),
            device.fault,
        )
        for before, device in zip(earlier, devices, strict=True)
    ]


def _processes(device: DeviceStatus, tenants: list[TenantStatus]) -> list[Process]:
    return [
        Process(tenant.pid, _plain(tenant.name), _megabytes(held.used))
        for tenant in tenants
        for held in tenant.device_memory
        if held.device == device.id
    ]


def _plain(name: str) -> str:
    return printable(name).replace("|", "?").replace(":", "?").encode("ascii", "replace").decode()


def _megabytes(size: int) -> int:
    return round(size / 2**20)
