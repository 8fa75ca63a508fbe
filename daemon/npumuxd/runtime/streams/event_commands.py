"""Recording, waiting for and resetting an event, inside a capture or out of one."""

from functools import partial

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import EventFlag

from ...checker import steps
from ...scheduler.stream import Clear, Fence, Nanoseconds, Record, Wait
from .capture import capture_of
from .events import Event, EventKind, EventState
from .stream import TenantStream


def record(stream: TenantStream, event: Event, is_external: bool = False) -> None:
    capture = capture_of(stream)
    if capture is None or is_external or event.flags == EventFlag.EXTERNAL:
        stream.submit_external(partial(_record, event))
    else:
        _check_capturable(event)
        if event.is_waitable:
            event.captured = capture.record(stream)


def wait(
    stream: TenantStream, event: Event, timeout_ns: Nanoseconds = 0, is_external: bool = False
) -> None:
    if not event.is_waitable:
        message = "a stream can wait only for an ACL_EVENT_SYNC event"
        raise AclError(Code.RT_FEATURE_NOT_SUPPORT, message)
    is_external = is_external or event.flags == EventFlag.EXTERNAL
    if is_external or (stream.capture is None and not event.is_capturing):
        timeout_ns = timeout_ns or stream.owner.wait_timeout_ns
        stream.submit_external(partial(_wait, event, timeout_ns), waits=True)
    else:
        _wait_in_capture(stream, event)


def reset(stream: TenantStream, event: Event) -> None:
    if event.kind is EventKind.EXTENDED or not event.is_waitable:
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            "only an ACL_EVENT_SYNC event, and none from aclrtCreateEventExWithFlag, can be reset",
        )
    if stream.capture is not None and event.flags != EventFlag.EXTERNAL:
        _check_capturable(event)
    if check := stream.check:
        check.submit(steps.ClearFlag(event.state.signal_for(check.owner).flag))
    stream.submit(Clear(event.state.flag))


def set_flag(state: EventState, stream: TenantStream) -> None:
    if check := stream.check:
        check.submit(steps.SetFlag(state.signal_for(check.owner).flag))
    stream.submit(Record(state.flag))


def await_flag(state: EventState, wait: Wait, stream: TenantStream) -> None:
    if check := stream.check:
        report_end = check.await_flag(state.signal_for(check.owner).flag, wait.clears)
        stream.submit(wait)
        stream.submit(report_end)
    else:
        stream.submit(wait)


def _record(event: Event, stream: TenantStream) -> None:
    event.captured, event.position = None, stream.submitted
    if event.kind is EventKind.FLAGGED and event.is_waitable:
        set_flag(event.state, stream)
    event.state.latest = Fence()
    if check := stream.check:
        signal = event.state.signal_for(check.owner)
        signal.record, signal.mark = event.state.latest, check.mark()
    stream.submit(Record(event.state.latest))


def _wait(event: Event, timeout_ns: Nanoseconds, stream: TenantStream) -> None:
    state, check = event.state, stream.check
    if event.kind is EventKind.FLAGGED:
        await_flag(state, Wait(state.flag, event.handle, timeout_ns), stream)
    else:
        if check and state.latest:
            check.submit(steps.AwaitMark(state.signal_for(check.owner).mark_of(state.latest)))
        stream.submit(Wait(state.latest or Fence(reached_ns=0), event.handle, timeout_ns))
    if check:
        state.signal_for(check.owner).awaited = check.mark()


def _wait_in_capture(stream: TenantStream, event: Event) -> None:
    _check_capturable(event)
    if event.captured is None or not event.is_capturing:
        if event.state.latest is not None or event.captured is not None:
            raise AclError(
                Code.RT_CAPTURE_DEPENDENCY, "the event was recorded outside this capture"
            )
        return
    capture = event.captured.capture
    if stream.is_default:
        raise AclError(Code.RT_STREAM_CAPTURE_IMPLICIT, "a default stream cannot join a capture")
    if stream.capture not in (None, capture) or stream.context is not capture.origin.context:
        capture.fault = "a stream of another capture or context waited for one of its events"
        raise AclError(Code.STREAM_CAPTURE_CONFLICT, capture.fault)
    capture.wait(stream, event.captured)


def _check_capturable(event: Event) -> None:
    if event.kind is not EventKind.EXTENDED or event.flags == EventFlag.IPC:
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            "a capture takes only ACL_EVENT_EXTERNAL events, and Ex events other than IPC ones",
        )
