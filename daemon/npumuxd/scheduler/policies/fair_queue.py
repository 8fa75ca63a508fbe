"""Taking turns by device time."""

from bisect import insort
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from ..stream import Nanoseconds

SLICE_NS = 3_000_000
"""How far one of several equals may get ahead before it should give way."""

LONGEST_PAUSE_NS = 250_000_000
"""A member that comes back before the others have had this much device time has only paused."""

_UNIT_PRICE = 1 << 28
"""Service is a whole number, so that it stays exact however long the daemon runs."""

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class _Standing(Generic[T]):
    member: T | None = None
    """Set only while it is in the queue, so that the standing does not keep it alive."""
    served: int = 0
    left_at: Nanoseconds | None = None
    """How much device time the queue had given out when it last left."""
    visit_ns: Nanoseconds = 0
    """The device time that it has had since it joined."""
    usual_visit_ns: Nanoseconds = 0
    """The longest of its recent visits."""
    weight: float = 1
    price: int = _UNIT_PRICE
    """The service that a nanosecond counts as."""


_SERVED = attrgetter("served")


class FairQueue(Generic[T]):
    """Its first member is the one that has been served least, for its weight.

    A slice is that of a member of average weight, so only the weights' ratios matter.
    """

    def __init__(self) -> None:
        self._standings: WeakKeyDictionary[T, _Standing[T]] = WeakKeyDictionary()
        self._members: dict[T, _Standing[T]] = {}
        self._order: list[_Standing[T]] = []
        self.total_weight = 0.0
        self._clock = 0
        """The service of the least served member. It never goes back."""
        self._given_ns: Nanoseconds = 0

    def __len__(self) -> int:
        return len(self._order)

    def first(self) -> T:
        member = self._order[0].member
        assert member is not None
        return member

    def join(self, member: T, weight: float = 1) -> None:
        standing = self._standings.get(member)
        if standing is None:
            standing = self._standings[member] = _Standing(served=self._clock)
        if weight != standing.weight:
            self._reprice(standing, weight)
        standing.member = member
        self._members[member] = standing
        self.total_weight += weight
        standing.served = max(standing.served, self._clock - self._most_owed(standing))
        insort(self._order, standing, key=_SERVED)

    def leave(self, member: T) -> None:
        standing = self._members.pop(member)
        self._order.remove(standing)
        self.total_weight = self.total_weight - standing.weight if self._order else 0
        standing.member, standing.left_at = None, self._given_ns
        standing.usual_visit_ns = max(standing.visit_ns, standing.usual_visit_ns * 7 // 8)
        standing.visit_ns = 0

    def weigh(self, member: T, weight: float) -> None:
        standing = self._members[member]
        if weight != standing.weight:
            self._order.remove(standing)
            self.total_weight += weight - standing.weight
            self._reprice(standing, weight)
            insort(self._order, standing, key=_SERVED)

    def charge(self, member: T, duration: Nanoseconds) -> None:
        standing = self._members[member]
        standing.served += duration * standing.price
        standing.visit_ns += duration
        self._given_ns += duration
        if len(self._order) > 1:
            self._order.remove(standing)
            insort(self._order, standing, key=_SERVED)
        self._clock = max(self._clock, self._order[0].served)

    def until_ahead(self, member: T, lead: Nanoseconds) -> Nanoseconds:
        """The device time that would put it this far ahead of the first of the others."""
        standing, (first, second) = self._members[member], self._order[:2]
        ahead = standing.served - (second if standing is first else first).served
        return -((ahead - self._service_in(lead)) // standing.price)

    def _most_owed(self, standing: _Standing[T]) -> int:
        """How far behind the others a member may be when it joins.

        A program that synchronises pauses after each visit, and the others run meanwhile. To get
        its share it must win that time back, so it may be owed enough to interrupt them at once
        and to run a whole visit. Idleness, on the other hand, earns only a slice.
        """
        if standing.left_at is None or self._given_ns - standing.left_at > LONGEST_PAUSE_NS:
            return self._service_in(SLICE_NS)
        return self._service_in(3 * SLICE_NS) + standing.usual_visit_ns * standing.price

    def _service_in(self, duration: Nanoseconds) -> int:
        return duration * round(_UNIT_PRICE * len(self._members) / self.total_weight)

    def _reprice(self, standing: _Standing[T], weight: float) -> None:
        """It stays as far ahead in device time."""
        price = round(_UNIT_PRICE / weight)
        standing.served = self._clock + (standing.served - self._clock) * price // standing.price
        standing.weight, standing.price = weight, price
