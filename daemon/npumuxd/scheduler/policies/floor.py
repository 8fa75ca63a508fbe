"""Priority that starves nobody."""

from itertools import count
from math import ceil
from weakref import WeakKeyDictionary

from ..stream import Hints, Nanoseconds, Stream
from .fair_queue import SLICE_NS
from .policy import Turn, shorter
from .priority import Priority


class Floored(Priority):
    """While the most urgent streams run, the others are owed time, and get it in rotation."""

    def __init__(self, floor: float) -> None:
        super().__init__()
        self.floor = floor
        self._rate = floor / (1 - floor)
        self._owed_ns = 0.0
        self._payee: Stream | None = None
        self._payments = count(1)
        self._last_paid: WeakKeyDictionary[Hints, int] = WeakKeyDictionary()

    def blocked(self, stream: Stream, now: Nanoseconds) -> None:
        super().blocked(stream, now)
        if self._payee is not None and not self._is_low(self._payee):
            self._payee = None

    def charged(self, stream: Stream, duration: Nanoseconds, now: Nanoseconds) -> None:
        super().charged(stream, duration, now)
        if self._is_low(stream) or stream is self._payee:
            self._owed_ns -= duration
        elif len(self._ranks) > 1:
            self._owed_ns += duration * self._rate
        else:
            self._owed_ns = max(self._owed_ns - duration, min(self._owed_ns, 0))
        if self._owed_ns < 1:
            self._payee = None

    def choose(self) -> Stream | None:
        if self._payee is None and self._owed_ns >= SLICE_NS and len(self._ranks) > 1:
            lows = filter(self._is_low, self._places)
            self._payee = min(
                lows, key=lambda each: (self._last_paid.get(each.payer, 0), not each.flight)
            )
            self._last_paid[self._payee.payer] = next(self._payments)
        return self._payee or super().choose()

    def turn(self, stream: Stream) -> Turn | None:
        if stream is self._payee:
            return Turn(ceil(self._owed_ns), ceil(self._owed_ns))
        if len(self._ranks) < 2:
            return super().turn(stream)
        left = ceil((SLICE_NS - self._owed_ns) / self._rate)
        return shorter(super().turn(stream), Turn(left, left))

    def _is_low(self, stream: Stream) -> bool:
        return stream in self._places and self._places[stream].rank < self._ranks[-1]
