"""Tells a shim which pinned bytes to protect: those of copies not known to be finished."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from npumux_protocol.messages import WatchClosed, WatchOpened

from .clocks import Timeline
from .shadow import Use
from .steps import Mark

WATCHES = 1024
"""The most that one process has open. Past that, a stream's oldest copy goes unwatched."""


class Rows(NamedTuple):
    address: int
    width: int
    height: int
    pitch: int
    is_written: bool


class Watch(NamedTuple):
    id: int
    end: Mark


class Watches:
    def __init__(self, tell: Callable[[WatchOpened | WatchClosed], None]) -> None:
        self._tell = tell
        self._ids = count(1)
        self._open: dict[Timeline, OrderedDict[Rows, Watch]] = {}
        self._count = 0

    def open(self, timeline: Timeline, use: Use) -> Mark:
        """Watches one end of a copy. The mark must be placed just after that copy."""
        footprint = use.footprint
        pitch, height = footprint.axes[0] if footprint.axes else (footprint.width, 1)
        address = use.shadow.address + footprint.start
        rows = Rows(address, footprint.width, height, pitch, use.is_write)
        if rows in self._open.get(timeline, ()):
            self._close(timeline, rows)
        elif self._count == WATCHES:
            oldest = next(iter(self._open))
            self._close(oldest, next(iter(self._open[oldest])))
        watch = Watch(next(self._ids), Mark())
        self._open.setdefault(timeline, OrderedDict())[rows] = watch
        self._count += 1
        self._tell(WatchOpened(watch.id, *rows))
        return watch.end

    def closing_finished(self) -> Iterator[int]:
        for timeline in [*self._open]:
            while watches := self._open.get(timeline):
                rows, (_, end) = next(iter(watches.items()))
                if end.moment is None or end.moment.tick > timeline.finished:
                    break
                self._close(timeline, rows)
                yield 1
        yield len(self._open) // 8

    def _close(self, timeline: Timeline, rows: Rows) -> None:
        self._tell(WatchClosed(self._open[timeline].pop(rows).id))
        self._count -= 1
        if not self._open[timeline]:
            del self._open[timeline]
