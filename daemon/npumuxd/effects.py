"""What the pure core asks the server to do. The server does it in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from npumux_protocol.findings import CallSite
from npumux_protocol.messages import Notice

from .compiler.jobs import Job
from .compiler.kernel import Kernel

TenantId = int
EngineId = int
Libraries = frozenset[str]
"""The extras that an engine has."""


class Compute(NamedTuple):
    """A command that an engine runs."""

    kernel: Kernel
    addresses: bytes
    scalars: bytes
    origin: int = 0
    """The thread and task id of its launch."""
    epoch: int = 0
    """How many frees its tenant had made by then."""
    site: CallSite = ()
    """Where a checked tenant launched it."""


@dataclass(slots=True)
class StartEngine:
    engine: EngineId
    tenant: TenantId
    libraries: Libraries = frozenset()


@dataclass(slots=True)
class LoadLibraries:
    """Get ready to start engines that have these, and report it."""

    libraries: Libraries


@dataclass(slots=True)
class RunBatch:
    """The engine answers with one report, or is lost."""

    engine: EngineId
    device: int
    commands: Sequence[Compute]
    is_timed: bool = False
    """Whether the report is to say when each command ended."""


@dataclass(slots=True)
class OfferLane:
    """Until the next step, the tenant may send this stream's launches to this idle engine."""

    tenant: TenantId
    ticket: int
    stream: int
    device: int
    engine: EngineId
    kernels: dict[int, int]
    """The kernels that may run there: the engine's id for each of the tenant's."""


@dataclass(slots=True)
class PauseEngine:
    """End the batch after the running command."""

    engine: EngineId


@dataclass(slots=True)
class StopEngine:
    """Freeze the engine in the middle of its command."""

    engine: EngineId


@dataclass(slots=True)
class ContinueEngine:
    engine: EngineId


@dataclass(slots=True)
class KillEngine:
    """The engine is reported lost once it can no longer write to memory."""

    engine: EngineId


@dataclass(slots=True)
class AddSegment:
    tenant: TenantId
    address: int
    size: int
    is_physical: bool = False
    """Whether engines map it only where `MapSegment` says."""


@dataclass(slots=True)
class MapSegment:
    """Map all of a physical segment into a reservation, until `DropSegment` names this window."""

    tenant: TenantId
    window: int
    segment: int
    address: int
    reservation: int
    reservation_size: int


@dataclass(slots=True)
class OpenFile:
    """Make the file of a segment that only engines are going to map."""

    tenant: TenantId
    address: int


@dataclass(slots=True)
class LendSegment:
    """Make part of one tenant's segment a segment of another's, for its engines alone."""

    tenant: TenantId
    address: int
    size: int
    lender: TenantId
    segment: int
    offset: int


@dataclass(slots=True)
class ReadWord:
    """Read 64 bits of a segment, and give them to the core with this token."""

    token: int
    tenant: TenantId
    segment: int
    offset: int


@dataclass(slots=True)
class DropSegment:
    tenant: TenantId
    address: int


@dataclass(slots=True)
class StartCompiling:
    """The compile process takes one job at a time, and its outcome comes with this number."""

    serial: int
    job: Job


@dataclass(slots=True)
class KillCompiler:
    pass


@dataclass(slots=True)
class Tell:
    tenant: TenantId
    notice: Notice


class Evict(NamedTuple):
    """Disconnect a tenant that the core no longer serves."""

    tenant: TenantId
    reason: str
    bug: Exception | None = None
    """The unexpected exception that caused this, for the log."""


def evicted_for_bug(tenant: TenantId, bug: Exception) -> Evict:
    return Evict(tenant, f"serving it raised {bug!r:.300}, which is a bug in npumux", bug)


@dataclass(slots=True)
class TenantClosed:
    """A tenant that left has been taken apart, so no later effect needs its segments."""

    tenant: TenantId


EngineEffect = StartEngine | RunBatch | PauseEngine | StopEngine | ContinueEngine | KillEngine
MemoryEffect = AddSegment | OpenFile | MapSegment | LendSegment | DropSegment | ReadWord
TenantEffect = Tell | OfferLane | Evict | TenantClosed
Effect = EngineEffect | LoadLibraries | MemoryEffect | StartCompiling | KillCompiler | TenantEffect
