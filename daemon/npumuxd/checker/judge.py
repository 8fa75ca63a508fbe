"""Judges each access to memory against the earlier ones that nothing orders before it."""

from collections import OrderedDict
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple

from npumux_protocol.findings import Culprit, Finding

from . import wording
from .clocks import Moment, Timeline
from .footprints import CHUNK_BYTES, Footprint
from .shadow import CHUNK_EFFORT, Access, History, Need, Operation, Shadow, Use, View
from .wording import Side

REMEMBERED = 1 << 16
"""The most blocks that are remembered for one stream, and accesses for one block of them. Only a
program that never synchronises gets there. The oldest are then forgotten."""

_ACCESSES_AN_EFFORT = 16


class Conflict(NamedTuple):
    side: Side
    moment: Moment
    size: int
    """How many bytes the two accesses share."""


class Judge:
    """Its long methods are generators, which yield the effort that they have spent."""

    def __init__(self, report: Callable[[Finding], None]) -> None:
        self._report = report
        self._touched: dict[Timeline, OrderedDict[Shadow, int]] = {}
        """The blocks where each timeline has a history, with its latest tick there, in order."""

    def running(self, operation: Operation, timeline: Timeline, is_replay: bool) -> Iterator[int]:
        """Judges and remembers the timeline's next command."""
        moment = timeline.advance()
        if is_replay and any(use.view for use in operation.uses):
            operation = operation._replace(uses=tuple(map(_remapped, operation.uses)))
        access, seen = Access(Operation(*operation[:3]), moment), set[Culprit]()
        # Writes go first, so that an operand that is changed in place is reported as written.
        for index, use in enumerate(sorted(operation.uses, key=_is_read), 1):
            shadow = use.shadow
            if (freed_by := (use.view or shadow).freed_by) is not None:
                word = wording.freed_before_replay if is_replay else wording.freed_early
                self._report(word(Side(operation, use.is_write, timeline), freed_by))
                continue
            if len(shadow.histories) > (timeline in shadow.histories):
                for other, _, size in (yield from self._finding(use, moment.horizon, seen)):
                    self._report(wording.race(other, Side(operation, use.is_write, timeline), size))
            self._remember(use, access)
            if not index % 16:
                yield 16
        yield from self._initialising(operation)

    def accessing(self, operation: Operation, callback: Moment | None) -> Iterator[int]:
        """Judges what the host does itself. All later commands follow it, so it is not kept."""
        for use in operation.uses:
            host = Side(operation, use.is_write)
            for other, _, size in (yield from self._finding_for_host(use, callback)):
                if use.shadow.is_pinned:
                    self._report(wording.early_access(other, host))
                else:
                    self._report(wording.race(other, host, size))
        if operation.client == "torch_npu":
            # To run an operator on the CPU, it copies all operands there, even the unwritten `out`.
            uses = tuple(use._replace(need=Need.NONE) for use in operation.uses)
            operation = operation._replace(uses=uses)
        yield from self._initialising(operation)

    def freeing(self, operation: Operation, importer: int | None) -> Iterator[int]:
        """An importer only lets go of its own mapping, so others' work does not concern it."""
        (use,) = operation.uses
        conflicts = yield from self._finding_for_host(use, None)
        # A block may have seen a whole training step. Each stream's last use of it is enough.
        for timeline, side in {each.side.timeline: each.side for each in conflicts[::-1]}.items():
            if timeline is not None and importer in (None, timeline.process):
                self._report(wording.freed_early(side, operation))
        if importer is None:
            use.shadow.freed_by = Operation(*operation[:3])

    def mapping(self, view: View, shadow: Shadow) -> Iterator[int]:
        view.shadow, view.freed_by = shadow, None
        yield 1

    def unmapping(self, operation: Operation, view: View) -> Iterator[int]:
        """Work on the same memory through other mappings does not concern it."""
        view.freed_by, latest, view.latest = operation, view.latest, {}
        for timeline, (access, is_write) in latest.items():
            if access.moment.tick > timeline.finished:
                side = Side(access.operation, is_write, timeline)
                self._report(wording.freed_early(side, operation))
            yield 1

    def finding_writes(self, use: Use) -> Generator[int, None, list[Moment]]:
        """The unfinished commands that write these bytes."""
        return [each.moment for each in (yield from self._finding_for_host(use, None))]

    def learning(self, moment: Moment) -> Iterator[int]:
        """The host knows that the moment has passed, so what came before can race no more."""
        for timeline, tick in moment.past():
            timeline.finished = max(timeline.finished, tick)
            touched = self._touched.get(timeline)
            while touched and next(iter(touched.values())) <= timeline.finished:
                yield 1 + len(touched.popitem(last=False)[0].histories.pop(timeline)) // 64
            if not touched:
                self._touched.pop(timeline, None)
        yield 1 + len(moment.clock) // 4

    def _remember(self, use: Use, access: Access) -> None:
        shadow, (timeline, tick, _) = use.shadow, access.moment
        if (view := use.view) is not None:
            if timeline not in view.latest:
                pending = view.latest.items()
                view.latest = {key: it for key, it in pending if it[0].moment.tick > key.finished}
            if view.latest.get(timeline, (None,))[0] is not access:
                view.latest[timeline] = access, use.is_write
        if (touched := self._touched.get(timeline)) is None:
            touched = self._touched[timeline] = OrderedDict()
        if (history := shadow.histories.get(timeline)) is None:
            history = shadow.histories[timeline] = History()
            if len(touched) == REMEMBERED:
                del touched.popitem(last=False)[0].histories[timeline]
        touched[shadow] = tick
        touched.move_to_end(shadow)
        key = use.footprint, use.is_write
        if key not in history and history:
            oldest = next(iter(history.values()))
            if oldest.moment.tick <= timeline.finished or len(history) == REMEMBERED:
                history.popitem(last=False)
        history[key] = access
        history.move_to_end(key)

    def _finding_for_host(
        self, use: Use, callback: Moment | None
    ) -> Generator[int, None, list[Conflict]]:
        """A blocking callback holds its stream, so what follows it there has not begun."""
        return self._finding(use, lambda timeline: timeline.finished, set(), callback)

    def _finding(
        self,
        use: Use,
        horizon_of: Callable[[Timeline], int],
        seen: set[Culprit],
        callback: Moment | None = None,
    ) -> Generator[int, None, list[Conflict]]:
        """The conflicting accesses past the horizon, newest first for each stream."""
        found, ours = [], use.footprint
        for timeline, history in use.shadow.histories.items():
            horizon = horizon_of(timeline)
            for index, ((theirs, is_write), access) in enumerate(reversed(history.items()), 1):
                if access.moment.tick <= horizon:
                    break
                if not index % _ACCESSES_AN_EFFORT:
                    yield 1
                if theirs.end <= ours.start or ours.end <= theirs.start:
                    continue
                if not (is_write or use.is_write) or (callback and access.moment.follows(callback)):
                    continue
                side = Side(access.operation, is_write, timeline)
                call = side.culprit._replace(role="")
                if call not in seen and (size := (yield from _counting_shared(ours, theirs))):
                    seen.add(call)
                    found.append(Conflict(side, access.moment, size))
                    yield 4
            yield 1
        return found

    def _initialising(self, operation: Operation) -> Iterator[int]:
        """Checks that what the operation reads has been written, and notes what it writes."""
        is_reported = False
        for use in operation.uses:
            shadow, footprint, is_write, need, source, keeps_layout, is_scratch, _, rest = use
            if source is not None and not source.shadow.is_complete(source.footprint):
                unwritten, total = yield from source.shadow.counting(source.footprint)
                if shadow.is_initialised:
                    continue
                if unwritten and keeps_layout:
                    distance = source.footprint.start - footprint.start
                    yield from shadow.copying(footprint, source.shadow, distance)
                    continue
                if unwritten == total:
                    yield from shadow.copying(footprint, Shadow(), 0)
                    continue
            if is_scratch or (shadow.is_complete(footprint) and not rest):
                continue
            if is_write:
                yield from shadow.writing(footprint)
            elif need is not Need.NONE and not is_reported:
                unwritten, total = yield from _counting_unwritten((use, *rest))
                if (unwritten and unwritten == total) or (unwritten and need is Need.ALL):
                    self._report(wording.uninitialised(operation, unwritten, total))
                    is_reported = True
        yield 2 + len(operation.uses) % 16


def _is_read(use: Use) -> bool:
    return not use.is_write


def _remapped(use: Use) -> Use:
    """A captured use, in the memory that is now mapped at its addresses."""
    shadow = use.view.shadow if use.view else use.shadow
    source, rest = use.source and _remapped(use.source), tuple(map(_remapped, use.rest))
    return use._replace(shadow=shadow, source=source, rest=rest)


def _counting_unwritten(parts: Sequence[Use]) -> Generator[int, None, tuple[int, int]]:
    """Counts the unwritten bytes of an operand, and all of its bytes."""
    unwritten = total = 0
    if not all(part.shadow.is_complete(part.footprint) for part in parts):
        for part in parts:
            counts = yield from part.shadow.counting(part.footprint)
            unwritten, total = unwritten + counts[0], total + counts[1]
    return unwritten, total


def _counting_shared(first: Footprint, second: Footprint) -> Generator[int, None, int]:
    start, end = max(first.start, second.start), min(first.end, second.end)
    if not first.axes and not second.axes:
        return end - start
    count = 0
    for origin in range(start, end, CHUNK_BYTES):
        count += (first.mask(origin) & second.mask(origin)).bit_count()
        yield CHUNK_EFFORT
    return count
