"""The text of each finding: what happened, and what to change, in the program's own terms."""

from typing import NamedTuple

from npumux_protocol.findings import Culprit, Finding, FindingKind
from npumux_protocol.sizes import format_size

from .clocks import Timeline
from .shadow import Operation


class Side(NamedTuple):
    """One of two accesses to the same bytes."""

    operation: Operation
    is_write: bool
    timeline: Timeline | None = None
    """None for the host."""

    @property
    def verb(self) -> str:
        return "writes" if self.is_write else "reads"

    @property
    def culprit(self) -> Culprit:
        return _culprit("write" if self.is_write else "read", self.operation)


class Terms(NamedTuple):
    """How a program that uses one library does what the advice asks for."""

    stream_wait: str
    host_wait: str
    initialise: str
    reuse: str = ""


_TERMS = {
    "": Terms(
        "aclrtRecordEvent(event, first); aclrtStreamWaitEvent(second, event);",
        "aclrtSynchronizeStream(stream);",
        "copy data in, or clear it with aclrtMemset",
    ),
    "acl": Terms(
        "acl.rt.record_event(event, first); acl.rt.stream_wait_event(second, event)",
        "acl.rt.synchronize_stream(stream)",
        "copy data in, or clear it with acl.rt.memset",
    ),
    "torch_npu": Terms(
        "second.wait_stream(first)",
        "stream.synchronize(), or torch.npu.synchronize()",
        "use torch.zeros in place of torch.empty, or fill the whole tensor",
        "\nIf these are different tensors, the allocator has reused the first one's memory: "
        "call tensor.record_stream(first) before dropping it",
    ),
}


def race(earlier: Side, later: Side, size: int) -> Finding:
    """`earlier` is the one that was submitted first."""
    assert earlier.timeline is not None
    terms, first = _terms(later.operation), earlier.timeline.name
    if later.timeline is None:
        second = "a synchronous call"
        advice = f"The call does not wait for streams. Wait for {first} first: {terms.host_wait}"
    elif later.timeline.process != earlier.timeline.process:
        first, second = f"{first} of another process", later.timeline.name
        advice = (
            "Share an IPC event or a notify: record it after the first, and wait for it before "
            "the second. Or synchronise the first process's stream before it tells the other"
        )
    else:
        second = later.timeline.name
        advice = f"Make {second} wait for {first} between the two: {terms.stream_wait}{terms.reuse}"
    also = "also " * (earlier.is_write and later.is_write)
    message = (
        f"{second} {later.verb} {format_size(size)} that {first} {also}{earlier.verb}, "
        "and nothing orders them"
    )
    return Finding(FindingKind.RACE.value, message, advice, (earlier.culprit, later.culprit))


def early_access(queued: Side, host: Side) -> Finding:
    assert queued.timeline is not None
    kind = FindingKind.EARLY_WRITE if host.is_write else FindingKind.EARLY_READ
    stream, doing = queued.timeline.name, "writing" if queued.is_write else "reading"
    message = f"the host {host.verb} pinned memory that {stream} may still be {doing}"
    advice = f"Wait for {stream} first: {_terms(queued.operation).host_wait}"
    return Finding(kind.value, message, advice, (queued.culprit, host.culprit))


def uninitialised(operation: Operation, unwritten: int, total: int) -> Finding:
    if unwritten == total:
        what = f"{format_size(total)} of device memory that nothing has written"
    else:
        what = f"{format_size(total)} of device memory, and nothing has written "
        what += f"{format_size(unwritten)} of it"
    advice = f"Fresh memory holds garbage. Write it first: {_terms(operation).initialise}"
    message, culprit = f"{operation.name} reads {what}", _culprit("read", operation)
    return Finding(FindingKind.UNINITIALISED.value, message, advice, (culprit,))


def freed_early(queued: Side, free: Operation) -> Finding:
    assert queued.timeline is not None
    stream, doing = queued.timeline.name, "writing" if queued.is_write else "reading"
    message = f"memory is freed while {stream} may still be {doing} it"
    advice = f"A free does not wait for streams. Wait for {stream} first: {_terms(free).host_wait}"
    culprits = queued.culprit, _culprit("free", free)
    return Finding(FindingKind.FREED.value, message, advice, culprits)


def freed_before_replay(queued: Side, free: Operation) -> Finding:
    message = f"a replay {queued.verb} memory that has been freed"
    advice = "Keep the memory of a captured model until its last run has finished"
    culprits = queued.culprit, _culprit("free", free)
    return Finding(FindingKind.FREED.value, message, advice, culprits)


def refused_by_chip(operation: Operation, refusal: str) -> Finding:
    advice = "It runs here, but would fail on the chip. Change the call to one that the chip takes"
    return Finding(FindingKind.UNSUPPORTED.value, refusal, advice, (_culprit("", operation),))


def _culprit(role: str, operation: Operation) -> Culprit:
    return Culprit(role, operation.name, operation.site)


def _terms(operation: Operation) -> Terms:
    return _TERMS.get(operation.client, _TERMS[""])
