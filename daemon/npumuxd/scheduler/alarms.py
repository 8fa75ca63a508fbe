"""Things to do at a given time."""

from bisect import bisect_left, insort
from collections.abc import Callable
from itertools import count

from .stream import Alarm, Nanoseconds


class Alarms:
    """A cancelled alarm goes at once, so that it never wakes an idle daemon."""

    def __init__(self) -> None:
        self.due: list[Alarm] = []
        """Earliest first."""
        self._actions: dict[Alarm, Callable[[], None]] = {}
        self._serials = count()

    def set(self, at: Nanoseconds, action: Callable[[], None]) -> Alarm:
        alarm = Alarm(at, next(self._serials))
        insort(self.due, alarm)
        self._actions[alarm] = action
        return alarm

    def cancel(self, alarm: Alarm | None) -> None:
        if alarm is not None and alarm in self._actions:
            del self._actions[alarm], self.due[bisect_left(self.due, alarm)]

    def ring(self, now: Nanoseconds) -> None:
        while self.due and self.due[0].at <= now:
            self._actions.pop(self.due.pop(0))()
