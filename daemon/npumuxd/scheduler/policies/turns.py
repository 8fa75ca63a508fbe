"""Turns among equals. They go to tenants first, so more streams win nothing."""

from weakref import WeakKeyDictionary

from ..stream import Hints, Nanoseconds, Stream
from .fair_queue import SLICE_NS, FairQueue
from .policy import Turn


class _Siblings(FairQueue[Stream]):
    """They never stop each other midway: each would need its own engine."""

    started: Stream | None = None


class Turns:
    def __init__(self) -> None:
        self.members: dict[Stream, Hints] = {}
        self._payers = FairQueue[Hints]()
        self._siblings: dict[Hints, _Siblings] = {}
        self._resting: WeakKeyDictionary[Hints, _Siblings] = WeakKeyDictionary()

    def join(self, stream: Stream, payer: Hints, weight: float) -> None:
        self.members[stream] = payer
        if payer not in self._siblings:
            resting = self._resting.get(payer)
            if resting is None:
                resting = self._resting[payer] = _Siblings()
            self._siblings[payer] = resting
            self._payers.join(payer, weight)
        self._payers.weigh(payer, weight)
        self._siblings[payer].join(stream)

    def leave(self, stream: Stream) -> None:
        payer = self.members.pop(stream)
        siblings = self._siblings[payer]
        siblings.leave(stream)
        if siblings.started is stream:
            siblings.started = None
        if not siblings:
            del self._siblings[payer]
            self._payers.leave(payer)

    def charge(self, stream: Stream, duration: Nanoseconds) -> None:
        payer = self.members[stream]
        siblings = self._siblings[payer]
        siblings.charge(stream, duration)
        siblings.started = stream
        self._payers.charge(payer, duration)

    def first(self) -> Stream:
        siblings = self._siblings[self._payers.first()]
        if siblings.started is not None and siblings.started.flight is not None:
            return siblings.started
        return siblings.first()

    def turn(self, stream: Stream) -> Turn | None:
        if len(self.members) == 1:
            return None
        payer = self.members[stream]
        siblings = self._siblings[payer]
        if len(self._siblings) == 1:
            return Turn(siblings.until_ahead(stream, SLICE_NS))
        yield_in = self._payers.until_ahead(payer, SLICE_NS)
        if len(siblings) > 1:
            yield_in = min(yield_in, siblings.until_ahead(stream, SLICE_NS))
        return Turn(yield_in, stop_in=self._payers.until_ahead(payer, 2 * SLICE_NS))
