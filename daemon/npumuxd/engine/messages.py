"""The messages between the daemon and an engine, and the layout of the page that they share."""

from typing import NamedTuple, get_args

from npumux_protocol.chip import DEFAULT_CHIP
from npumux_protocol.limits import BYTES_A_COMMAND
from npumux_protocol.messages import Values
from npumux_protocol.wire import Codec

from ..compiler.kernel import Recipe

PAUSE = 0
"""The index of the word that the daemon sets to end a batch after its running command."""
FINISHED = 1
"""The index of the engine's count of finished commands, which can be read after a crash."""
REFUSAL = 2
"""The index of the errno with which the host refused the engine something, if it did."""
LANE_BUSY = 3
"""The index of two words that hold the time which a lane's finished launches have taken.

The first is for an even number of launches and the second for an odd one, so that the daemon never
reads the word that the engine is writing.
"""
LANE_STARTED = 5
"""The index of the time at which a lane's latest launch began."""
LANE_SIZE = 6
"""The index of that launch's size in bytes."""
LANE_REQUEST = 7
"""The index of the word from which on the page holds that launch, as the tenant packed it."""
LANE_REQUEST_BYTES = 2 * BYTES_A_COMMAND
PAGE_BYTES = 8 * LANE_REQUEST + LANE_REQUEST_BYTES

READY = b"ready"
"""What a fork server sends once it has started. Anything else says why it cannot."""


class Forked(NamedTuple):
    """Sent by the fork server on a new engine's socket, with that engine's pidfd."""


class Started(NamedTuple):
    """An engine's first message. It now dies with its parent, so it is safe to stop it."""


class SetPlacement(NamedTuple):
    """Compute with this many threads, on these CPUs, or on all of the daemon's if none is named."""

    threads: int
    cpus: Values


class Checks(NamedTuple):
    """What to check the tenant's commands for. It is sent once, before the first batch."""

    chip_name: str = DEFAULT_CHIP.name
    is_strict: bool = False
    checks_overflow: bool = False


NO_CHECKS = Checks()


class Map(NamedTuple):
    """Map a segment of device memory. Its memfd comes with the message."""

    address: int
    size: int
    offset: int
    reservation: int = 0
    """For physical memory, the address of the reservation that it is mapped into."""
    reservation_size: int = 0


class Unmap(NamedTuple):
    address: int


class Define(NamedTuple):
    """Remember a kernel under an id, by which `Run` names it."""

    kernel: int
    name: str
    recipe: Recipe


class Forget(NamedTuple):
    """Drop every kernel defined so far."""


class Run(NamedTuple):
    """Run a batch of commands. The first three fields have one item for each command."""

    kernels: Values
    addresses: Values
    scalars: Values
    is_timed: bool


class Report(NamedTuple):
    """The engine's answer to `Run`: how many commands finished, and why the next one failed."""

    finished: int
    error: str
    ends: Values
    """The time at which each command finished, if the batch was timed."""
    remark: Values = ()
    """The fields of a `Remark` about the last command that finished. It ends the batch early."""


class OpenLane(NamedTuple):
    """Take launches from the tenant. The pipe of tokens and the tenant's socket come with it."""

    first: int
    """The number of the first launch."""
    name: int
    """What the tenant knows this engine as."""
    kernels: tuple[tuple[int, int], ...]
    """The tenant's id for each kernel that may run, with its id here."""


class Declined(NamedTuple):
    """The engine has left a lane's launch alone. This wakes the daemon, which closes the lane."""


_Order = SetPlacement | Checks | Map | Unmap | Define | Forget | Run | OpenLane
EngineMessage = Forked | Started | _Order | Report | Declined
CODEC: Codec[EngineMessage] = Codec(get_args(EngineMessage))
