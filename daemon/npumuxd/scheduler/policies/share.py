"""Dividing a device by weight."""

from ..stream import Nanoseconds, Stream
from .ranked import Place, Ranked


class Share(Ranked):
    """Tenants that have work get device time in proportion to their weights.

    A stream that a heavier tenant waits for runs on that tenant's share.
    """

    name = "share"

    def place(self, stream: Stream, now: Nanoseconds) -> Place:
        payer = max((each.payer for each in stream.backers()), key=lambda hints: hints.weight)
        return Place(0, payer, payer.weight)
