"""The instructions that a live workload's runner sends to each of its tenants."""

from pathlib import Path
from typing import NamedTuple

from .placement import Member
from .spec import Workload


class Instructions(NamedTuple):
    member: Member
    workload: Workload
    sides: dict[int, int]
    """For each stated duration that is to be computed, the side of the matrices that take it."""
    folder: Path
    """The folder to which the workload's paths are relative."""
