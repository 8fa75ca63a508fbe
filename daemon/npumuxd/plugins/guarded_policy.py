"""Wraps a policy from another package, so that its bugs neither end the daemon nor stall work."""

import logging
from collections.abc import Callable
from math import ceil
from typing import TypeVar

from ..scheduler.policies.policy import Policy, Turn
from ..scheduler.policies.priority import Priority
from ..scheduler.stream import Nanoseconds, Stream

T = TypeVar("T")

log = logging.getLogger(__name__)


class Guarded(Policy):
    """Forwards to the policy until it first fails, and to the `priority` policy from then on."""

    def __init__(self, name: str, kind: Callable[[], Policy]) -> None:
        self.name = name
        self._policy = kind()
        self._ready: dict[Stream, None] = {}
        self._now: Nanoseconds = 0
        if not isinstance(self._policy, Policy):
            raise TypeError("it is not a npumuxd.policy.Policy")

    def ready(self, stream: Stream, now: Nanoseconds) -> None:
        self._now = now
        self._try(lambda policy: policy.ready(stream, now))
        self._ready[stream] = None

    def blocked(self, stream: Stream, now: Nanoseconds) -> None:
        self._try(lambda policy: policy.blocked(stream, now))
        del self._ready[stream]

    def changed(self, stream: Stream, now: Nanoseconds) -> None:
        self._try(lambda policy: policy.changed(stream, now))

    def charged(self, stream: Stream, duration: Nanoseconds, now: Nanoseconds) -> None:
        self._try(lambda policy: policy.charged(stream, duration, now))

    def choose(self) -> Stream | None:
        return self._try(self._choice_of)

    def turn(self, stream: Stream) -> Turn | None:
        return self._try(lambda policy: _whole(policy.turn(stream)))

    def _choice_of(self, policy: Policy) -> Stream | None:
        if (stream := policy.choose()) not in (self._ready or [None]):
            raise ValueError("it chose no ready stream")
        return stream

    def _try(self, call: Callable[[Policy], T]) -> T:
        try:
            return call(self._policy)
        except Exception:
            log.exception("the policy %r failed, and priority takes its place", self.name)
        self.name, self._policy = f"priority ({self.name} failed)", Priority()
        for stream in self._ready:
            self._policy.ready(stream, self._now)
        return call(self._policy)


def _whole(turn: Turn | None) -> Turn | None:
    return turn and Turn(ceil(turn.yield_in), turn.stop_in and ceil(turn.stop_in))
