"""The simulated machine: what is configured, and what all tenants share."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from npumux_protocol.chip import DEFAULT_CHIP, Chip
from npumux_protocol.messages import HOST

from ..effects import Effect
from ..scheduler.device import Level
from ..scheduler.policies.policy import Policy
from ..scheduler.policies.priority import Priority
from ..scheduler.scheduler import Scheduler
from ..scheduler.tracer import Tracer
from .access.bookings import Bookings
from .access.exports import Exports
from .access.rules import Rules
from .collectives.communicators import Directory
from .faults.injector import Injector
from .kernels.cache import KernelCache
from .kernels.libraries import LibraryLoads
from .memory.pool import MemoryPool
from .streams.stream import TenantStream
from .streams.value_waits import ValueWaits


@dataclass(frozen=True)
class DeviceConfig:
    memory_bytes: int
    policy: Callable[[], Policy] = Priority
    level: Level = Level.MIDWAY


@dataclass(frozen=True)
class Config:
    devices: tuple[DeviceConfig, ...]
    pinned_bytes: int
    chip: Chip = DEFAULT_CHIP
    max_processes: int | None = None
    """The most tenants that may use one device."""
    max_tenants: int | None = None
    rules: Rules = field(default_factory=Rules)


class Machine:
    def __init__(self, config: Config, first_handle: int, key_seed: bytes) -> None:
        self.config = config
        self.effects: list[Effect] = []
        self.scheduler = Scheduler(len(config.devices), Priority, Level.MIDWAY, self.effects)
        for device, each in zip(self.scheduler.devices, config.devices, strict=True):
            self.scheduler.adopt(device, each.policy(), each.level)
        capacities = dict(enumerate(each.memory_bytes for each in config.devices))
        self.memory = MemoryPool({**capacities, HOST: config.pinned_bytes}, self.effects, key_seed)
        self.processes: Counter[int] = Counter()
        """How many tenants have a context on each device."""
        self.bookings = Bookings()
        self.floors: dict[int, float | None] = {}
        """Each device's floor as of the last order, kept even while its policy has none."""
        self.exports = Exports(key_seed)
        self.communicators = Directory(key_seed)
        self.value_waits = ValueWaits(self.scheduler, self.effects)
        self.kernels = KernelCache(self.scheduler, self.effects, config.chip)
        self.libraries = LibraryLoads(self.effects)
        self.tracer = Tracer()
        self.faults = Injector(self.scheduler)
        self.lane_request: tuple[int, TenantStream] | None = None
        """The ticket and stream of the latest synchronisation that asked for a lane."""
        self.handles = count(first_handle, 16)
        """No handle is used twice, so a stale handle or another tenant's is always refused."""

    @contextmanager
    def retracing(self) -> Iterator[Tracer]:
        """Lets the caller add or remove a reader. The scheduler traces only while there is one."""
        tracer = self.tracer
        if tracer.has_readers:
            self.scheduler.trace(tracer)  # Those who leave get what has run so far.
        yield tracer
        self.scheduler.trace(tracer if tracer.has_readers else None)
