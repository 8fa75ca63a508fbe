"""The steps of a capture. Each replay takes them anew.

The runtime replays a capture as one sequence, but a chip runs its streams side by side. So each
stream that joined the capture has a timeline of its own here, called its lane.
"""

from collections.abc import Iterator

from .clocks import Timeline
from .steps import AwaitMark, Callback, Mark, Reach, Run, Step


class Script:
    def __init__(self, origin: Timeline) -> None:
        self.steps: list[tuple[Timeline | None, Step]] = []
        """Each has its lane. The capturing stream's have none: they run in the replaying one."""
        self.breaks: list[tuple[int, Timeline | None]] = []
        """For each dependency on outside work, how many steps come before it, and its lane."""
        self.lanes: dict[Timeline, Timeline] = {}
        self.end: Mark | None = None
        """The end of its latest run."""
        self.is_abandoned = False
        """Set once the capture has failed, so that it grows no more."""
        self._origin = origin
        self._marks: dict[Mark, Mark] = {}
        """What stands for each captured mark in the latest run."""

    def store(self, timeline: Timeline, step: Step) -> None:
        if not self.is_abandoned:
            stored = step._replace(is_replay=True) if isinstance(step, Run) else step
            self.steps.append((self._lane(timeline), stored))

    def storing_break(self, timeline: Timeline) -> Iterator[int]:
        self.breaks.append((len(self.steps), self._lane(timeline)))
        yield 1

    def steps_of_run(
        self, runner: Timeline, start: int, end: int
    ) -> Iterator[tuple[Timeline, Step]]:
        for index in range(start, end):
            lane, step = self.steps[index]
            if isinstance(step, Reach):
                self._marks[step.mark] = fresh = Mark()
                step = Reach(fresh)
            elif isinstance(step, AwaitMark) and step.mark is not None:
                step = AwaitMark(self._marks[step.mark])
            elif isinstance(step, Callback):
                step = Callback(Mark())
            yield lane or runner, step

    def emptying(self) -> Iterator[int]:
        while self.steps:
            del self.steps[-16:]
            yield 4
        while self._marks:
            self._marks.popitem()
            yield 1

    def _lane(self, timeline: Timeline) -> Timeline | None:
        if timeline is self._origin:
            return None
        if timeline not in self.lanes:
            self.lanes[timeline] = Timeline(f"captured {timeline.name}", timeline.process)
        return self.lanes[timeline]
