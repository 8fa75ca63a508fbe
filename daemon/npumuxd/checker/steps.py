"""The steps of a stream, as the checker sees them, and the objects that they signal through."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from .clocks import Moment
from .shadow import Operation, Use

KEPT_SIGNALS = 256
"""How many unconsumed records a flag remembers, and how many values a word."""


@dataclass(eq=False, slots=True)
class Mark:
    """A place in a stream, such as one record of an event."""

    moment: Moment | None = None
    """It is unknown for as long as the stream is held at an earlier wait."""


@dataclass(eq=False, slots=True)
class Flag:
    """A notify, or an event whose waiters look at a flag. A wait may come before its record."""

    records: deque[Moment] = field(default_factory=lambda: deque(maxlen=KEPT_SIGNALS))
    """Those since it was last cleared, less those that waits have consumed."""


class Run(NamedTuple):
    operation: Operation
    is_copy: bool = False
    is_replay: bool = False


class Reach(NamedTuple):
    mark: Mark


class SetFlag(NamedTuple):
    flag: Flag


class ClearFlag(NamedTuple):
    flag: Flag


class WriteWord(NamedTuple):
    """Streams and the host may watch the word, so writing it is a signal and never a race."""

    word: Use
    value: int


class Callback(NamedTuple):
    """It counts as a command, so that the commands after it can be told from those before."""

    mark: Mark


@dataclass(eq=False, slots=True)
class AwaitMark:
    mark: Mark | None
    """None if a process that is not checked records it."""


@dataclass(eq=False, slots=True)
class AwaitFlag:
    flag: Flag
    consumes: bool
    has_ended: bool = False
    """Whether the real stream has got past it, perhaps for a reason that the checker cannot see."""


@dataclass(eq=False, slots=True)
class AwaitWord:
    word: Use
    is_met: Callable[[int], object]
    has_ended: bool = False


Await = AwaitMark | AwaitFlag | AwaitWord
Step = Run | Reach | SetFlag | ClearFlag | WriteWord | Callback | Await
