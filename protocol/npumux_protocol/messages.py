"""Every message between a daemon and its clients. The build turns them into C++ structs.

On the wire a message is the msgpack array `[kind, [field, ...]]`, where `kind` is its place in
`MESSAGES`. `Hello` and `Refused` never change or move: any two versions can tell each other
that they differ.
"""

from enum import IntEnum
from typing import Any, NamedTuple, get_args

from . import aipp, findings, images, models
from .findings import Finding, Frame

Values = tuple[Any, ...]

# The control socket: a question, then its answer.


class Hello(NamedTuple):
    protocol: str


class Refused(NamedTuple):
    """The answer to a question that failed, or the daemon's last words on a connection."""

    code: int
    message: str


class Granted(NamedTuple):
    """The answer to a question that needs no other, and the end of a list."""


class Variable(NamedTuple):
    name: str
    value: bytes


class Survey(NamedTuple):
    """Ask what devices there are, without becoming a tenant."""

    environment: tuple[Variable, ...]


class Inventory(NamedTuple):
    chip: str
    devices: int


class Attach(NamedTuple):
    """Become a tenant until this socket closes or the process dies. Carries its pidfd."""

    program: bytes
    environment: tuple[Variable, ...]
    command_lines: tuple[bytes, ...] = ()
    """The start of the process's own and of its parent's, from which a script's name is read."""


class Attached(NamedTuple):
    """Carries three listening sockets: for commands, for notices, and for lanes to engines."""


class OpenSegment(NamedTuple):
    """Ask for the memfd behind one of the tenant's segments."""

    address: int


class Hold(NamedTuple):
    """Keep the daemon from leaving as idle while a process lives. Carries its pidfd."""


class ChooseDevices(NamedTuple):
    """Ask how to show a program these devices, or the least loaded one. Carries its pidfd."""

    devices: tuple[int, ...]
    environment: tuple[Variable, ...]
    busy: tuple[int, ...]
    """How busy the asker has just seen each device to be, in percent."""


class DevicesChosen(NamedTuple):
    visible: str
    """The value for `ASCEND_RT_VISIBLE_DEVICES`."""


class Inspect(NamedTuple):
    """Ask for a row for the kernel cache, and for each device and tenant."""


class DeviceStatus(NamedTuple):
    id: int
    chip: str
    policy: str
    preempt: int
    memory_used: int
    memory_total: int
    busy_seconds: float
    floor: float | None
    fault: str = ""
    """The injected fault that it is suffering from, if any."""


class DeviceMemory(NamedTuple):
    """What a tenant holds on a device where it has a context."""

    device: int
    used: int


class TenantStatus(NamedTuple):
    id: int
    name: str
    pid: int
    priority: int
    memory_used: int
    memory_pinned: int
    memory_quota: int | None
    streams: int
    queued: int
    device_seconds: float
    preemptions: int
    device_memory: tuple[DeviceMemory, ...]
    weight: float
    cap: float | None
    deadline_seconds: float | None
    suspended: bool
    deadline_misses: int
    wait_seconds: float
    waits: Values
    """Pairs of a bucket of `waits` and its count."""
    uid: int
    job: str = ""
    collective: str = ""
    """The collective in which it has waited longest, and for which ranks, if it waits."""


class CacheStatus(NamedTuple):
    """The daemon's kernel cache. Hits in a tenant's own cache are not counted."""

    kernels: int
    compiling: int
    hits: int
    misses: int
    joins: int


class Order(NamedTuple):
    """One of set, set-stream, suspend, resume, evict and policy, with values as they are typed."""

    verb: str
    tenant: str = ""
    """The tenant's id or name, or a job's name. A value called `job` asks for a whole job."""
    values: tuple[Variable, ...] = ()
    stream: int = 0
    """In place of those, a stream of the tenant."""


class Trace(NamedTuple):
    """Ask for the next spans. The first question begins the trace."""

    is_last: bool = False
    """Whether to record no more. What is recorded can still be asked for."""


class SpanKind(IntEnum):
    RUN = 0
    READY = 1
    WAIT = 2
    RECORD = 3


class Span(NamedTuple):
    kind: int
    tenant: int
    tenant_name: str
    device: int
    stream: int
    name: str
    start_ns: int
    end_ns: int
    link: int
    """Shared by a wait and the record that ended it."""


class Spans(NamedTuple):
    spans: tuple[Span, ...]
    unread: int
    dropped: int


class ListFindings(NamedTuple):
    """Ask for the findings about the user's checked tenants, from this one on."""

    first: int = 0


class FindingPage(NamedTuple):
    findings: tuple[Finding, ...]
    total: int
    dropped: int
    """How many findings came after the daemon had no room for more."""


# The command socket. One frame holds one of these. A `ticket` names a slot of the shim's pool,
# where the answer is awaited.


class Builtin(IntEnum):
    """Kernels that every tenant has without compiling them."""

    COPY = 1
    """Addresses: target, source. Scalars: bytes a row, rows, and the pitch of each end."""
    FILL = 2
    """Addresses: target. Scalars: bytes, value, bytes of the value."""


class Launch(NamedTuple):
    stream: int
    kernel: int
    addresses: bytes
    """Native 64-bit words, inputs first. As one string they cost the daemon one object."""
    scalars: bytes
    """A packed array that only the engine reads, or nothing. A super kernel's events, as words."""
    origin: int = 0
    """The launching thread's id, then 32 bits of task id: what an exception callback is told."""


class Launches(NamedTuple):
    """A batch of one thread's launches. It has a list for each field, which is quick to check."""

    stream: int
    kernels: tuple[int, ...]
    addresses: tuple[bytes, ...]
    scalars: tuple[bytes, ...]
    origin: int = 0
    """The first launch's origin. Each later one's is 1 more."""


class LaneLaunch(NamedTuple):
    """A `Launch` that is sent to an engine. If the lane closes first, the daemon is sent it too."""

    number: int
    stream: int
    kernel: int
    addresses: bytes
    scalars: bytes
    origin: int


class RecordEvent(NamedTuple):
    stream: int
    event: int


class WaitEvent(NamedTuple):
    stream: int
    event: int


class Follow(NamedTuple):
    """Ask for an `EventRecord` once the target's work so far is done. Needs no credit.

    A stream gets a following event behind its last command, and a context one in each of its
    streams. An event needs none: the command that records it is its own following event.
    """

    ticket: int
    target: int
    wants_lane: bool = False


class Unfollow(NamedTuple):
    """Say that a ticket's answer was not delivered to the program, and will not be.

    The wait timed out, was interrupted or was cancelled. The daemon withdraws it, and keeps any
    fault or callback that it answered with for the next waiter. The work goes on.
    """

    ticket: int


class Call(NamedTuple):
    """Serve one of `c_api.functions.CALLS` for a thread whose current context is given."""

    ticket: int
    function: int
    context: int
    arguments: Values
    thread: int = 0
    """The calling thread's pthread id."""


class CallbackReturned(NamedTuple):
    stream: int
    callback: int


class Form(IntEnum):
    """What there is to compile."""

    PACKED = 0
    """A `KernelSpec`."""
    JSON = 1
    """The same from Python, which cannot count on having msgpack."""
    OUTLINE = 2
    """A `fusion.Outline` over kernels that are compiled already."""
    MODEL = 3
    """A `models.ModelCall`."""
    IMAGE = 4
    """An `images.ImageCall`."""


class Compile(NamedTuple):
    """Ask for a kernel. The reply has its id, its name, each operand's bytes, and its facts."""

    ticket: int
    spec: bytes
    form: int = Form.PACKED.value
    kernels: tuple[int, ...] = ()


class Release(NamedTuple):
    kernel: int


class Discard(NamedTuple):
    """Destroy a handle, or free a block, once the work queued on these streams is done."""

    target: int
    streams: tuple[int, ...]


class Site(NamedTuple):
    """Says which thread made the requests that follow, and where. Only checked tenants send it."""

    thread: int
    """The thread's pthread id."""
    frames: tuple[Frame, ...]
    client: str = ""
    """What the program is written with: "torch_npu", "acl" for other Python, or "" if native."""


class PlainTransfer(NamedTuple):
    """Tells the checker of a copy or fill that the calling thread carries out itself.

    The fields are those of a `Builtin` kernel's launch. The address of pageable memory is zero.
    """

    kernel: int
    addresses: bytes
    scalars: bytes


class HostAccess(NamedTuple):
    """Tells the checker that the program's own code has touched pinned memory."""

    address: int
    """The device address of the first byte."""
    size: int
    is_write: bool


class Complaint(NamedTuple):
    """A finding that the shim has made itself, about the current call."""

    kind: str
    operation: str
    message: str
    advice: str


class TensorSpec(NamedTuple):
    dtype: int
    """Undefined for an operand that is left out."""
    format: int
    dims: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements. Empty for a contiguous tensor."""
    constant: bytes | None = None
    """The elements of an input that is in host memory. They become part of the kernel."""


class AttributeSpec(NamedTuple):
    name: str
    value: Values
    """The value, as the only item. For an `aclScalar` from C it is the dtype."""


class Interface(IntEnum):
    ACLOP = 0
    ACLNN = 1
    PYTHON = 2
    """Either's operators, with all but tensors given by keyword, and outputs that are inferred."""


class KernelSpec(NamedTuple):
    interface: int
    name: str
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    attributes: tuple[AttributeSpec, ...]
    infers: bool = False
    """Whether the outputs are to be worked out, in place of being given."""


# The notice socket. One frame holds an array of these, to be applied in order.


class Reply(NamedTuple):
    ticket: int
    code: int
    message: str
    context: int
    """The calling thread's current context from now on."""
    results: Values


class EventRecord(NamedTuple):
    """The answer to a `Follow`: the work is done, or has failed with this code."""

    ticket: int
    code: int
    message: str
    reached_ns: int


class Advisory(NamedTuple):
    """A line for the program's standard error."""

    text: str


class WatchOpened(NamedTuple):
    """Asks a checked tenant to watch the pinned rows of a copy that is not known to have finished.

    The shim sends a `HostAccess` for the first touch that conflicts with the copy.
    """

    watch: int
    address: int
    width: int
    height: int
    pitch: int
    is_written: bool
    """Whether the copy writes the rows, so that the host may not even read them."""


class WatchClosed(NamedTuple):
    watch: int


class LaneOpened(NamedTuple):
    """Until the tenant next sends the daemon anything, it may send launches to this engine."""

    ticket: int
    """That of the `Follow` which asked for it."""
    stream: int
    engine: int
    number: int
    """The first launch's number. Each later one's is 1 more."""


class LaneClosed(NamedTuple):
    """The engine takes no more launches."""


class Credit(NamedTuple):
    stream: int
    commands: int


class ContextOpened(NamedTuple):
    context: int
    device: int
    visible_device: int
    """The number by which the tenant knows the device."""
    default_stream: int


class ContextChanged(NamedTuple):
    context: int
    is_capturing: bool
    code: int
    """What every launch fails with, once a failure has stopped the context."""
    message: str


class StreamOpened(NamedTuple):
    stream: int
    context: int


class EventOpened(NamedTuple):
    event: int
    waitable: bool


class HandleClosed(NamedTuple):
    handle: int


class BlockOpened(NamedTuple):
    address: int
    size: int
    device: int
    """`HOST` for pinned memory."""
    segment: int
    """Zero for imported memory, which only engines map."""
    segment_size: int
    is_mapping: bool = False
    """Whether it is physical memory mapped into a reservation, which is then its segment."""


class BlockClosed(NamedTuple):
    address: int


class SegmentClosed(NamedTuple):
    address: int


HOST = -1

Question = (
    Survey | Attach | OpenSegment | Hold | ChooseDevices | Inspect | Order | Trace | ListFindings
)
Answer = (
    Granted
    | Inventory
    | Attached
    | DevicesChosen
    | DeviceStatus
    | TenantStatus
    | CacheStatus
    | Spans
    | FindingPage
)
Request = (
    Launch
    | Launches
    | LaneLaunch
    | RecordEvent
    | WaitEvent
    | Follow
    | Unfollow
    | Call
    | CallbackReturned
    | Compile
    | Release
    | Discard
    | Site
    | PlainTransfer
    | HostAccess
    | Complaint
)
Notice = (
    Reply
    | EventRecord
    | Advisory
    | WatchOpened
    | WatchClosed
    | LaneOpened
    | LaneClosed
    | Credit
    | ContextOpened
    | ContextChanged
    | StreamOpened
    | EventOpened
    | HandleClosed
    | BlockOpened
    | BlockClosed
    | SegmentClosed
)
Message = Hello | Refused | Question | Answer | Request | Notice

MESSAGES: tuple[Any, ...] = get_args(Message)
PARTS: tuple[Any, ...] = (
    Variable,
    DeviceMemory,
    Span,
    TensorSpec,
    AttributeSpec,
    KernelSpec,
    *models.PARTS,
    *aipp.PARTS,
    *images.PARTS,
    *findings.PARTS,
)
"""Records that travel inside messages, each after those that it holds."""
