"""What is configured for engines, for as long as the daemon runs."""

from typing import NamedTuple

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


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
