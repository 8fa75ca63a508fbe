"""The instructions that a live workload's runner sends to each of its tenants."""

from pathlib import Path
from typing import NamedTuple

from .arrivals import Member


class Plan(NamedTuple):
    member: Member
    seed: int
    warmup: int
    duration: int
    sizes: dict[int, int]
    """For each stated duration that is to be computed, the side of the matrices that take it."""
    folder: Path
    """The folder to which the workload's paths are relative."""
