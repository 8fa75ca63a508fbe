"""The settings of engines, which cannot change while the daemon runs."""

from typing import NamedTuple

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Placement(NamedTuple):
    """The threads and CPUs on which a device's commands are computed."""

    threads: int = 1
    cpus: tuple[int, ...] = ()
    """If this is empty, all of the daemon's CPUs are used."""


class EngineSettings(NamedTuple):
    placements: tuple[Placement, ...]
    """One for each device."""
    scratch_bytes: int
    is_shared: bool
    """Whether the daemon has a config file, and so may serve users who distrust each other."""
