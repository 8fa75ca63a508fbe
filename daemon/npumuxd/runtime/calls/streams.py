"""Streams."""

from npumux_protocol.c_api.layouts import layout
from npumux_protocol.codes import AclError, Code, unsupported
from npumux_protocol.enums import Progress, StreamAttribute, StreamFlag
from npumux_protocol.limits import GREATEST_STREAM_PRIORITY, LEAST_STREAM_PRIORITY

from ...scheduler.stream import Failure
from ..streams.stream import TenantStream
from .caller import Caller, invalid
from .dispatch import serves

_HINTS = StreamFlag.FAST_LAUNCH | StreamFlag.FAST_SYNC | StreamFlag.HUGE
"""Flags that trade the vendor's resources for speed, and change no result."""

_ATTRIBUTE_VALUE = layout("aclrtStreamAttrValue")
_ABORTED = Failure(Code.RT_STREAM_ABORT, "a stream was aborted before its work was done")


@serves("aclrtCreateStream")
def create_stream(caller: Caller) -> int:
    return create_stream_with_config(caller, GREATEST_STREAM_PRIORITY, 0)


@serves("aclrtCreateStreamWithConfig")
def create_stream_with_config(caller: Caller, priority: int, flags: int) -> int:
    if others := flags & ~_HINTS.value:
        raise unsupported(f"stream flags {others:#x}")
    # The parameter is unsigned, but the vendor clamps it as a signed number.
    signed = priority - (1 << 32) if priority >= 1 << 31 else priority
    clamped = min(max(signed, GREATEST_STREAM_PRIORITY), LEAST_STREAM_PRIORITY)
    stream = caller.tenant.contexts.open_stream(caller.context, clamped)
    stream.flags = flags
    return stream.handle


@serves("aclrtDestroyStream")
def destroy_stream(caller: Caller, handle: int) -> None:
    stream = _destroyable(caller, handle)
    caller.after_work([stream], lambda: caller.tenant.contexts.close_stream(stream))


@serves("aclrtDestroyStreamForce")
def destroy_stream_force(caller: Caller, handle: int) -> None:
    stream = _destroyable(caller, handle)
    caller.tenant.contexts.close_stream(stream)
    caller.after([stream.quiet], lambda: None)


def _destroyable(caller: Caller, handle: int) -> TenantStream:
    stream = caller.own_stream(handle)
    if stream.is_default:
        raise AclError(Code.INVALID_PARAM, "a default stream goes only with its context")
    stream.refuse_if_capturing()
    return stream


@serves("aclrtStreamAbort")
def abort_stream(caller: Caller, handle: int) -> None:
    stream = caller.own_stream(handle)
    stream.refuse_if_capturing()
    stream.failure = None
    caller.tenant.contexts.cancel_work(stream, _ABORTED)
    caller.after([stream.quiet], lambda: None)


@serves("aclrtStreamQuery")
def stream_query(caller: Caller, handle: int) -> int:
    stream = caller.stream(handle)
    stream.refuse_if_capturing()
    if stream.check is not None and not stream.queue:
        stream.check.owner.learn([stream.check.mark()])
    return Progress.NOT_READY if stream.queue else Progress.COMPLETE


@serves("aclrtSetStreamFailureMode")
def set_failure_mode(caller: Caller, handle: int, mode: int) -> None:
    context, stops = caller.own_stream(handle).context, bool(mode & 1)
    if context.stops_on_failure and not stops:
        message = "a context that stops on failure cannot go back to continuing"
        raise AclError(Code.RT_FEATURE_NOT_SUPPORT, message)
    context.stops_on_failure = stops


@serves("aclrtSetStreamAttribute")
def set_attribute(caller: Caller, handle: int, attribute: int, packed: bytes) -> None:
    stream = caller.stream(handle)
    value = _ATTRIBUTE_VALUE.unpack(packed)["failureMode"]  # It is the widest of a union.
    if attribute == StreamAttribute.FAILURE_MODE:
        set_failure_mode(caller, handle, value)
    elif attribute in (StreamAttribute.USER_CUSTOM_TAG, StreamAttribute.CACHE_OP_INFO):
        stream.attributes[attribute] = value % (1 << 32)
    elif value % (1 << 32) != _attribute(stream, attribute):
        raise unsupported(f"changing ACL_STREAM_ATTR_{StreamAttribute(attribute).name}")


@serves("aclrtGetStreamAttribute")
def get_attribute(caller: Caller, handle: int, attribute: int) -> bytes:
    return _ATTRIBUTE_VALUE.pack({"failureMode": _attribute(caller.stream(handle), attribute)})


def _attribute(stream: TenantStream, attribute: int) -> int:
    values: dict[int, int] = {
        StreamAttribute.FAILURE_MODE: stream.context.stops_on_failure,
        StreamAttribute.FLOAT_OVERFLOW_CHECK: 0,
        StreamAttribute.USER_CUSTOM_TAG: 0,
        StreamAttribute.CACHE_OP_INFO: 0,
        StreamAttribute.PRIORITY: stream.priority,
        **stream.attributes,
    }
    if attribute not in values:
        raise invalid(f"{attribute} is not an aclrtStreamAttr")
    return values[attribute]


@serves("aclrtStreamGetPriority")
def get_priority(caller: Caller, handle: int) -> int:
    return caller.stream(handle).priority


@serves("aclrtStreamGetId")
def get_id(caller: Caller, handle: int) -> int:
    return caller.stream(handle).number


@serves("aclrtStreamGetFlags")
def get_flags(caller: Caller, handle: int) -> int:
    return caller.stream(handle).flags


@serves("aclrtGetStreamAvailableNum")
def get_available(caller: Caller) -> int:
    return caller.resources.streams.available


@serves("aclrtDeviceGetStreamPriorityRange")
def get_priority_range(_: Caller) -> tuple[int, int]:
    return LEAST_STREAM_PRIORITY, GREATEST_STREAM_PRIORITY
