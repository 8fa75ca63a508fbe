"""What the daemon and an engine say to each other, over a socket and through a shared page."""

from typing import NamedTuple

from npumux_protocol.messages import Values
from npumux_protocol.wire import Codec

from ..compiler.kernel import Recipe

PAGE_BYTES = 16
PAUSE = 0
"""The word of the shared page that the daemon sets to end a batch after its running command."""
FINISHED = 1
"""The word in which the engine counts finished commands. It outlives a crash."""


class Started(NamedTuple):
    """An engine's first word. Carries its pidfd."""


class Map(NamedTuple):
    """Carries the segment's memfd."""

    address: int
    size: int
    offset: int


class Unmap(NamedTuple):
    address: int


class Define(NamedTuple):
    kernel: int
    name: str
    recipe: Recipe


class Forget(NamedTuple):
    """Drop every kernel defined so far."""


class Run(NamedTuple):
    commands: Values
    """For each: its kernel, its addresses and its scalars."""
    is_timed: bool


class Report(NamedTuple):
    finished: int
    error: str
    ends: Values
    """When each finished, if they were timed."""


Order = Started | Map | Unmap | Define | Forget | Run | Report
CODEC: Codec[Order] = Codec((Started, Map, Unmap, Define, Forget, Run, Report))
