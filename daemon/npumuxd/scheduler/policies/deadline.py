"""Earliest deadline first."""

from math import inf

from ..stream import Nanoseconds, Stream
from .ranked import Place, Ranked


class Deadline(Ranked):
    """Run the stream whose deadline is nearest. Those that have none take turns in the rest."""

    name = "deadline"

    def place(self, stream: Stream, now: Nanoseconds) -> Place:
        dues = (each.due for each in stream.backers() if each.due is not None)
        return Place(-min(dues, default=inf), stream.payer)
