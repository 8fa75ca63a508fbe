"""The baseline: what tenants get from a device that nobody arbitrates."""

from collections import OrderedDict

from ..stream import Nanoseconds, Stream
from .policy import Policy, Turn


class Alternate(Policy):
    """Ready streams run one command each, in rotation, whatever their urgency."""

    name = "none"

    def __init__(self) -> None:
        self._rotation: OrderedDict[Stream, None] = OrderedDict()
        self._last: Stream | None = None

    def ready(self, stream: Stream, now: Nanoseconds) -> None:
        self._rotation[stream] = None

    def blocked(self, stream: Stream, now: Nanoseconds) -> None:
        del self._rotation[stream]
        if stream is self._last:
            self._last = None

    def changed(self, stream: Stream, now: Nanoseconds) -> None:
        """It keeps its place."""

    def charged(self, stream: Stream, duration: Nanoseconds, now: Nanoseconds) -> None:
        """A long command and a short one count alike."""

    def choose(self) -> Stream | None:
        if self._last is not None:
            self._rotation.move_to_end(self._last)
        self._last = next(iter(self._rotation), None)
        return self._last

    def turn(self, stream: Stream) -> Turn | None:
        return Turn(yield_in=0) if len(self._rotation) > 1 else None
