"""Subscribing threads, queueing callbacks, and handing them to the threads that run them."""

from functools import partial

from npumux_protocol.codes import AclError, Code

from ...scheduler.stream import Action, Alarm
from ..streams.callbacks import (
    UNSUBSCRIBED_STREAM,
    Callback,
    CallbackQueue,
    Channel,
    unsubscribed_thread,
)
from .caller import SECOND, Caller
from .dispatch import serves

_FOREVER = -1


@serves("aclrtSubscribeReport")
def subscribe_report(caller: Caller, thread: int, handle: int) -> None:
    caller.tenant.callbacks.subscribe(Channel.REPORT, thread, caller.own_stream(handle))


@serves("aclrtSubscribeHostFunc")
def subscribe_host_functions(caller: Caller, thread: int, handle: int) -> None:
    caller.tenant.callbacks.subscribe(Channel.HOST_FUNCTION, thread, caller.own_stream(handle))


@serves("aclrtUnSubscribeReport")
def unsubscribe_report(caller: Caller, thread: int, handle: int) -> None:
    _unsubscribe(caller, Channel.REPORT, thread, handle)


@serves("aclrtUnSubscribeHostFunc")
def unsubscribe_host_functions(caller: Caller, thread: int, handle: int) -> None:
    _unsubscribe(caller, Channel.HOST_FUNCTION, thread, handle)


def _unsubscribe(caller: Caller, channel: Channel, thread: int, handle: int) -> None:
    stream = caller.own_stream(handle)
    if channel not in stream.subscriptions:
        raise AclError(Code.RT_STREAM_SUBSCRIBE, "no thread is subscribed to the stream")
    if stream.subscriptions[channel].thread != thread:
        raise AclError(Code.RT_THREAD_SUBSCRIBE, "another thread is subscribed to the stream")
    caller.tenant.callbacks.unsubscribe(channel, stream)


@serves("aclrtLaunchCallback")
def launch_callback(caller: Caller, function: int, data: int, blocks: int, handle: int) -> None:
    if blocks not in (0, 1):
        raise AclError(Code.INVALID_PARAM, f"{blocks} is not an aclrtCallbackBlockType")
    stream, call = caller.open_queue(handle), caller.tenant.callbacks.call
    if Channel.REPORT not in stream.subscriptions:
        raise AclError(UNSUBSCRIBED_STREAM.code, UNSUBSCRIBED_STREAM.message)
    stream.submit(Action(partial(call, Channel.REPORT, function, data, bool(blocks))))
    caller.wait_for_room(stream)


@serves("aclrtLaunchHostFunc")
def launch_host_function(caller: Caller, handle: int, function: int, data: int) -> None:
    stream, callbacks = caller.open_queue(handle), caller.tenant.callbacks
    if Channel.HOST_FUNCTION not in stream.subscriptions:
        if Channel.REPORT in stream.subscriptions:
            message = "the stream has a report thread (use aclrtLaunchCallback on it)"
            raise AclError(Code.RT_STREAM_SUBSCRIBE, message)
        stream.subscriptions[Channel.INTERNAL] = callbacks.internal
    stream.submit(Action(partial(callbacks.call, Channel.HOST_FUNCTION, function, data, True)))
    caller.wait_for_room(stream)


@serves("aclrtSetExceptionInfoCallback")
def set_exception_callback(caller: Caller, function: int) -> None:
    caller.tenant.callbacks.exception_function = function


@serves("aclrtProcessReport")
def process_report(caller: Caller, timeout_ms: int) -> None:
    _process(caller, Channel.REPORT, timeout_ms)


@serves("aclrtProcessHostFunc")
def process_host_function(caller: Caller, timeout_ms: int) -> None:
    _process(caller, Channel.HOST_FUNCTION, timeout_ms)


@serves("take_internal_callback")
def take_internal_callback(caller: Caller) -> None:
    if caller.tenant.is_leaving:
        raise AclError(Code.UNINITIALIZE, "ACL is finalized")
    _take(caller, caller.tenant.callbacks.internal, _FOREVER)


def _process(caller: Caller, channel: Channel, timeout_ms: int) -> None:
    if timeout_ms != _FOREVER and not 0 < timeout_ms < 1 << 31:
        message = f"the timeout is {timeout_ms}: give milliseconds from 1, or -1 for none"
        raise AclError(Code.INVALID_PARAM, message)
    queue = caller.tenant.callbacks.queues.get((channel, caller.thread))
    if queue is None:
        raise unsubscribed_thread()
    _take(caller, queue, timeout_ms)


def _take(caller: Caller, queue: CallbackQueue, timeout_ms: int) -> None:
    scheduler = caller.tenant.machine.scheduler
    alarm: Alarm | None = None

    def take(outcome: Callback | AclError) -> None:
        scheduler.alarms.cancel(alarm)
        answer(outcome if isinstance(outcome, AclError) else _instructions(outcome))

    def withdraw() -> None:
        scheduler.alarms.cancel(alarm)
        queue.takers.remove(take)

    def time_out() -> None:
        withdraw()
        answer(AclError(Code.RT_REPORT_TIMEOUT, f"no callback came in {timeout_ms} ms"))

    answer = caller.defer(withdraw)
    if timeout_ms != _FOREVER:
        alarm = scheduler.alarms.set(scheduler.now + timeout_ms * SECOND // 1000, time_out)
    caller.tenant.callbacks.offer(queue, take)


def _instructions(callback: Callback) -> tuple[object, ...]:
    held = callback.stream.handle if callback.returned else 0
    return callback.id, held, callback.function, callback.data, callback.exception
