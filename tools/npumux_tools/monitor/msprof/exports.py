"""Writes tasks as the vendor's `op_summary` table and `msprof` timeline."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .collected import Operands, Task

_COLUMNS = (
    *("Device_id", "Model ID", "Task ID", "Stream ID", "Op Name", "OP Type", "OP State"),
    *("Task Type", "Task Start Time(us)", "Task Duration(us)", "Task Wait Time(us)", "Block Num"),
    *("Input Shapes", "Input Data Types", "Input Formats"),
    *("Output Shapes", "Output Data Types", "Output Formats"),
)
_NO_MODEL = 2**32 - 1
_TRANSFERS = {"copy": "MEMCPY_ASYNC", "memset": "MEMCPY_ASYNC"}
"""These are not kernels, so only the timeline shows them."""
_ON_THE_CUBE = re.compile("(?i:matmul|mm$)|Conv|Attention|Linear$|LSTM|Lstm|GRU|RNN")
_DTYPES = {"float32": "FLOAT", "float64": "DOUBLE", "bfloat16": "DT_BF16", "": "DT_UNDEFINED"}
_DEVICE_PID_BASE = 1 << 23
"""Above any process's id, so that a device's track is its own."""


def write_summary(path: Path, tasks: Sequence[Task]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([_COLUMNS, *_rows(tasks)])


def write_timeline(path: Path, pid: int, tasks: Sequence[Task]) -> None:
    path.write_text(json.dumps([*_tracks(tasks), *_events(pid, tasks)]))


def _rows(tasks: Sequence[Task]) -> Iterator[tuple[object, ...]]:
    """A kernel's wait is the time since the end of the one before it on its device."""
    ends: dict[int, int] = {}
    for task in (each for each in tasks if each.name not in _TRANSFERS):
        wait = max(task.start_ns - ends.get(task.device, task.start_ns), 0)
        ends[task.device] = task.start_ns + task.duration_ns
        yield (
            *(task.device, _NO_MODEL, task.id, task.stream, task.name, task.name, "dynamic"),
            _task_type(task),
            # The vendor's tab keeps a spreadsheet from rounding the digits away.
            _microseconds(task.start_ns) + "\t",
            *(_microseconds(task.duration_ns), _microseconds(wait), 0),
            *_operand_cells(task.inputs),
            *_operand_cells(task.outputs),
        )


def _operand_cells(operands: Operands) -> tuple[str, str, str]:
    if not operands:
        return "N/A", "N/A", "N/A"
    return (
        '"' + ";".join(",".join(map(str, shape)) for _, shape in operands) + '"',
        ";".join(_DTYPES.get(dtype, dtype.upper()) for dtype, _ in operands),
        ";".join("ND" if dtype else "NULL" for dtype, _ in operands),
    )


def _task_type(task: Task) -> str:
    """The kind of core that would run it on the chip, going by its name."""
    if task.name.startswith("Hccl"):
        return "COMMUNICATION"
    core = "AI_CORE" if _ON_THE_CUBE.search(task.name) else "AI_VECTOR_CORE"
    return _TRANSFERS.get(task.name, core)


def _tracks(tasks: Sequence[Task]) -> Iterator[dict[str, Any]]:
    for device in sorted({each.device for each in tasks}):
        where = {"ph": "M", "pid": _DEVICE_PID_BASE + device, "tid": 0}
        yield {**where, "name": "process_name", "args": {"name": "Ascend Hardware"}}
        yield {**where, "name": "process_labels", "args": {"labels": f"NPU {device}"}}
        for stream in sorted({each.stream for each in tasks if each.device == device}):
            name = {"name": f"Stream {stream}"}
            yield {**where, "tid": stream, "name": "thread_name", "args": name}


def _events(pid: int, tasks: Sequence[Task]) -> Iterator[dict[str, Any]]:
    """torch_npu follows the arrows from launches to tell which call and step a kernel is of."""
    for number, task in enumerate(tasks):
        start = _microseconds(task.start_ns)
        where = {"pid": _DEVICE_PID_BASE + task.device, "tid": task.stream, "ts": start}
        facts = {"Task Type": _task_type(task), "Physic Stream Id": task.stream, "Task Id": task.id}
        yield {**where, "ph": "X", "name": task.name, "dur": task.duration_ns / 1000, "args": facts}
        if task.launched_ns is not None:
            arrow = {"name": f"HostToDevice{number}", "cat": "HostToDevice", "id": str(number)}
            launch = {"pid": pid, "tid": task.thread, "ts": _microseconds(task.launched_ns)}
            yield {**arrow, **launch, "ph": "s"}
            yield {**arrow, **where, "ph": "f", "bp": "e"}


def _microseconds(nanoseconds: int) -> str:
    """An epoch time has more digits than a float holds."""
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"
