"""Virtual time for some devices: the daemon's scheduler, and the events of the tenants' hosts."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count

from npumuxd.plugins.policies import find_policy
from npumuxd.scheduler.device import Level
from npumuxd.scheduler.scheduler import Scheduler
from npumuxd.scheduler.stream import Account

from ..spec import Devices

NEVER = 1 << 62


class Clock:
    def __init__(self, spec: Devices, devices: int) -> None:
        policy = find_policy(spec.policy, spec.floor)
        self.scheduler = Scheduler(devices, policy, Level(spec.preempt), [])
        self.now = 0
        self.actors = count()
        """Numbers for those who set events. Events at the same time happen in that order."""
        self.switch = spec.switch
        self.last_holders: list[Account | None] = [None] * devices
        """Whose work each device ran last. It is kept only if a switch costs something."""
        self._events: list[tuple[int, int, Callable[[], None]]] = []
        self._is_undecided = False

    def call_at(self, time: int, actor: int, action: Callable[[], None]) -> None:
        """An actor may have only one event at a time."""
        heappush(self._events, (time, actor, action))

    def will_submit(self) -> None:
        """Call this in an event before it changes any stream."""
        if self.scheduler.now != self.now:
            self.scheduler.advance(self.now)
        self._is_undecided = True

    def run_until(self, end: int) -> None:
        scheduler, events = self.scheduler, self._events
        while True:
            now = min(events[0][0], end) if events else end
            if (deadline := scheduler.deadline) is not None:
                self.now = now = min(deadline, now)
                scheduler.advance(now)
            else:  # The devices are idle, and need not hear of time until they get work.
                self.now = now
            while events and events[0][0] <= now:
                heappop(events)[2]()
            if self._is_undecided:
                self._is_undecided = False
                scheduler.decide()
            if self.switch:
                self._charge_switches()
            is_due = scheduler.deadline == now or (events and events[0][0] <= now)
            if now == end and not is_due:
                break
        scheduler.advance(end)
        for device in scheduler.devices:
            device.charge(end)

    def _charge_switches(self) -> None:
        """A tenant that takes a device over from another has that much more to run."""
        for number, device in enumerate(self.scheduler.devices):
            holder, last = device.holder, self.last_holders[number]
            if holder is not None and holder.flight is not None and holder.account is not last:
                self.last_holders[number] = holder.account
                if last is not None:
                    holder.flight.spent_ns -= self.switch
