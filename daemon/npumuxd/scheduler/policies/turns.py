"""Turns among equals. They go to users, then tenants, so more processes or streams win nothing."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from ..stream import Hints, Nanoseconds, Stream, Team
from .fair_queue import SLICE_NS, FairQueue
from .policy import Turn, shorter

Party = Hints | Team


class _Siblings:
    """One payer's streams. They never stop each other midway: each would need its own engine."""

    def __init__(self) -> None:
        self.weight = 1.0
        self._queue = FairQueue[Stream]()
        self._started: Stream | None = None

    def __len__(self) -> int:
        return len(self._queue)

    def join(self, stream: Stream, _payer: Hints, weight: float) -> None:
        self.weight = weight
        self._queue.join(stream)

    def leave(self, stream: Stream) -> None:
        self._queue.leave(stream)
        if self._started is stream:
            self._started = None

    def charge(self, stream: Stream, duration: Nanoseconds) -> None:
        self._queue.charge(stream, duration)
        self._started = stream

    def first(self) -> Stream:
        if self._started is not None and self._started.flight is not None:
            return self._started
        return self._queue.first()

    def turn(self, stream: Stream) -> Turn | None:
        return Turn(self._queue.until_ahead(stream, SLICE_NS)) if len(self._queue) > 1 else None


class Turns:
    """A team is one party here, and has turns of its own among its payers."""

    def __init__(self, is_team: bool = False) -> None:
        self._is_team = is_team
        self._members: dict[Stream, Party] = {}
        self._parties = FairQueue[Party]()
        self._present: dict[Party, _Siblings | Turns] = {}
        self._known: WeakKeyDictionary[Party, _Siblings | Turns] = WeakKeyDictionary()

    def __len__(self) -> int:
        return len(self._members)

    @property
    def weight(self) -> float:
        return self._parties.total_weight

    def join(self, stream: Stream, payer: Hints, weight: float) -> None:
        party = self._members[stream] = payer if self._is_team else payer.team or payer
        group = self._known.get(party)
        if group is None:
            group = self._known[party] = _Siblings() if party is payer else Turns(is_team=True)
        group.join(stream, payer, weight)
        if party in self._present:
            self._parties.weigh(party, _weight_of(party, group))
        else:
            self._present[party] = group
            self._parties.join(party, _weight_of(party, group))

    def leave(self, stream: Stream) -> None:
        party = self._members.pop(stream)
        group = self._present[party]
        group.leave(stream)
        if group:
            self._parties.weigh(party, _weight_of(party, group))
        else:
            del self._present[party]
            self._parties.leave(party)

    def charge(self, stream: Stream, duration: Nanoseconds) -> None:
        party = self._members[stream]
        self._present[party].charge(stream, duration)
        self._parties.charge(party, duration)
        if type(party) is Team:  # A reload may have changed its weight.
            self._parties.weigh(party, _weight_of(party, self._present[party]))

    def first(self) -> Stream:
        return self._present[self._parties.first()].first()

    def turn(self, stream: Stream) -> Turn | None:
        party = self._members[stream]
        within = self._present[party].turn(stream)
        if len(self._present) == 1:
            return within
        until_ahead = self._parties.until_ahead
        return shorter(within, Turn(until_ahead(party, SLICE_NS), until_ahead(party, 2 * SLICE_NS)))


def _weight_of(party: Party, group: _Siblings | Turns) -> float:
    return min(group.weight, party.weight) if isinstance(party, Team) else group.weight
