"""Favouring short bursts, with no hints."""

from bisect import bisect_right
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ..stream import Hints, Nanoseconds, Stream
from .policy import Turn, shorter
from .ranked import Place, Ranked

STEPS_NS = (5_000_000, 20_000_000, 80_000_000)
"""A tenant drops a rank as its burst passes each of these."""


@dataclass(slots=True)
class _Burst:
    """Device time, less the time since spent idle. So a hog's short pauses do not hide it."""

    length_ns: Nanoseconds = 0
    streams: int = 0
    idle_since: Nanoseconds = 0

    def at(self, now: Nanoseconds) -> Nanoseconds:
        return self.length_ns if self.streams else max(self.length_ns - (now - self.idle_since), 0)


class Feedback(Ranked):
    """The shorter a tenant's burst has been so far, the higher its rank."""

    name = "feedback"

    def __init__(self) -> None:
        super().__init__()
        self._bursts: WeakKeyDictionary[Hints, _Burst] = WeakKeyDictionary()
        self._own: dict[Stream, _Burst] = {}

    def place(self, stream: Stream, now: Nanoseconds) -> Place:
        payer = min(
            (each.payer for each in stream.backers()), key=lambda hints: self._burst(hints).at(now)
        )
        return Place(-bisect_right(STEPS_NS, self._burst(payer).at(now)), payer)

    def ready(self, stream: Stream, now: Nanoseconds) -> None:
        burst = self._own[stream] = self._burst(stream.payer)
        burst.length_ns = burst.at(now)
        burst.streams += 1
        super().ready(stream, now)

    def blocked(self, stream: Stream, now: Nanoseconds) -> None:
        super().blocked(stream, now)
        burst = self._own.pop(stream)
        burst.streams -= 1
        burst.idle_since = now

    def charged(self, stream: Stream, duration: Nanoseconds, now: Nanoseconds) -> None:
        super().charged(stream, duration, now)
        burst = self._paying(stream)
        before, burst.idle_since = burst.at(now - duration), now
        burst.length_ns = min(before + duration, 2 * STEPS_NS[-1])
        if bisect_right(STEPS_NS, before) != bisect_right(STEPS_NS, burst.length_ns):
            for each in list(self._places):
                self.changed(each, now)

    def turn(self, stream: Stream) -> Turn | None:
        turn, length = super().turn(stream), self._paying(stream).length_ns
        if len(self._places) < 2 or length >= STEPS_NS[-1]:
            return turn
        return shorter(turn, Turn(STEPS_NS[bisect_right(STEPS_NS, length)] - length))

    def _paying(self, stream: Stream) -> _Burst:
        return (
            self._burst(self._places[stream].payer) if stream in self._places else self._own[stream]
        )

    def _burst(self, hints: Hints) -> _Burst:
        return self._bursts.get(hints) or self._bursts.setdefault(hints, _Burst())
