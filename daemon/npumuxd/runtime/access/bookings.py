"""Programs that have been sent to a device, and have yet to use it.

A program may take seconds to start. Without bookings, all that are started together would find
the same device idle.
"""

from collections import defaultdict
from dataclasses import dataclass


@dataclass(eq=False)
class Booking:
    device: int
    memory_bytes: int


class Bookings:
    def __init__(self) -> None:
        self._waiting: defaultdict[int, dict[Booking, int]] = defaultdict(dict)
        """Each device's bookings, oldest first, with the user who made each."""

    def on(self, device: int) -> list[Booking]:
        return [*self._waiting[device]]

    def add(self, booking: Booking, uid: int) -> None:
        self._waiting[booking.device][booking] = uid

    def cancel(self, booking: Booking) -> None:
        self._waiting[booking.device].pop(booking, None)

    def redeem(self, device: int, uid: int) -> None:
        """A process of this user has begun to use the device, so it counts in place of one."""
        own = (each for each, owner in self._waiting[device].items() if owner == uid)
        if booking := next(own, None):
            self.cancel(booking)
