"""The table of plain `npu-smi info`. Monitors parse it, down to the widths of its columns."""

from collections.abc import Iterator
from importlib.metadata import version

from .readings import TEMPERATURE, UNKNOWN, Reading

_WIDTHS = (27, 15, 52)
_WHOLE = sum(_WIDTHS) + 2


def table(devices: list[Reading]) -> Iterator[str]:
    release = version("npumux")
    yield f"+{'-' * _WHOLE}+"
    yield _wide_row(f"npu-smi {release:25}Version: {release} (npumux)")
    yield _border("-")
    yield _row("NPU   Name", "Health", "Power(W)    Temp(C)           Hugepages-Usage(page)")
    yield _row("Chip", "Bus-Id", "AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)")
    yield _border("=")
    for device in devices:
        memory = f"{device.used_mb:<5}/ {device.total_mb}"
        sensors = f"{UNKNOWN:12}{TEMPERATURE:<18}0    / 0"
        yield _row(f"{device.id:<6}{device.chip_name}", device.health, sensors)
        yield _row("0", UNKNOWN, f"{device.busy_percent:<12}{'0    / 0':18}{memory}")
        yield _border("=")
    yield _border("-")
    yield _row("NPU     Chip", "Process id", f"{'Process name':25}| Process memory(MB)")
    yield _border("=")
    for device in devices:
        for pid, name, memory_mb in device.processes:
            yield _row(f"{device.id:<8}0", str(pid), f"{name:25.24}| {memory_mb}")
        if not device.processes:
            yield _wide_row(f"No running processes found in NPU {device.id}")
        yield _border("=")


def _row(*cells: str) -> str:
    padded = (f" {cell}".ljust(width) for cell, width in zip(cells, _WIDTHS, strict=True))
    return f"|{'|'.join(padded)}|"


def _wide_row(text: str) -> str:
    return f"|{f' {text}':{_WHOLE}}|"


def _border(stroke: str) -> str:
    return f"+{'+'.join(stroke * width for width in _WIDTHS)}+"
