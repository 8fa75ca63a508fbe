"""What a device asks of its policy."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from ..stream import Nanoseconds, Stream


class Turn(NamedTuple):
    """How much more device time a stream may have while others wait. Zero or less is none."""

    yield_in: Nanoseconds
    """Until it should give way at the end of a command."""
    stop_in: Nanoseconds | None = None
    """Until it should give way even in the middle of one, if ever."""


def shorter(turn: Turn | None, other: Turn) -> Turn:
    if turn is None:
        return other
    stops = [each for each in (turn.stop_in, other.stop_in) if each is not None]
    return Turn(min(turn.yield_in, other.yield_in), min(stops, default=None))


class Policy(ABC):
    """Orders one device's ready streams. The stream that runs counts as ready."""

    name: str
    floor: float | None = None

    @abstractmethod
    def ready(self, stream: Stream, now: Nanoseconds) -> None:
        """The stream's next command needs the device."""

    @abstractmethod
    def blocked(self, stream: Stream, now: Nanoseconds) -> None:
        """The stream was ready, and is not any more."""

    def changed(self, stream: Stream, now: Nanoseconds) -> None:
        """The ready stream has other hints or backers, or its deadline counts anew."""
        self.blocked(stream, now)
        self.ready(stream, now)

    @abstractmethod
    def charged(self, stream: Stream, duration: Nanoseconds, now: Nanoseconds) -> None:
        """The stream has held the device for this much longer."""

    @abstractmethod
    def choose(self) -> Stream | None:
        """The stream that should have the device if it were free."""

    @abstractmethod
    def turn(self, stream: Stream) -> Turn | None:
        """What is left of this stream's turn, or None if no other stream has a claim."""
