"""A job is the processes of one user that share one weight, one cap and one memory quota."""

from collections.abc import Callable, Mapping
from typing import Any

from npumux_protocol.settings import Settings
from npumux_protocol.sizes import format_size

from ...scheduler.stream import Account, Hints, Team
from .quota import Quota

_UNASKED = Settings("")
_AS_FLAG: dict[str, Callable[[Any], str]] = {
    "weight": lambda weight: f"--weight {weight:g}",
    "cap": lambda cap: f"--cap {cap * 100:g}" if cap else "--cap none",
    "quota_bytes": lambda size: f"--memory {format_size(size)}",
}
SHARED = frozenset(_AS_FLAG)
"""The settings of which a job has only one. Each process has its own priority and deadline."""


class Job:
    """The first process that asks for a shared setting decides it, until an order changes it."""

    def __init__(self, name: str, team: Team | None) -> None:
        self.name = name
        self.hints = Hints(team=team)
        """They pay for the turns of all of the job's streams, and the cap is counted on them."""
        self.quota = Quota()
        self.members: set[Account] = set()
        self.is_suspended = False
        self.fixed: set[str] = set()
        """What an administrator has decided for the whole job, as in `Account.fixed`."""
        self._decided: set[str] = set()
        self._first_asked: dict[str, Any] = {}

    def undecided(self, asked: Settings) -> dict[str, Any]:
        """The shared settings that a process would decide by joining."""
        return {name: each for name, each in _shared(asked).items() if name not in self._decided}

    def objections(self, asked: Settings) -> list[str]:
        """Why a process will not get what it asks for.

        A child that only inherits the job's first settings has asked for nothing new.
        """
        return [
            f"job {self.name!r} already runs with {_AS_FLAG[name](self._value(name))}, "
            f"so this process's {_AS_FLAG[name](each)} is not used"
            for name, each in _shared(asked).items()
            if name in self._decided
            and each not in (self._value(name), self._first_asked.get(name))
        ]

    def join(self, account: Account, asked: Settings) -> None:
        self._first_asked = _shared(asked) | self._first_asked
        self.change(self.undecided(asked))
        self.members.add(account)
        account.job, account.is_suspended = self.hints, self.is_suspended
        account.fixed |= self.fixed
        for name in self._decided & vars(self.hints).keys():
            setattr(account.hints, name, self._value(name))

    def change(self, changes: Mapping[str, Any]) -> None:
        """Changes settings for all members, and for those that join later."""
        self._decided |= changes.keys()
        for name, value in changes.items():
            if name == "quota_bytes":
                self.quota.limit = value
            else:
                for hints in (self.hints, *(each.hints for each in self.members)):
                    setattr(hints, name, value)

    def _value(self, name: str) -> Any:
        return self.quota.limit if name == "quota_bytes" else getattr(self.hints, name)


def _shared(asked: Settings) -> dict[str, Any]:
    values = {name: getattr(asked, name) for name in _AS_FLAG}
    return {name: each for name, each in values.items() if each != getattr(_UNASKED, name)}
