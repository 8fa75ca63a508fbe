"""What most policies share: the highest rank runs at once, and equals take turns."""

from abc import abstractmethod
from bisect import insort
from typing import NamedTuple

from ...effects import TenantId
from ..stream import Hints, Nanoseconds, Stream
from .fair_queue import LONGEST_PAUSE_NS
from .policy import Policy, Turn
from .turns import Turns

_EMPTY_RANKS_KEPT = 64


class Place(NamedTuple):
    rank: float
    """Larger is first."""
    payer: Hints
    """Whose turn the stream takes among its equals."""
    weight: float = 1


class Ranked(Policy):
    def __init__(self) -> None:
        self._places: dict[Stream, Place] = {}
        self._ranks: list[float] = []
        """Those that have ready streams, in rising order."""
        self._turns: dict[float, Turns] = {}
        self._emptied: dict[float, None] = {}
        self._lone: Stream | None = None
        """A stream that has had no rival since it became ready stays out of the queues."""
        self._lone_ns: Nanoseconds = 0
        self._latest_tenant: TenantId | None = None
        self._shared_until: Nanoseconds = 0
        """Until then a rival may only have paused, so that all device time must be counted."""

    @abstractmethod
    def place(self, stream: Stream, now: Nanoseconds) -> Place:
        """Asked when the stream becomes ready, and when its hints or backers change."""

    def ready(self, stream: Stream, now: Nanoseconds) -> None:
        if stream.account.id != self._latest_tenant:
            if self._latest_tenant is not None:
                self._shared_until = now + LONGEST_PAUSE_NS
            self._latest_tenant = stream.account.id
        if (lone := self._lone) is not None:
            self._lone = None
            self._enqueue(lone, self.place(lone, now)).charge(lone, self._lone_ns)
        if self._ranks or now < self._shared_until:
            self._enqueue(stream, self.place(stream, now))
        else:
            self._lone, self._lone_ns = stream, 0

    def blocked(self, stream: Stream, now: Nanoseconds) -> None:
        if stream is self._lone:
            self._lone = None
        else:
            self._dequeue(stream)

    def changed(self, stream: Stream, now: Nanoseconds) -> None:
        if stream is not self._lone and (place := self.place(stream, now)) != self._places[stream]:
            self._dequeue(stream)
            self._enqueue(stream, place)

    def charged(self, stream: Stream, duration: Nanoseconds, now: Nanoseconds) -> None:
        if stream is self._lone:
            self._lone_ns += duration
        else:
            self._turns[self._places[stream].rank].charge(stream, duration)

    def choose(self) -> Stream | None:
        return self._turns[self._ranks[-1]].first() if self._ranks else self._lone

    def turn(self, stream: Stream) -> Turn | None:
        if stream is self._lone:
            return None
        rank = self._places[stream].rank
        return self._turns[rank].turn(stream) if rank == self._ranks[-1] else Turn(0, 0)

    def _enqueue(self, stream: Stream, place: Place) -> Turns:
        rank, payer, weight = self._places[stream] = place
        turns = self._turns.get(rank)
        if turns is None:
            turns = self._turns[rank] = Turns()
        if not turns:
            self._emptied.pop(rank, None)
            insort(self._ranks, rank)
        turns.join(stream, payer, weight)
        return turns

    def _dequeue(self, stream: Stream) -> None:
        rank = self._places.pop(stream).rank
        self._turns[rank].leave(stream)
        if not self._turns[rank]:
            self._ranks.remove(rank)
            # It remembers who is owed time, but some policies never use a rank again.
            self._emptied[rank] = None
            if len(self._emptied) > _EMPTY_RANKS_KEPT:
                oldest = next(iter(self._emptied))
                del self._emptied[oldest], self._turns[oldest]
