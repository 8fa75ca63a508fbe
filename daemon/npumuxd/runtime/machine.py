"""The simulated machine: what is configured, and what all tenants share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from npumux_protocol.chip import NAME
from npumux_protocol.messages import HOST

from ..effects import Effect
from ..scheduler.device import Level
from ..scheduler.policies.policy import Policy
from ..scheduler.policies.priority import Priority
from ..scheduler.scheduler import Scheduler
from .exports import Exports
from .kernel_cache import KernelCache
from .memory import Memory
from .value_waits import ValueWaits


@dataclass(frozen=True)
class Config:
    memory_bytes: int
    """Of each device."""
    pinned_bytes: int
    devices: int = 2
    threads: int = 1
    policy: Callable[[], Policy] = Priority
    level: Level = Level.MIDWAY
    chip: str = NAME
    max_processes: int | None = None
    """On one device."""


class Machine:
    def __init__(self, config: Config, first_handle: int, key_seed: bytes) -> None:
        self.config = config
        self.effects: list[Effect] = []
        self.scheduler = Scheduler(config.devices, config.policy, config.level, self.effects)
        capacities = dict.fromkeys(range(config.devices), config.memory_bytes)
        self.memory = Memory({**capacities, HOST: config.pinned_bytes}, self.effects)
        self.processes: Counter[int] = Counter()
        """The tenants that have a context on each device."""
        self.exports = Exports(key_seed)
        self.value_waits = ValueWaits(self.scheduler, self.effects)
        self.kernels = KernelCache(self.scheduler, self.effects)
        self.handles = count(first_handle, 16)
        """Never used twice, so a stale handle or another tenant's is always refused."""
