"""What a tenant has on one device, for as long as it has a context there."""

from heapq import heappop, heappush

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import EVENTS_PER_DEVICE, NOTIFIES_PER_DEVICE, STREAMS_PER_DEVICE


class IdPool:
    """The small ids of one kind of resource. The lowest free one is given out next."""

    def __init__(self, what: str, limit: int, shortage: Code) -> None:
        self.available = limit
        self._limit = limit
        self._returned: list[int] = []
        self._shortage = shortage, f"all {limit} {what} of the device are in use"

    def take(self) -> int:
        if not self.available:
            raise AclError(*self._shortage)
        self.available -= 1
        return heappop(self._returned) if self._returned else self._limit - self.available - 1

    def give_back(self, number: int) -> None:
        self.available += 1
        heappush(self._returned, number)


class DeviceResources:
    def __init__(self) -> None:
        self.contexts = 0
        self.peers: set[int] = set()
        """The devices whose memory this one may reach."""
        self.has_faulted = False
        self.streams = IdPool("streams", STREAMS_PER_DEVICE, Code.RT_NO_STREAM_RESOURCE)
        self.events = IdPool("events", EVENTS_PER_DEVICE, Code.RT_NO_EVENT_RESOURCE)
        self.notifies = IdPool("notifies", NOTIFIES_PER_DEVICE, Code.RT_NO_NOTIFY_RESOURCE)
