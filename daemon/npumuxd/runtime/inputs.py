"""What the server tells the pure core. `effects.py` has what the core asks for in return."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from npumux_protocol.messages import Message
from npumux_protocol.settings import Settings

from ..compiler.jobs import Outcome
from ..effects import EngineId, Libraries, TenantId
from ..scheduler.stream import Nanoseconds
from .access.rules import Identity


@dataclass(slots=True)
class TenantAttached:
    tenant: TenantId
    pid: int
    settings: Settings
    identity: Identity = field(default_factory=Identity)


@dataclass(slots=True)
class TenantLeft:
    tenant: TenantId


@dataclass(slots=True)
class Received:
    tenant: TenantId
    requests: Sequence[Message]


@dataclass(slots=True)
class EngineReported:
    engine: EngineId
    finished: int
    error: str = ""
    ends: Sequence[Nanoseconds] = ()
    remark: Sequence[str] = ()
    """The fields of a `Remark` about the last command that finished, if there is one."""


@dataclass(slots=True)
class EngineLost:
    engine: EngineId
    finished: int
    cause: str


@dataclass(slots=True)
class LaneUsed:
    """A lane has closed, after its engine finished these launches."""

    tenant: TenantId
    stream: int
    launches: int
    latest: int
    """The number of the last of them."""
    busy_ns: Nanoseconds


@dataclass(slots=True)
class LaneAdopted:
    """A lane has closed while its engine was running this packed `LaneLaunch`."""

    tenant: TenantId
    stream: int
    request: bytes


@dataclass(slots=True)
class WordRead:
    token: int
    word: int


@dataclass(slots=True)
class Compiled:
    serial: int
    outcome: Outcome


@dataclass(slots=True)
class LibrariesLoaded:
    libraries: Libraries
    error: str = ""


@dataclass(slots=True)
class HostIsShort:
    """The daemon is short of descriptors or address space, so freed memory must not be kept."""


Input = (
    TenantAttached
    | TenantLeft
    | Received
    | EngineReported
    | EngineLost
    | LaneUsed
    | LaneAdopted
    | WordRead
    | Compiled
    | LibrariesLoaded
    | HostIsShort
)
