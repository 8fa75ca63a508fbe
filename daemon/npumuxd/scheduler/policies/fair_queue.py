"""Taking turns by device time."""

from bisect import insort
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from ..stream import Nanoseconds

SLICE_NS = 3_000_000
"""How far one of several equals may get ahead before it should give way."""

_UNIT_PRICE = 1 << 28
"""Service is a whole number, so that it stays exact however long the daemon runs."""

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class _Standing(Generic[T]):
    member: T | None = None
    """Set only while it is in the queue, so that the standing does not keep it alive."""
    served: int = 0
    owed: int = 0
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

    def __len__(self) -> int:
        return len(self._order)

    def first(self) -> T:
        member = self._order[0].member
        assert member is not None
        return member

    def join(self, member: T, weight: float = 1) -> None:
        """Time away earns one slice at most. What was owed on leaving is kept, or a member
        that leaves after every command would wait a whole turn for each."""
        standing = self._standings.get(member)
        if standing is None:
            standing = self._standings[member] = _Standing(served=self._clock)
        if weight != standing.weight:
            self._reprice(standing, weight)
        standing.member = member
        self._members[member] = standing
        self.total_weight += weight
        one_slice = self._service_in(SLICE_NS)
        credit = min(max(standing.owed, one_slice), 2 * one_slice)
        standing.served = max(standing.served, self._clock - credit)
        insort(self._order, standing, key=_SERVED)

    def leave(self, member: T) -> None:
        standing = self._members.pop(member)
        standing.member = None
        self._order.remove(standing)
        self.total_weight -= standing.weight
        if self._order:
            standing.owed = self._order[0].served - standing.served
        else:
            standing.owed = self.total_weight = 0

    def weigh(self, member: T, weight: float) -> None:
        if weight != self._members[member].weight:
            self.leave(member)
            self.join(member, weight)

    def charge(self, member: T, duration: Nanoseconds) -> None:
        standing = self._members[member]
        standing.served += duration * standing.price
        if len(self._order) > 1:
            self._order.remove(standing)
            insort(self._order, standing, key=_SERVED)
        self._clock = max(self._clock, self._order[0].served)

    def until_ahead(self, member: T, lead: Nanoseconds) -> Nanoseconds:
        """The device time that would put it this far ahead of the first of the others."""
        standing, (first, second) = self._members[member], self._order[:2]
        ahead = standing.served - (second if standing is first else first).served
        return -((ahead - self._service_in(lead)) // standing.price)

    def _service_in(self, duration: Nanoseconds) -> int:
        return duration * round(_UNIT_PRICE * len(self._members) / self.total_weight)

    def _reprice(self, standing: _Standing[T], weight: float) -> None:
        """It stays as far ahead in device time."""
        price = round(_UNIT_PRICE / weight)
        standing.served = self._clock + (standing.served - self._clock) * price // standing.price
        standing.weight, standing.price = weight, price
