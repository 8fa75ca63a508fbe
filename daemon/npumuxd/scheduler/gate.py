"""Keeps capped and suspended tenants from a device, whatever its policy would choose."""

from dataclasses import dataclass
from math import ceil
from weakref import WeakKeyDictionary

from .stream import Hints, Nanoseconds, Stream, Team

CAP_PERIOD_NS = 50_000_000
"""A capped tenant that is flat out runs once, and rests once, in this time."""


@dataclass(slots=True)
class _Budget:
    """It is earned at the capped rate, and spent while the device is held."""

    cap: float
    left: float
    as_of: Nanoseconds
    rests_until: Nanoseconds = 0

    @property
    def most(self) -> float:
        return self.cap * (1 - self.cap) * CAP_PERIOD_NS

    def at(self, now: Nanoseconds) -> float:
        return min(self.left + self.cap * (now - self.as_of), self.most)

    def spend(self, duration: Nanoseconds, now: Nanoseconds) -> None:
        """What is overspent, where a command cannot be stopped, is made up by a longer rest."""
        self.left, self.as_of = self.at(now - duration) - (1 - self.cap) * duration, now
        if self.left < 1:
            self.rests_until = now + ceil((self.most - self.left) / self.cap)

    def time_left(self, now: Nanoseconds) -> Nanoseconds:
        return 0 if now < self.rests_until else ceil(self.at(now) / (1 - self.cap))


class Gate:
    def __init__(self) -> None:
        self._budgets: WeakKeyDictionary[Hints | Team, _Budget] = WeakKeyDictionary()

    def time_left(self, stream: Stream, now: Nanoseconds) -> Nanoseconds | None:
        """For how long the stream may hold the device. None is for ever."""
        if stream.account.is_suspended:
            return 0
        if not _is_capped(stream):
            return None
        return min(budget.time_left(now) for budget in self._budgets_of(stream))

    def opens_at(self, stream: Stream) -> Nanoseconds | None:
        """For a stream that has no time left."""
        if stream.account.is_suspended:
            return None
        return max(budget.rests_until for budget in self._budgets_of(stream))

    def charge(self, stream: Stream, duration: Nanoseconds, now: Nanoseconds) -> None:
        if _is_capped(stream):
            for budget in self._budgets_of(stream):
                budget.spend(duration, now)

    def _budgets_of(self, stream: Stream) -> list[_Budget]:
        """A stream is under its own cap, its job's or else its tenant's, and its user's."""
        account, budgets = stream.account, []
        own = None if stream.hints is account.hints else stream.hints
        for party in (own, account.job or account.hints, account.hints.team):
            if party is not None and party.cap is not None:
                if party not in self._budgets or self._budgets[party].cap != party.cap:
                    self._budgets[party] = _Budget(party.cap, CAP_PERIOD_NS, 0)
                budgets.append(self._budgets[party])
        return budgets


def _is_capped(stream: Stream) -> bool:
    hints = stream.account.hints
    return bool(stream.hints.cap or hints.cap or (hints.team and hints.team.cap))
