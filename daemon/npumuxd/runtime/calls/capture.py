"""Beginning and ending a capture, and running what it stored."""

import json

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import CaptureMode, CaptureStatus
from npumux_protocol.limits import REPLAYS_PER_TENANT

from ...effects import Compute
from ...scheduler.stream import Action, Command
from ..streams.capture import Capture, Replay
from .caller import Caller, invalid, look_up
from .dispatch import serves

_TASKS_A_PAGE = 512


@serves("aclmdlRICaptureBegin")
def begin(caller: Caller, handle: int, mode: int) -> None:
    tenant, stream = caller.tenant, caller.own_stream(handle)
    if mode not in list(CaptureMode):
        raise invalid(f"{mode} is not an aclmdlRICaptureMode")
    if stream is stream.context.default_stream:
        raise AclError(Code.RT_FEATURE_NOT_SUPPORT, "a default stream cannot capture")
    stream.refuse_if_capturing()
    if len(tenant.replays) == REPLAYS_PER_TENANT:
        message = f"this process holds {REPLAYS_PER_TENANT} captures (destroy some)"
        raise AclError(Code.RT_NO_MODEL_RESOURCE, message)
    replay = Replay(next(tenant.machine.handles), stream.context)
    tenant.replays[replay.handle] = replay
    stream.context.captures.add(Capture(replay, stream, mode, caller.thread))
    tenant.context_changed(stream.context)


@serves("aclmdlRICaptureEnd")
def end(caller: Caller, handle: int) -> int:
    stream = caller.own_stream(handle)
    capture = stream.capture
    if capture is None:
        raise AclError(Code.RT_STREAM_NOT_CAPTURED, "the stream is not capturing")
    if capture.origin is not stream:
        raise AclError(Code.RT_STREAM_CAPTURE_UNMATCHED, "the capture began in another stream")
    try:
        if capture.mode != CaptureMode.RELAXED and capture.thread != caller.thread:
            raise AclError(Code.RT_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture")
        capture.check_complete()
    except AclError:
        caller.tenant.close_replay(capture.replay)
        raise
    caller.tenant.end_capture(capture)
    return capture.replay.handle


@serves("aclmdlRICaptureGetInfo")
def get_info(caller: Caller, handle: int) -> tuple[int, int]:
    capture = caller.own_stream(handle).capture
    if capture is None:
        return CaptureStatus.NONE, 0
    status = CaptureStatus.ACTIVE if capture.fault is None else CaptureStatus.INVALIDATED
    return status, capture.replay.handle


@serves("check_capture_allows")
def check_capture_allows(caller: Caller, thread_mode: int) -> None:
    if any(each.forbids_blocking(caller.thread, thread_mode) for each in caller.context.captures):
        raise AclError(
            Code.RT_CAPTURE_MODE_NOT_SUPPORT,
            "a capture is in progress, and would not hold this call (use its asynchronous form, "
            "or relax the mode with aclmdlRICaptureThreadExchangeMode)",
        )


@serves("check_uncaptured")
def check_uncaptured(caller: Caller, handle: int) -> None:
    if caller.stream(handle).capture is not None:
        raise invalid("a copy of pageable memory cannot be captured (use aclrtMallocHost)")


@serves("aclmdlRIExecuteAsync")
def execute(caller: Caller, replay_handle: int, handle: int) -> None:
    replay, stream = complete(caller, replay_handle), caller.open_queue(handle)
    if replay.context is not stream.context:
        raise AclError(Code.RT_MODEL_CONTEXT, "it was captured in another context")
    stream.refuse_if_capturing()
    replay.launch(stream)
    caller.wait_for_room(stream)


@serves("aclmdlRIDestroy")
def destroy(caller: Caller, handle: int) -> None:
    replay = complete(caller, handle)
    caller.after([replay.latest], lambda: caller.tenant.close_replay(replay))


@serves("aclmdlRIDebugJsonPrint")
def describe(caller: Caller, handle: int, first: int) -> tuple[bytes, int]:
    """A page of trace events, and where the next one starts: zero after the last."""
    commands, end = complete(caller, handle).commands, first + _TASKS_A_PAGE
    events = [
        {"name": _name(each), "ph": "X", "pid": 0, "tid": 0, "ts": index, "dur": 1}
        for index, each in enumerate(commands[first:end], first)
        if each is not None
    ]
    text = "".join(f"{',' if each['ts'] else ''}\n{json.dumps(each)}" for each in events)
    return text.encode(), end if end < len(commands) else 0


def _name(command: Command) -> str:
    if type(command) is Compute:
        return command.kernel.name
    return "callback" if type(command) is Action else type(command).__name__


def complete(caller: Caller, handle: int) -> Replay:
    replay = look_up(caller.tenant.replays, handle, "captured model")
    if replay.capture is not None:
        raise AclError(Code.RT_MODEL_CAPTURED, "its capture has not ended")
    return replay
