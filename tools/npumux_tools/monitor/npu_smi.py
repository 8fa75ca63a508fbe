"""`npu-smi info`, in the vendor's layout. Monitors parse it, down to the widths of its columns."""

import time
from collections.abc import Iterator
from importlib.metadata import version

from npumux_protocol.messages import DeviceStatus, TenantStatus

from ..client import Client
from ..text import printable

_SAMPLE_SECONDS = 0.1
_WIDTHS = (27, 15, 52)
_WHOLE = sum(_WIDTHS) + 2


def info(client: Client) -> Iterator[str]:
    (earlier, _), began = client.status(), time.monotonic()
    time.sleep(_SAMPLE_SECONDS)
    (devices, tenants), elapsed = client.status(), time.monotonic() - began
    release = version("npumux")
    yield f"+{'-' * _WHOLE}+"
    yield f"| npu-smi {release:25}Version: {release} (npumux)".ljust(_WHOLE + 1) + "|"
    yield _rule("-")
    yield _row("NPU   Name", "Health", "Power(W)    Temp(C)           Hugepages-Usage(page)")
    yield _row("Chip", "Bus-Id", "AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)")
    yield _rule("=")
    for before, device in zip(earlier, devices, strict=True):
        busy = min(round(100 * (device.busy_seconds - before.busy_seconds) / elapsed), 100)
        memory = f"{_megabytes(device.memory_used):<5}/ {_megabytes(device.memory_total)}"
        # There is no sensor. Parsers take NA for power, but insist on a number for temperature.
        yield _row(f"{device.id:<6}{_name(device)}", "OK", f"{'NA':12}{0:<18}0    / 0")
        yield _row("0", "NA", f"{busy:<12}{'0    / 0':18}{memory}")
        yield _rule("=")
    yield _rule("-")
    yield _row("NPU     Chip", "Process id", f"{'Process name':25}| Process memory(MB)")
    yield _rule("=")
    for device in devices:
        nobody = f"| No running processes found in NPU {device.id}".ljust(_WHOLE + 1) + "|"
        yield from [*_processes(device.id, tenants)] or [nobody]
        yield _rule("=")


def mapping(client: Client) -> Iterator[str]:
    rows = [(each.id, 0, each.id, f"Ascend {_name(each)}") for each in client.status()[0]]
    for row in (("NPU ID", "Chip ID", "Chip Logic ID", "Chip Name"), *rows):
        yield "\t" + "".join(f"{cell:<31}" for cell in row).rstrip()


def _processes(device: int, tenants: list[TenantStatus]) -> Iterator[str]:
    for tenant in tenants:
        name = printable(tenant.name).replace("|", "?").encode("ascii", "replace").decode()
        for held in tenant.device_memory:
            if held.device == device:
                yield _row(
                    f"{device:<8}0", str(tenant.pid), f"{name:25.24}| {_megabytes(held.used)}"
                )


def _name(device: DeviceStatus) -> str:
    return device.chip.removeprefix("Ascend")


def _megabytes(size: int) -> int:
    return round(size / 2**20)


def _row(*cells: str) -> str:
    padded = (f" {cell}".ljust(width) for cell, width in zip(cells, _WIDTHS, strict=True))
    return f"|{'|'.join(padded)}|"


def _rule(stroke: str) -> str:
    return f"+{'+'.join(stroke * width for width in _WIDTHS)}+"
