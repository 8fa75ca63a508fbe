"""What `npumux check` can find in a program, and how it says where."""

from enum import StrEnum
from typing import Any, NamedTuple


class FindingKind(StrEnum):
    RACE = "race"
    EARLY_READ = "early-read"
    EARLY_WRITE = "early-write"
    UNINITIALISED = "uninitialised"
    FREED = "freed"
    UNSUPPORTED = "unsupported"
    WORKSPACE = "workspace"
    OVERFLOW = "overflow"


class Frame(NamedTuple):
    """One frame of a call stack: a line of Python source, or an address in native code."""

    file: bytes
    """The path of the source file, or of the executable or library."""
    line: int
    """Zero for native code."""
    address: int = 0
    """For native code, the address of the call as the file's debug information counts it."""


CallSite = tuple[Frame, ...]
"""Where a program made a call, innermost frame first. It is empty if that is unknown."""


class Culprit(NamedTuple):
    """One of the calls that a finding is about."""

    role: str
    """What it did to the memory, such as "read", "write" or "free". It may be empty."""
    operation: str
    site: tuple[Frame, ...]


class Finding(NamedTuple):
    kind: str
    """A `FindingKind`."""
    message: str
    advice: str
    """What to add or change."""
    culprits: tuple[Culprit, ...]
    times: int = 1


PARTS: tuple[Any, ...] = (Frame, Culprit, Finding)
