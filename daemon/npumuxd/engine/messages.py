"""What the daemon and an engine say to each other, over a socket and through a shared page."""

from typing import NamedTuple

from npumux_protocol.messages import Values
from npumux_protocol.wire import Codec

from ..compiler.kernel import Recipe

PAGE_BYTES = 24
PAUSE = 0
"""The word of the shared page that the daemon sets to end a batch after its running command."""
FINISHED = 1
"""The word in which the engine counts finished commands. It outlives a crash."""
REFUSAL = 2
"""The word that holds an errno, if the engine ended because the host refused it something."""

READY = b"ready"
"""A fork server's one word to the daemon, unless it says why it cannot start."""


class Forked(NamedTuple):
    """The fork server's one word on an engine's socket. Carries the engine's pidfd."""


class Started(NamedTuple):
    """An engine's first word: it now dies with its parent, so it may be stopped."""


class SetPlacement(NamedTuple):
    """Compute with this many threads, on these CPUs, or on all of the daemon's if none is named."""

    threads: int
    cpus: Values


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
    kernels: Values
    addresses: Values
    scalars: Values
    is_timed: bool


class Report(NamedTuple):
    finished: int
    error: str
    ends: Values
    """When each finished, if they were timed."""


EngineMessage = Forked | Started | SetPlacement | Map | Unmap | Define | Forget | Run | Report
CODEC: Codec[EngineMessage] = Codec(
    (Forked, Started, SetPlacement, Map, Unmap, Define, Forget, Run, Report)
)
