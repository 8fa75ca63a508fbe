"""Reads the kernels of a profile: one of the vendor's CSV or JSON files, or a trace of ours."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from npumux_protocol.durations import format_duration

from ..files import WorkloadError
from ..spec import Step
from .logs import check_digits
from .sheets import UNITS, Sheet, decode, reading

_START = "Start Time(us)", "Task Start Time(us)"
_DURATION = "Duration(us)", "Task Duration(us)"
_COLLECTIVE = re.compile(r"hcom|hccl", re.IGNORECASE)
_BOOKKEEPING = re.compile(
    r"(event|notify|capture|mem)[_ ](wait|record|reset|write)|profil(ing|er)_|place_holder"
    r"|model_(execute|maintain|wait)|stream_(active|switch)|write[_ ]value",
    re.IGNORECASE,
)
"""The tasks in a trace that order or mark other work, and use no core."""


class Kernel(NamedTuple):
    start: int
    end: int
    is_collective: bool
    stream: str = ""
    step: int | None = None
    device: int | None = None
    tenant: str | None = None
    was_delayed: bool = False
    """Whether a trace of ours shows that it had to wait for another tenant."""


def read_profile(step: Step, folder: Path) -> list[Kernel]:
    """The kernels that a step chooses from its profile, in order of their start."""
    with reading(_find(folder, str(step.profile))) as content:
        text = decode(content)
        kernels = sorted(
            _from_trace(text) if re.match(r"\s*(\{|\[\s*[{\]])", text) else _from_sheet(text),
            key=lambda kernel: kernel[:2],
        )
        if not kernels:
            raise ValueError("it has no kernels (was the device's activity recorded?)")
        kernels = _only(kernels, "tenant", step.tenant)
        kernels = _only(kernels, "device", step.device)
        if step.step is not None:
            kernels = _of_steps(kernels, *step.step)
        return kernels if step.window is None else _of_window(kernels, *step.window)


def _find(folder: Path, name: str) -> Path:
    """The vendor's file names hold the time of day, so a name may be a pattern."""
    path = folder / name
    if "*" not in name:
        return path
    root = Path(path.absolute().anchor)
    found = sorted(root.glob(str(path.absolute().relative_to(root))))
    if len(found) != 1:
        raise WorkloadError(f"{path}: it must match one file, and matches {len(found)}")
    return found[0]


def _only(kernels: list[Kernel], key: str, wanted: int | str | None) -> list[Kernel]:
    """Keep one tenant's or one device's kernels. The choice may be left out if there is none."""
    present = sorted({getattr(each, key) for each in kernels} - {None})
    if wanted is None and len(present) > 1:
        raise ValueError(f"it has several {key}s, {present!s:.200}: choose one with the key {key}")
    if wanted is not None and wanted not in present:
        raise ValueError(f"it has no {key} {wanted!r:.80} (it names {present or 'none'!s:.200})")
    return [each for each in kernels if wanted in (None, getattr(each, key))]


def _of_steps(kernels: list[Kernel], first: int, last: int) -> list[Kernel]:
    present = sorted({each.step for each in kernels if each.step is not None})
    if not present:
        raise ValueError("it has no steps (choose a window instead)")
    for number in {first, last}.difference(present):
        raise ValueError(f"it has no step {number} (it has steps {present[0]} to {present[-1]})")
    return [each for each in kernels if each.step is not None and first <= each.step <= last]


def _of_window(kernels: list[Kernel], begin: int, end: int) -> list[Kernel]:
    origin = kernels[0].start
    if chosen := [each for each in kernels if begin <= each.start - origin < end]:
        return chosen
    last = format_duration((kernels[-1].start - origin) / 1e9)
    raise ValueError(f"no kernel starts in the window (the last one starts at {last})")


def _from_sheet(text: str) -> Iterator[Kernel]:
    """Read `kernel_details.csv` or `op_summary*.csv`."""
    sheet = Sheet(text, _START)
    start, duration = sheet.column(*_START), sheet.column(*_DURATION)
    duration_unit = sheet.unit(duration) or UNITS["us"]
    start_unit = sheet.unit(start) or _unstated_unit(sheet, start, duration, duration_unit)

    def read(began: str, took: str, name: str, stream: str, step: str, device: str) -> Kernel:
        at = round(sheet.amount(began) * start_unit)
        check_digits(began, start_unit, 10 * UNITS["us"])
        end = at + round(sheet.amount(took) * duration_unit)
        return Kernel(at, end, bool(_COLLECTIVE.match(name)), stream, _id(step), _id(device))

    optional = ("Name", "Op Name"), ("Stream ID",), ("Step Id", "Step", "Infer ID"), ("Device_id",)
    return sheet.rows([start, duration, *(sheet.find(*names) for names in optional)], read)


def _unstated_unit(sheet: Sheet, start: int, duration: int, duration_unit: int) -> int:
    """Old summaries name no unit for the start. It is microseconds, or else whole nanoseconds.

    Microseconds that were read as nanoseconds would have nearly every kernel overlap the next.
    """
    rows = sorted(sheet.rows([start, duration], lambda *cells: [*map(sheet.amount, cells)]))
    overlaps = sum(at + took * duration_unit > later for (at, took), (later, _) in pairwise(rows))
    has_decimals = any(at != int(at) for at, _ in rows)
    return UNITS["us"] if has_decimals or overlaps > 0.9 * (len(rows) - 1) else 1


def _id(cell: str) -> int | None:
    """A sheet that went through pandas may have `19.0` for 19."""
    return int(float(cell)) if re.fullmatch(r"\d{1,15}(\.0*)?", cell, re.ASCII) else None


class _Arguments(msgspec.Struct, gc=False):
    name: Any = ""
    task_type: Any = msgspec.field(default="", name="Task Type")


class _Event(msgspec.Struct, gc=False):
    """What we need of an event in the Trace Event format. Its times are in microseconds."""

    ph: str = ""
    name: Any = ""
    cat: Any = ""
    pid: int | str | None = None
    tid: int | str | None = None
    id: int | str | None = None
    ts: Decimal = Decimal(0)
    dur: Decimal = Decimal(0)
    args: _Arguments | None = None

    def kernel(self, is_collective: bool = False) -> Kernel:
        if not (self.ts + self.dur).is_finite() or self.dur < 0 or abs(self.ts) + self.dur > 10**20:
            raise ValueError(f"{self.name!r:.80} starts at {self.ts} and lasts {self.dur}")
        start = round(self.ts * 1000)
        return Kernel(start, start + round(self.dur * 1000), is_collective, str(self.tid))


class _Trace(msgspec.Struct, rename="camel"):
    trace_events: list[_Event]


def _from_trace(text: str) -> Iterator[Kernel]:
    try:
        trace = msgspec.json.decode(text, type=list[_Event] | _Trace)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"it is not a whole trace: {error}") from None
    events = trace.trace_events if isinstance(trace, _Trace) else trace
    names = [each for each in events if each.ph == "M" and each.args]
    processes = {each.pid: _name(each) for each in names if each.name == "process_name"}
    threads = {(each.pid, each.tid): _name(each) for each in names if each.name == "thread_name"}
    hardware = [pid for pid, name in processes.items() if "Ascend Hardware" in name]
    step_of = _steps(events)
    holders = {each.pid for each in events if each.cat == "run"}
    waits = {(each.tid, each.kernel().end) for each in events if each.cat == "ready"}
    for event in (each for each in events if each.ph == "X"):
        process, thread = processes.get(event.pid, ""), threads.get((event.pid, event.tid), "")
        if event.pid in hardware:
            labels = str(event.name), str(event.args and event.args.task_type)
            if not thread.startswith("Step Trace") and not any(map(_BOOKKEEPING.match, labels)):
                kernel = event.kernel(bool(_COLLECTIVE.match(labels[0])))
                yield kernel._replace(step=step_of(event), device=hardware.index(event.pid))
        elif process in ("HCCL", "Communication") and _COLLECTIVE.match(str(event.name)):
            yield event.kernel(is_collective=True)._replace(step=step_of(event))
        elif event.cat == "run" and (ours := re.match(r"device (\d{1,9}), stream", thread)):
            kernel = event.kernel()._replace(device=int(ours[1]), tenant=process)
            yield kernel._replace(
                was_delayed=len(holders) > 1 and (event.tid, kernel.start) in waits
            )


def _name(event: _Event) -> str:
    return str(event.args and event.args.name)


def _steps(events: list[_Event]) -> Callable[[_Event], int | None]:
    """Make a function that gives the step in which the host launched a kernel.

    The device runs behind the host, so a flow event leads from each kernel back to its launch.
    """
    marks = sorted(
        (each.kernel().start, int(match[1]))
        for each in events
        if each.ph == "X" and (match := re.fullmatch(r"ProfilerStep#(\d{1,9})", str(each.name)))
    )
    sources = {(str(each.cat), each.id): each for each in events if each.ph == "s"}
    launches = {
        (each.pid, each.tid, each.kernel().start): sources[str(each.cat), each.id].kernel().start
        for each in events
        if each.ph == "f" and each.cat == "async_npu" and (each.cat, each.id) in sources
    }

    def step_of(event: _Event) -> int | None:
        start = event.kernel().start
        launch = launches.get((event.pid, event.tid, start), start)
        position = bisect_right(marks, launch, key=lambda mark: mark[0])
        return marks[position - 1][1] if position else None

    return step_of
