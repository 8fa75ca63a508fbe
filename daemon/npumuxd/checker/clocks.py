"""Vector clocks, which say what is ordered before what.

The host has no clock of its own. Whatever it has learned to be finished is ordered before all that
follows, in every thread and process, so each timeline simply notes how much of it that is.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(eq=False, slots=True)
class Timeline:
    """The commands of one stream, numbered from 1 in the order in which they run."""

    name: str
    process: int
    tick: int = 0
    """The number of its latest command."""
    finished: int = 0
    """How many of its commands the host knows to be finished."""
    clock: Mapping[Timeline, int] = field(default_factory=dict)
    """How many commands of each other timeline it has waited for. Moments share it, so it is
    replaced and never changed."""

    def now(self) -> Moment:
        return Moment(self, self.tick, self.clock)

    def advance(self) -> Moment:
        self.tick += 1
        return Moment(self, self.tick, self.clock)

    def wait_for(self, moment: Moment) -> None:
        """Orders its later commands after the moment, and so after all that came before that."""
        clock = {each: tick for each, tick in self.clock.items() if tick > each.finished}
        for each, tick in moment.past():
            if each is not self and tick > max(each.finished, clock.get(each, 0)):
                clock[each] = tick
        self.clock = clock


class Moment(NamedTuple):
    """The point in a timeline just after its command number `tick`."""

    timeline: Timeline
    tick: int
    clock: Mapping[Timeline, int]

    def past(self) -> list[tuple[Timeline, int]]:
        return [(self.timeline, self.tick), *self.clock.items()]

    def horizon(self, other: Timeline) -> int:
        """How many of the other timeline's commands are sure to be finished by this moment."""
        if other is self.timeline:
            return self.tick
        return max(other.finished, self.clock.get(other, 0))

    def follows(self, other: Moment) -> bool:
        return other.tick <= self.horizon(other.timeline)
