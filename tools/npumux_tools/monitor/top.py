"""`npumux top`: a live view of which tenants use each device, and which wait."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from npumux_protocol.messages import DeviceStatus, TenantStatus
from npumux_protocol.sizes import format_size
from npumux_protocol.waits import percentile

from .. import tables
from ..client import Client
from ..text import printable
from .ps import hints_of, policy_of
from .usage import Usage

_FIRST_LOOK_SECONDS = 0.25
_BAR = 20
_FIRST_TO_GO = (
    "USE",
    "PID",
    "HINTS",
    "MISSED",
    "DEVICES",
    "WAIT P50",
    "PRIO",
    "MEMORY",
    "PREEMPTED",
    "QUEUED",
    "PREEMPT",
)


class Sample(NamedTuple):
    at: float
    devices: list[DeviceStatus]
    tenants: list[TenantStatus]


def watch(client: Client, interval: float, once: bool) -> None:
    console = tables.console()
    frames = _frames(client, console, interval)
    if once or not console.is_terminal:
        console.print(next(frames))
        return
    with (
        suppress(KeyboardInterrupt),
        Live(console=console, screen=True, auto_refresh=False) as live,
    ):
        for frame in frames:
            live.update(frame, refresh=True)


def render(before: Sample, after: Sample, width: int, height: int | None = None) -> Group:
    elapsed = after.at - before.at
    devices = [
        _device_row(*pair, elapsed) for pair in zip(before.devices, after.devices, strict=True)
    ]
    earlier = {each.id: Usage.of(each) for each in before.tenants}
    got = {each.id: Usage.of(each) - earlier.get(each.id, Usage()) for each in after.tenants}
    busiest = sorted(
        after.tenants, key=lambda each: -round(got[each.id].device_seconds / elapsed, 2)
    )
    tenants = [_tenant_row(each, got[each.id], elapsed, width) for each in busiest]
    note = f"Share and waits: the last {elapsed:.1f} s."
    if height is not None:
        total = len(devices) + len(tenants)
        devices = devices[: max(height - 7 - len(tenants), height // 3)]
        tenants = tenants[: max(height - 7 - len(devices), 1)]
        hidden = total - len(devices) - len(tenants)
        note = f"{hidden} more rows. " * bool(hidden) + f"{note} Ctrl-C quits."
    lower = _fitted(tenants, width) if tenants else "No tenants."
    return Group(
        _fitted(devices, width), "", lower, "", Text(note, "dim", no_wrap=True, overflow="crop")
    )


def _frames(client: Client, console: Console, interval: float) -> Iterator[Group]:
    before, pause = Sample(time.monotonic(), *client.status()), min(interval, _FIRST_LOOK_SECONDS)
    while True:
        time.sleep(pause)
        after = Sample(time.monotonic(), *client.status())
        yield render(before, after, console.width, console.height if console.is_terminal else None)
        before, pause = after, interval


def _device_row(before: DeviceStatus, after: DeviceStatus, elapsed: float) -> dict[str, object]:
    busy = min((after.busy_seconds - before.busy_seconds) / elapsed, 1)
    return {
        "DEVICE": after.id,
        "POLICY": policy_of(after),
        "PREEMPT": after.preempt,
        "BUSY": f"{busy:.0%}",
        "USE": ("█" * round(busy * _BAR)).ljust(_BAR, "·"),
        "MEMORY": tables.memory(after.memory_used, after.memory_total),
    }


def _tenant_row(tenant: TenantStatus, got: Usage, elapsed: float, width: int) -> dict[str, object]:
    name, room = printable(tenant.name), max(width // 5, 8)
    return {
        "ID": tenant.id,
        "NAME": name if cell_len(name) <= room else set_cell_size(name, room - 1) + "…",
        "PID": tenant.pid,
        "DEVICES": ",".join(str(each.device) for each in tenant.device_memory) or "-",
        "PRIO": tenant.priority,
        "SHARE": "susp." if tenant.suspended else f"{got.device_seconds / elapsed:.0%}",
        "MEMORY": format_size(tenant.memory_used),
        "QUEUED": tenant.queued,
        "WAIT P50": tables.duration(percentile(got.waits, 50)),
        "WAIT P99": tables.duration(percentile(got.waits, 99)),
        "PREEMPTED": tenant.preemptions,
        "MISSED": tenant.deadline_misses,
        "HINTS": hints_of(tenant),
    }


def _fitted(rows: list[dict[str, object]], width: int) -> Table:
    """Build a table that fits the width. Whole columns are dropped, so that no row wraps."""
    widths = {
        name: 2 + max(cell_len(str(each)) for each in (name, *(row[name] for row in rows)))
        for name in rows[0]
    }
    for name in _FIRST_TO_GO:
        if sum(widths.values()) - 2 > width:
            widths.pop(name, None)
    return tables.table([*widths], ([row[name] for name in widths] for row in rows))
