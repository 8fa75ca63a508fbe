"""What is configured for engines, for as long as the daemon runs."""

from typing import NamedTuple


class Placement(NamedTuple):
    """How a device computes."""

    threads: int = 1
    cpus: tuple[int, ...] = ()
    """Empty for those that the daemon has."""


class EngineSettings(NamedTuple):
    placements: tuple[Placement, ...]
    """By device."""
    scratch_bytes: int
    is_shared: bool
    """Whether the daemon may come to serve users who do not trust each other."""
