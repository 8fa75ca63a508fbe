"""`npumux top`: a live view of which tenants use each device, and which wait."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click
from rich.cells import cell_len, set_cell_size
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from npumux_protocol.messages import DeviceStatus, TenantStatus
from npumux_protocol.sizes import format_size
from npumux_protocol.waits import percentile

from .. import tables
from ..client import Client, connect
from ..text import printable
from .jobs import Job, Selection, jobs_of, without_shared
from .keyboard import quit_key
from .ps import hints_of, policy_of
from .usage import Usage

_FIRST_LOOK_SECONDS = 0.25
_RETRY_SECONDS = 0.5
_BAR = 20
_FIRST_TO_GO = (
    "USE",
    "PID",
    "HINTS",
    "DEVICES",
    "WAIT P50",
    "PREEMPTED",
    "MEMORY",
    "PRIO",
    "QUEUED",
    "PREEMPT",
    "MISSED",
)


class Sample(NamedTuple):
    at: float
    devices: list[DeviceStatus]
    tenants: list[TenantStatus]


def watch(selection: Selection, interval: float, once: bool) -> None:
    console = tables.console()
    with connect() as client:
        directory = client.directory
        if once or not console.is_terminal:
            before = _sample(client, selection)
            time.sleep(min(interval, _FIRST_LOOK_SECONDS))
            height = console.height if console.is_terminal else None
            after = _sample(client, selection)
            console.print(render(before, after, console.width, height, selection.absence))
            return
    with (
        suppress(KeyboardInterrupt),
        quit_key() as quits_within,
        Live(console=console, screen=True, auto_refresh=False) as live,
    ):
        for frame, pause in _frames(directory, selection, console, interval):
            live.update(frame, refresh=True)
            if quits_within(pause):
                break


def render(
    before: Sample,
    after: Sample,
    width: int,
    height: int | None = None,
    absence: str = Selection().absence,
) -> Group:
    elapsed = after.at - before.at
    devices = [
        _device_row(*pair, elapsed) for pair in zip(before.devices, after.devices, strict=True)
    ]
    earlier = {each.id: Usage.of(each) for each in before.tenants}
    got = {each.id: Usage.of(each) - earlier.get(each.id, Usage()) for each in after.tenants}
    tenants = _tenant_rows(after.tenants, got, elapsed, width)
    note = f"Share and waits: the last {elapsed:.1f} s."
    if height is not None:
        total = len(devices) + len(tenants)
        devices = devices[: max(height - 7 - len(tenants), height // 3)]
        tenants = tenants[: max(height - 7 - len(devices), 1)]
        hidden = total - len(devices) - len(tenants)
        note = f"{hidden} more rows. " * bool(hidden) + f"{note} q quits."
    lower = _fitted(tenants, width) if tenants else Text(absence)
    return Group(
        _fitted(devices, width), "", lower, "", Text(note, "dim", no_wrap=True, overflow="crop")
    )


def _sample(client: Client, selection: Selection) -> Sample:
    devices, tenants = client.status()
    return Sample(time.monotonic(), devices, selection.of(tenants))


def _frames(
    directory: Path, selection: Selection, console: Console, interval: float
) -> Iterator[tuple[RenderableType, float]]:
    """Each frame, and for how long to show it. A new daemon's counters start afresh."""
    while True:
        try:
            with Client(directory) as client:
                before = _sample(client, selection)
                yield "", min(interval, _FIRST_LOOK_SECONDS)
                while True:
                    after = _sample(client, selection)
                    yield render(before, after, *console.size, selection.absence), interval
                    before = after
        except click.ClickException as error:
            text = f"Waiting for the daemon. q quits.\n\n{printable(error.message)}"
            yield Text(text), min(interval, _RETRY_SECONDS)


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


def _tenant_rows(
    tenants: list[TenantStatus], got: dict[int, Usage], elapsed: float, width: int
) -> list[dict[str, object]]:
    """The busiest come first. A job has a row of totals, with its tenants indented below it."""

    def usage(members: list[TenantStatus]) -> Usage:
        return sum((got[each.id] for each in members), Usage())

    def idleness(members: list[TenantStatus]) -> float:
        return -round(usage(members).device_seconds / elapsed, 2)

    def row(name: str, members: list[TenantStatus]) -> dict[str, object]:
        return _row(_shortened(name, width), members, usage(members), elapsed)

    groups = [(job.tenants, job) for job in jobs_of(tenants)]
    lone: list[tuple[list[TenantStatus], Job | None]] = [
        ([each], None) for each in tenants if not each.job
    ]
    rows = []
    for members, job in sorted([*groups, *lone], key=lambda group: idleness(group[0])):
        if job is not None:
            totals = {"ID": "job", "PID": "", "PRIO": "", "HINTS": hints_of(job.shared)}
            rows.append(row(job.name, members) | totals)
        for each in sorted(members, key=lambda each: idleness([each])):
            rows.append(row("  " * bool(job) + each.name, [without_shared(each)]))
    return rows


def _shortened(name: str, width: int) -> str:
    name, room = printable(name), max(width // 5, 8)
    return name if cell_len(name) <= room else set_cell_size(name, room - 1) + "…"


def _row(name: str, members: list[TenantStatus], got: Usage, elapsed: float) -> dict[str, object]:
    first, is_suspended = members[0], all(each.suspended for each in members)
    devices = {held.device for each in members for held in each.device_memory}
    return {
        "ID": first.id,
        "NAME": name,
        "PID": first.pid,
        "DEVICES": ",".join(map(str, sorted(devices))) or "-",
        "PRIO": first.priority,
        "SHARE": "susp." if is_suspended else f"{got.device_seconds / elapsed:.0%}",
        "MEMORY": format_size(sum(each.memory_used for each in members)),
        "QUEUED": sum(each.queued for each in members),
        "WAIT P50": tables.duration(percentile(got.waits, 50)),
        "WAIT P99": tables.duration(percentile(got.waits, 99)),
        "PREEMPTED": sum(each.preemptions for each in members),
        "MISSED": sum(each.deadline_misses for each in members),
        "HINTS": hints_of(first),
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
