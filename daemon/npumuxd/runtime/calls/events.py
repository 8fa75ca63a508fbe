"""Events. The shim sends plain records and waits as commands, and calls here for the rest."""

from npumux_protocol.codes import AclError, Code, unsupported
from npumux_protocol.enums import EventFlag, Progress, RecordedStatus

from ...scheduler.stream import Nanoseconds
from ..streams import event_commands
from ..streams.events import Event, EventKind, EventState
from ..streams.stream import TenantStream
from .caller import Caller, invalid, timeout_ns
from .dispatch import serves

_COMBINABLE = EventFlag.SYNC | EventFlag.CAPTURE_STREAM_PROGRESS | EventFlag.TIME_LINE
_RECORD_NS = 1000
_ALONE = {EventKind.FLAGGED: EventFlag.EXTERNAL, EventKind.EXTENDED: EventFlag.IPC}


@serves("aclrtCreateEvent")
def create_event(caller: Caller) -> int:
    return _create(caller, EventKind.PLAIN, _COMBINABLE)


@serves("aclrtCreateEventWithFlag")
def create_event_with_flag(caller: Caller, flags: int) -> int:
    return _create(caller, EventKind.FLAGGED, flags)


@serves("aclrtCreateEventExWithFlag")
def create_event_ex_with_flag(caller: Caller, flags: int) -> int:
    return _create(caller, EventKind.EXTENDED, flags)


def _create(caller: Caller, kind: EventKind, flags: int) -> int:
    if flags != _ALONE.get(kind):
        if flags in (EventFlag.DEVICE_USE_ONLY, EventFlag.EXTERNAL):
            raise unsupported(f"ACL_EVENT_{EventFlag(flags).name} in this call")
        if not flags or flags & ~_COMBINABLE.value:
            raise invalid(f"{flags:#x} is not a combination of event flags that this call takes")
    event = caller.tenant.events.open(caller.context.device, EventState(), kind, EventFlag(flags))
    return event.handle


@serves("aclrtDestroyEvent")
def destroy_event(caller: Caller, handle: int) -> None:
    caller.tenant.events.close(caller.event(handle))


@serves("aclrtRecordEvent")
def record(caller: Caller, handle: int, stream_handle: int) -> None:
    record_with_flag(caller, handle, stream_handle, 0)


@serves("aclrtRecordEventWithFlag")
def record_with_flag(caller: Caller, handle: int, stream_handle: int, flag: int) -> None:
    event, stream = caller.event(handle), caller.open_queue(stream_handle)
    event_commands.record(stream, event, _is_external(stream, event, flag))
    caller.wait_for_room(stream)


@serves("aclrtResetEvent")
def reset(caller: Caller, handle: int, stream_handle: int) -> None:
    event, stream = caller.event(handle), caller.open_queue(stream_handle)
    event_commands.reset(stream, event)
    caller.wait_for_room(stream)


@serves("aclrtStreamWaitEvent")
def wait(caller: Caller, stream_handle: int, handle: int) -> None:
    wait_with_flag(caller, stream_handle, handle, 0, 0)


@serves("aclrtStreamWaitEventWithTimeout")
def wait_with_timeout(caller: Caller, stream_handle: int, handle: int, seconds: int) -> None:
    wait_with_flag(caller, stream_handle, handle, seconds, 0)


@serves("aclrtStreamWaitEventWithFlag")
def wait_with_flag(
    caller: Caller, stream_handle: int, handle: int, seconds: int, flag: int
) -> None:
    event, stream = caller.event(handle), caller.open_queue(stream_handle)
    event_commands.wait(stream, event, timeout_ns(seconds), _is_external(stream, event, flag))
    caller.wait_for_room(stream)


def _is_external(stream: TenantStream, event: Event, flag: int) -> bool:
    if flag not in (0, 1):
        raise invalid(f"the flag is {flag}, not 0 or 1")
    if flag and (event.kind, event.flags) != (EventKind.EXTENDED, EventFlag.SYNC):
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT, "the flag needs an Ex event with ACL_EVENT_SYNC"
        )
    if flag and stream.capture is None:
        raise AclError(Code.RT_STREAM_NOT_CAPTURED, "the flag is for a stream that is capturing")
    return bool(flag)


@serves("aclrtQueryEventStatus")
def query_event_status(caller: Caller, handle: int) -> int:
    event = _queried(caller, handle)
    if event.state.latest is None:
        is_complete = event.kind is EventKind.EXTENDED
    else:
        is_complete = _is_complete(caller, event.state)
    return RecordedStatus.COMPLETE if is_complete else RecordedStatus.NOT_READY


@serves("aclrtQueryEvent")
def query_event(caller: Caller, handle: int) -> int:
    state = _old_style(_queried(caller, handle)).state
    return Progress.COMPLETE if _is_complete(caller, state) else Progress.NOT_READY


@serves("aclrtQueryEventWaitStatus")
def query_event_wait_status(caller: Caller, handle: int) -> int:
    state = _old_style(_queried(caller, handle)).state
    is_pending = handle in caller.tenant.contexts.event_waits
    if not is_pending and (check := caller.tenant.check):
        check.learn([state.signal_for(check).awaited])
    return Progress.NOT_READY if is_pending else Progress.COMPLETE


def _queried(caller: Caller, handle: int) -> Event:
    event = caller.event(handle)
    event.refuse_if_capturing()
    return event


def _is_complete(caller: Caller, state: EventState) -> bool:
    """A record that was dropped is neither complete nor going to be."""
    if (record := state.latest) is None:
        return True
    if record.cancellation is not None:
        raise AclError(record.cancellation.code, record.cancellation.message)
    if record.reached_ns is not None:
        state.tell_reached(caller.tenant.check)
    return record.reached_ns is not None


def _old_style(event: Event) -> Event:
    if event.kind is EventKind.EXTENDED:
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            "this query does not take an event from aclrtCreateEventExWithFlag",
        )
    return event


@serves("aclrtEventElapsedTime")
def event_elapsed_time(caller: Caller, start: int, end: int) -> float:
    events = _queried(caller, start), _queried(caller, end)
    first, second = _timestamps(caller, *events)
    if first == second and start != end:
        # One step of the daemon passed both. On a chip each record takes some time.
        second += _RECORD_NS if events[0].position <= events[1].position else -_RECORD_NS
    return (second - first) / 1e6


@serves("aclrtEventGetTimestamp")
def event_get_timestamp(caller: Caller, handle: int) -> int:
    return _timestamps(caller, _queried(caller, handle))[0] // 1000


def _timestamps(caller: Caller, *events: Event) -> list[Nanoseconds]:
    if any(event.flags == EventFlag.IPC for event in events):
        raise AclError(Code.RT_FEATURE_NOT_SUPPORT, "an IPC event has no timestamp")
    records = [event.state.latest for event in events if event.state.latest is not None]
    if len(records) < len(events):
        raise AclError(Code.RT_INTERNAL_ERROR, "an event has not been recorded")
    if not all(event.flags & EventFlag.TIME_LINE for event in events):
        raise AclError(Code.RT_EVENT_TIMESTAMP_INVALID, "an event lacks ACL_EVENT_TIME_LINE")
    times = [each.reached_ns for each in records if each.reached_ns is not None]
    if len(times) < len(events):
        raise AclError(
            Code.RT_EVENT_TIMESTAMP_INVALID,
            "an event has not been reached yet (synchronise it first)",
        )
    for event in events:
        event.state.tell_reached(caller.tenant.check)
    return times


@serves("aclrtGetEventId")
def get_id(caller: Caller, handle: int) -> int:
    return caller.event(handle).number


@serves("aclrtGetEventAvailNum")
def get_available(caller: Caller) -> int:
    return caller.resources.events.available
