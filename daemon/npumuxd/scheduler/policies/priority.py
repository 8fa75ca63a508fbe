"""The default policy."""

from ..stream import Nanoseconds, Stream
from .ranked import Place, Ranked


class Priority(Ranked):
    """The most urgent ready stream runs, and equals take turns by device time."""

    name = "priority"

    def place(self, stream: Stream, now: Nanoseconds) -> Place:
        return Place(stream.urgency, stream.payer)
