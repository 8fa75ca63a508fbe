"""Follows the streams of one user's checked processes, in the order of submission.

It takes each step as soon as it is submitted, long before a device does. So what it finds follows
from the program alone, and not from what has happened to finish. Only a wait that nothing submitted
so far can end holds a stream's later steps back.
"""

from collections import deque
from collections.abc import Generator, Hashable, Iterable, Iterator

from .clocks import Moment, Timeline
from .findings import Findings
from .judge import Judge
from .operands import Operands
from .script import Script
from .shadow import Operation
from .steps import (
    KEPT_SIGNALS,
    Await,
    AwaitFlag,
    AwaitMark,
    AwaitWord,
    Callback,
    ClearFlag,
    Flag,
    Mark,
    Reach,
    Run,
    SetFlag,
    Step,
    WriteWord,
)

HELD_STEPS = 1 << 18
"""The most steps behind one wait. The wait is then taken to follow all that has been submitted."""

Job = Iterator[int]
"""A generator that does a little at a time, and yields the effort that this took."""


class Checker:
    """Its generator methods are jobs. Give each to `add`, and run `working` until it ends."""

    def __init__(self, findings: Findings) -> None:
        self.operands = Operands()
        self.judge = Judge(findings.add)
        self._jobs: deque[Job] = deque()
        self._timelines: dict[Timeline, None] = {}
        self._held: dict[Timeline, deque[Step]] = {}
        """The steps of each timeline that is held at a wait, from that wait on."""
        self._waiters: dict[Hashable, dict[Timeline, None]] = {}
        self._woken: deque[Timeline] = deque()

    def add(self, job: Job) -> None:
        self._jobs.append(job)

    def working(self) -> Job:
        """Does the jobs in order. Several processes may run this at once, and share the work."""
        while self._jobs:
            if (effort := next(self._jobs[0], None)) is None:
                self._jobs.popleft()
            else:
                yield effort

    def submitting(self, steps: Iterable[tuple[Timeline, Step]]) -> Job:
        for timeline, step in steps:
            self._timelines[timeline] = None
            if (held := self._held.get(timeline)) is not None:
                held.append(step)
                if len(held) > HELD_STEPS:
                    self._stop_waiting(timeline)
                    held[0] = AwaitMark(None)
                    self._woken.append(timeline)
                yield 1
            elif not (yield from self._taking(timeline, step)):
                self._held[timeline] = deque([step])
            if self._woken:
                yield from self._resuming()

    def ending_wait(self, timeline: Timeline, wait: AwaitFlag | AwaitWord) -> Job:
        """The real stream has got past the wait."""
        wait.has_ended = True
        if timeline in self._held and self._held[timeline][0] is wait:
            self._stop_waiting(timeline)
            self._woken.append(timeline)
            yield from self._resuming()

    def learning(self, marks: Iterable[Mark | None]) -> Job:
        """The host knows that streams have passed the marks. None is a mark of a stranger's."""
        for mark in marks:
            for moment in self._everything() if mark is None else filter(None, [mark.moment]):
                yield from self.judge.learning(moment)

    def accessing(self, operation: Operation, callback: Mark | None) -> Job:
        """The host uses memory, perhaps from within a blocking callback."""
        for shadow, footprint, is_write, *_ in operation.uses:
            if not is_write:
                # It may be polling a word, and then knows what came before the value that it sees.
                for _, moment in [*shadow.words.get(footprint.start, ())]:
                    yield from self.judge.learning(moment)
        yield from self.judge.accessing(operation, callback.moment if callback else None)

    def clearing(self, flag: Flag) -> Job:
        """The host clears the flag."""
        flag.records.clear()
        yield 1

    def cancelling(self, timeline: Timeline) -> Job:
        """The stream's work is over or thrown away, so none of it can race any more."""
        if timeline in self._held:
            self._stop_waiting(timeline)
            held = self._held.pop(timeline)
            while held:
                if type(step := held.popleft()) is Reach:
                    yield from self._taking(timeline, step)
                yield 1
        yield from self.judge.learning(Moment(timeline, timeline.tick, {}))
        yield from self._resuming()

    def closing(self, timeline: Timeline) -> Job:
        yield from self.cancelling(timeline)
        self._timelines.pop(timeline, None)
        timeline.clock = {}

    def forgetting(self, script: Script) -> Job:
        for lane in script.lanes.values():
            yield from self.closing(lane)
        yield from script.emptying()

    def _taking(self, timeline: Timeline, step: Step) -> Generator[int, None, bool]:
        """Takes a step, unless it is a wait that must hold the timeline."""
        match step:
            case Run(operation, _, is_replay):
                yield from self.judge.running(operation, timeline, is_replay)
            case Reach(mark):
                mark.moment = timeline.now()
                self._wake(mark)
            case Callback(mark):
                mark.moment = timeline.advance()
            case SetFlag(flag):
                flag.records.append(timeline.now())
                self._wake(flag)
            case ClearFlag(flag):
                flag.records.clear()
            case WriteWord(word, value):
                shadow, offset = word.shadow, word.footprint.start
                if offset not in shadow.words and len(shadow.words) == KEPT_SIGNALS:
                    del shadow.words[next(iter(shadow.words))]
                values = shadow.words.setdefault(offset, deque(maxlen=KEPT_SIGNALS))
                values.append((value, timeline.advance()))
                yield from shadow.writing(word.footprint)
                self._wake(_signal(step))
            case _:
                moments = yield from self._finding_causes(timeline, step)
                if moments is None:
                    self._waiters.setdefault(_signal(step), {})[timeline] = None
                    return False
                for moment in moments:
                    timeline.wait_for(moment)
                    yield 1 + len(timeline.clock) // 8
        yield 1
        return True

    def _finding_causes(
        self, timeline: Timeline, wait: Await
    ) -> Generator[int, None, list[Moment] | None]:
        """The moments that a wait is sure to follow, or None if nothing ends it yet."""
        if isinstance(wait, AwaitMark):
            if wait.mark is None:
                return self._everything()
            return wait.mark.moment and [wait.mark.moment]
        if isinstance(wait, AwaitFlag):
            if record := _record_for(wait.flag, wait.consumes, timeline.now()):
                return [record]
            return self._everything() if wait.has_ended else None
        if write := _write_for(wait, timeline.now()):
            return [write]
        return (yield from self.judge.finding_writes(wait.word)) if wait.has_ended else None

    def _everything(self) -> list[Moment]:
        """What an order that the checker cannot see may have put first."""
        return [each.now() for each in self._timelines]

    def _wake(self, signal: Hashable) -> None:
        self._woken.extend(self._waiters.pop(signal, ()))

    def _stop_waiting(self, timeline: Timeline) -> None:
        signal = _signal(self._held[timeline][0])
        del self._waiters[signal][timeline]
        if not self._waiters[signal]:
            del self._waiters[signal]

    def _resuming(self) -> Job:
        while self._woken:
            timeline = self._woken.popleft()
            held = self._held[timeline]
            while held and (yield from self._taking(timeline, held[0])):
                held.popleft()
            if not held:
                del self._held[timeline]


def _signal(step: Step) -> Hashable:
    """What a wait waits for, or a write signals."""
    if isinstance(step, AwaitWord | WriteWord):
        return step.word.shadow, step.word.footprint.start
    assert isinstance(step, AwaitMark | AwaitFlag)
    return step.mark if isinstance(step, AwaitMark) else step.flag


def _record_for(flag: Flag, consumes: bool, waiter: Moment) -> Moment | None:
    """The first record is enough to let a waiter go, so only that one is sure to come before."""
    records = flag.records
    if not consumes:
        return records[0] if records else None
    while len(records) > 1 and waiter.follows(records[1]) and records[1].follows(records[0]):
        records.popleft()  # Both came before the wait, and set the flag only once.
    return records.popleft() if records else None


def _write_for(wait: AwaitWord, waiter: Moment) -> Moment | None:
    """The first value that meets the wait, among those that the waiter could still see."""
    found = None
    for value, moment in reversed(wait.word.shadow.words.get(wait.word.footprint.start, ())):
        if wait.is_met(value):
            found = moment
        if waiter.follows(moment):
            break
    return found
