"""Subscribing threads, queueing callbacks, and handing them to the threads that run them."""

from collections.abc import Callable
from functools import partial

from npumux_protocol.codes import AclError, Code

from ...checker import steps
from ...scheduler.stream import Action, Alarm
from ..streams.callbacks import (
    UNSUBSCRIBED_STREAM,
    Callback,
    CallbackQueue,
    ThreadKind,
    unsubscribed_thread,
)
from ..streams.stream import TenantStream
from .caller import SECOND, Caller
from .dispatch import serves

_FOREVER = -1


@serves("aclrtSubscribeReport")
def subscribe_report(caller: Caller, thread: int, handle: int) -> None:
    caller.tenant.callbacks.subscribe(ThreadKind.REPORT, thread, caller.own_stream(handle))


@serves("aclrtSubscribeHostFunc")
def subscribe_host_functions(caller: Caller, thread: int, handle: int) -> None:
    caller.tenant.callbacks.subscribe(ThreadKind.HOST_FUNCTION, thread, caller.own_stream(handle))


@serves("aclrtUnSubscribeReport")
def unsubscribe_report(caller: Caller, thread: int, handle: int) -> None:
    _unsubscribe(caller, ThreadKind.REPORT, thread, handle)


@serves("aclrtUnSubscribeHostFunc")
def unsubscribe_host_functions(caller: Caller, thread: int, handle: int) -> None:
    _unsubscribe(caller, ThreadKind.HOST_FUNCTION, thread, handle)


def _unsubscribe(caller: Caller, kind: ThreadKind, thread: int, handle: int) -> None:
    stream = caller.own_stream(handle)
    queue = caller.tenant.callbacks.subscriptions(stream).get(kind)
    if queue is None:
        raise AclError(Code.RT_STREAM_SUBSCRIBE, "no thread is subscribed to the stream")
    if queue.thread != thread:
        raise AclError(Code.RT_THREAD_SUBSCRIBE, "another thread is subscribed to the stream")
    caller.tenant.callbacks.unsubscribe(kind, stream)


@serves("aclrtLaunchCallback")
def launch_callback(caller: Caller, function: int, data: int, blocks: int, handle: int) -> None:
    if blocks not in (0, 1):
        raise AclError(Code.INVALID_PARAM, f"{blocks} is not an aclrtCallbackBlockType")
    stream, call = caller.open_queue(handle), caller.tenant.callbacks.call
    if ThreadKind.REPORT not in caller.tenant.callbacks.subscriptions(stream):
        raise AclError(UNSUBSCRIBED_STREAM.code, UNSUBSCRIBED_STREAM.message)
    _queue(caller, stream, partial(call, ThreadKind.REPORT, function, data, bool(blocks)))


@serves("aclrtLaunchHostFunc")
def launch_host_function(caller: Caller, handle: int, function: int, data: int) -> None:
    stream, callbacks = caller.open_queue(handle), caller.tenant.callbacks
    if ThreadKind.HOST_FUNCTION not in callbacks.subscriptions(stream):
        if ThreadKind.REPORT in callbacks.subscriptions(stream):
            message = "the stream has a report thread (use aclrtLaunchCallback on it)"
            raise AclError(Code.RT_STREAM_SUBSCRIBE, message)
        callbacks.subscribe_internal(stream)
    _queue(caller, stream, partial(callbacks.call, ThreadKind.HOST_FUNCTION, function, data, True))


def _queue(caller: Caller, stream: TenantStream, post: Callable[[TenantStream], None]) -> None:
    if stream.check is not None:
        stream.check.submit(steps.Callback(steps.Mark()))
    stream.submit(Action(post))
    caller.wait_for_room(stream)


@serves("aclrtSetExceptionInfoCallback")
def set_exception_callback(caller: Caller, function: int) -> None:
    caller.tenant.callbacks.exception_function = function


@serves("aclrtProcessReport")
def process_report(caller: Caller, timeout_ms: int) -> None:
    _process(caller, ThreadKind.REPORT, timeout_ms)


@serves("aclrtProcessHostFunc")
def process_host_function(caller: Caller, timeout_ms: int) -> None:
    _process(caller, ThreadKind.HOST_FUNCTION, timeout_ms)


@serves("take_internal_callback")
def take_internal_callback(caller: Caller) -> None:
    if caller.tenant.options.is_finalized:
        raise AclError(Code.UNINITIALIZE, "ACL is finalized")
    _take(caller, caller.tenant.callbacks.internal, _FOREVER)


def _process(caller: Caller, kind: ThreadKind, timeout_ms: int) -> None:
    if timeout_ms != _FOREVER and not 0 < timeout_ms < 1 << 31:
        message = f"the timeout is {timeout_ms}: give milliseconds from 1, or -1 for none"
        raise AclError(Code.INVALID_PARAM, message)
    queue = caller.tenant.callbacks.queues.get((kind, caller.thread))
    if queue is None:
        raise unsubscribed_thread()
    _take(caller, queue, timeout_ms)


def _take(caller: Caller, queue: CallbackQueue, timeout_ms: int) -> None:
    """Blocks the call until there is a callback for its thread to run."""
    process, callbacks = caller.tenant.process, caller.tenant.callbacks
    scheduler = process.scheduler
    alarm: Alarm | None = None

    def take(outcome: Callback | AclError) -> None:
        scheduler.alarms.cancel(alarm)
        if isinstance(outcome, AclError):
            answer(outcome)
        else:
            put_back = partial(callbacks.put_back, queue, outcome)
            process.blocked_calls.undo_if_abandoned(caller.ticket, put_back)
            if outcome.mark is not None and (check := outcome.stream.check):
                held = check.timeline if outcome.returned else None
                check.owner.begin_callback(caller.thread, outcome.mark, held)
            answer(_instructions(outcome))

    def withdraw() -> None:
        scheduler.alarms.cancel(alarm)
        queue.takers.remove(take)

    def time_out() -> None:
        withdraw()
        answer(AclError(Code.RT_REPORT_TIMEOUT, f"no callback came in {timeout_ms} ms"))

    answer = caller.defer(withdraw, is_abandonable=True)
    if timeout_ms != _FOREVER:
        alarm = scheduler.call_later(process.account, timeout_ms * SECOND // 1000, time_out)
    callbacks.offer(queue, take)


def _instructions(callback: Callback) -> tuple[object, ...]:
    held = callback.stream.handle if callback.returned else 0
    return callback.id, held, callback.function, callback.data, callback.exception
