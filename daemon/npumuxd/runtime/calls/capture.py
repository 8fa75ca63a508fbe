"""Beginning and ending a capture, and running what it stored."""

import json

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import CaptureMode, CaptureStatus

from ...effects import Compute
from ...scheduler.stream import Action, Command
from ..streams.capture import capture_of
from ..streams.replay import Replay
from .caller import Caller, invalid, look_up
from .dispatch import serves

_TASKS_A_PAGE = 512


@serves("aclmdlRICaptureBegin")
def begin(caller: Caller, handle: int, mode: int) -> None:
    tenant, stream = caller.tenant, caller.own_stream(handle)
    if mode not in list(CaptureMode):
        raise invalid(f"{mode} is not an aclmdlRICaptureMode")
    if stream.is_default:
        raise AclError(Code.RT_FEATURE_NOT_SUPPORT, "a default stream cannot capture")
    stream.refuse_if_capturing()
    tenant.captures.begin(stream, mode, caller.thread)


@serves("aclmdlRICaptureEnd")
def end(caller: Caller, handle: int) -> int:
    stream = caller.own_stream(handle)
    capture = capture_of(stream)
    if capture is None:
        raise AclError(Code.RT_STREAM_NOT_CAPTURED, "the stream is not capturing")
    if capture.origin is not stream:
        raise AclError(Code.RT_STREAM_CAPTURE_UNMATCHED, "the capture began in another stream")
    try:
        if capture.mode != CaptureMode.RELAXED and capture.thread != caller.thread:
            raise AclError(Code.RT_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture")
        capture.check_complete()
    except AclError:
        caller.tenant.captures.destroy(capture.replay)
        raise
    caller.tenant.captures.end(capture.replay)
    return capture.replay.handle


@serves("aclmdlRICaptureGetInfo")
def get_info(caller: Caller, handle: int) -> tuple[int, int]:
    capture = capture_of(caller.own_stream(handle))
    if capture is None:
        return CaptureStatus.NONE, 0
    status = CaptureStatus.ACTIVE if capture.fault is None else CaptureStatus.INVALIDATED
    return status, capture.replay.handle


@serves("check_capture_allows")
def check_capture_allows(caller: Caller, thread_mode: int) -> None:
    context, captures = caller.context, caller.tenant.captures.open.values()
    caller.tenant.process.charge(len(captures) // 8)
    here = (each for each in captures if each.replay.context is context)
    if any(each.forbids_blocking(caller.thread, thread_mode) for each in here):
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
    caller.tenant.process.run(replay.launch(stream))
    caller.wait_for_room(stream)


@serves("aclmdlRIDestroy")
def destroy(caller: Caller, handle: int) -> None:
    replay = complete(caller, handle)
    end = replay.script and replay.script.end

    def finish() -> None:
        if end and (check := caller.tenant.check):
            check.learn([end])
        caller.tenant.captures.destroy(replay)

    caller.after([replay.latest], finish)


@serves("aclmdlRIDebugJsonPrint")
def describe(caller: Caller, handle: int, first: int) -> tuple[bytes, int]:
    """A page of trace events, and where the next one starts: zero after the last."""
    commands, end = complete(caller, handle).commands, first + _TASKS_A_PAGE
    caller.tenant.process.charge(_TASKS_A_PAGE)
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
    replay = look_up(caller.tenant.captures.replays, handle, "captured model")
    if replay in caller.tenant.captures.open:
        raise AclError(Code.RT_MODEL_CAPTURED, "its capture has not ended")
    return replay
