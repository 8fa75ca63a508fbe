"""Records a timeline, and writes it in the Trace Event format that Perfetto and Chrome read."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from npumux_protocol.messages import Span, SpanKind, Spans, Trace

from ..client import Client
from ..interrupts import deferred_interrupt

_POLL_SECONDS = 0.05
_FIRST_TRACK = 1_000_000
"""Track ids start high, since viewers take a thread whose id is its process's for the main one."""


class Recording:
    """Collects the daemon's spans from the moment at which it is created."""

    def __init__(self, client: Client, limit: int) -> None:
        self.spans: list[Span] = []
        self.dropped = 0
        self._client = client
        self._limit = limit
        self._read()

    def follow(self, seconds: float) -> None:
        """Collect spans until the time is up, the limit is reached or the user interrupts."""
        end = time.monotonic() + seconds
        with deferred_interrupt() as interrupts:
            while time.monotonic() < end and len(self.spans) < self._limit and not interrupts:
                if not self._read():
                    time.sleep(_POLL_SECONDS)

    def finish(self) -> None:
        while self._read(is_last=True):
            pass
        self.dropped += len(self.spans[self._limit :])
        del self.spans[self._limit :]

    def _read(self, is_last: bool = False) -> int:
        answer = self._client.ask(Trace(is_last))
        assert isinstance(answer, Spans)
        self.spans += answer.spans
        self.dropped = answer.dropped
        return answer.unread


def write_trace(path: Path, runs: Mapping[str, Sequence[Span]]) -> None:
    """Write several runs as one trace. Each starts at zero, and its name prefixes its tenants'."""
    with path.open("w") as file:
        file.write('{"displayTimeUnit": "ms", "traceEvents": [')
        for number, event in enumerate(_events(runs)):
            file.write(f"{',' * bool(number)}\n{json.dumps(event)}")
        file.write("\n]}\n")


def _events(runs: Mapping[str, Sequence[Span]]) -> Iterator[dict[str, Any]]:
    processes: dict[tuple[str, int], int] = {}
    tracks: dict[tuple[int, int, int], int] = {}
    for run, spans in runs.items():
        origin = min((span.start_ns for span in spans), default=0)
        for span in spans:
            if (run, span.tenant) not in processes:
                processes[run, span.tenant] = len(processes) + 1
                yield _name("process", f"{run} {span.tenant_name}".strip(), len(processes), 0)
            pid = processes[run, span.tenant]
            if (pid, span.device, span.stream) not in tracks:
                tracks[pid, span.device, span.stream] = tid = _FIRST_TRACK + len(tracks)
                yield _name("thread", f"device {span.device}, stream {span.stream}", pid, tid)
            tid, start = tracks[pid, span.device, span.stream], (span.start_ns - origin) / 1000
            where, kind = {"pid": pid, "tid": tid, "ts": start}, SpanKind(span.kind)
            length = (span.end_ns - span.start_ns) / 1000
            yield {"ph": "X", "name": span.name, "cat": kind.name.lower(), "dur": length, **where}
            if span.link:
                arrow = {"name": "event", "cat": f"event {run}".strip(), "id": span.link, **where}
                if kind is SpanKind.RECORD:
                    yield {"ph": "s", **arrow}
                else:
                    yield {"ph": "f", "bp": "e", **arrow, "ts": (span.end_ns - origin) / 1000}


def _name(kind: str, name: str, pid: int, tid: int) -> dict[str, Any]:
    return {"ph": "M", "name": f"{kind}_name", "pid": pid, "tid": tid, "args": {"name": name}}
