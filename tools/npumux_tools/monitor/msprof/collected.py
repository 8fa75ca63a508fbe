"""Reads the raw data that `aclprofStop` leaves in a PROF_ folder."""

import json
from pathlib import Path
from typing import NamedTuple

Operands = list[tuple[str, list[int]]]
"""Each operand's dtype and shape. The dtype is empty if the operand was left out."""


class Task(NamedTuple):
    """A command that a device ran. Times count from the epoch."""

    name: str
    device: int
    stream: int
    stream_handle: int
    origin: int
    """The id of the thread that launched it, and below that its own 32 bits of id."""
    start_ns: int
    duration_ns: int
    """The time for which it held the device, which leaves out any time that it was preempted."""
    inputs: Operands
    outputs: Operands
    launched_ns: int | None = None
    """None if the program did not launch it meanwhile, as with a part of a captured graph."""

    @property
    def thread(self) -> int:
        return self.origin >> 32

    @property
    def id(self) -> int:
        return self.origin % 2**32


def read_tasks(folder: Path) -> tuple[int, list[Task]]:
    """The id of the process, and its tasks in the order of their starts."""
    host = folder / "host"
    start = json.loads((host / "start_info").read_text())
    to_epoch = int(start["collectionTimeBegin"]) * 1000 - int(start["clockMonotonicRaw"])
    launches = {}
    for line in (host / "data" / "launches.csv").read_text().splitlines():
        stream, origin, raw_ns = map(int, line.split(","))
        launches[stream, origin] = raw_ns + to_epoch
    lines = (host / "data" / "tasks.jsonl").read_text().splitlines()
    tasks = sorted((Task(**json.loads(line)) for line in lines), key=lambda each: each.start_ns)
    return start["pid"], [
        each._replace(launched_ns=launches.pop((each.stream_handle, each.origin), None))
        for each in tasks
    ]
