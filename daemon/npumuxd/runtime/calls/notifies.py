"""Notifies, and their counterpart in memory: value write and wait."""

import struct
from functools import partial

import msgpack

from npumux_protocol.codes import unsupported
from npumux_protocol.enums import ValueTest
from npumux_protocol.messages import Builtin

from ...compiler.kernel import BUILTIN_KERNELS
from ...scheduler.stream import Action, Wait
from ..memory.blocks import Block
from ..streams import event_commands
from ..streams.events import NotifyState
from ..streams.stream import TenantStream
from ..streams.value_waits import ValueWait, meets
from .caller import Caller, invalid, timeout_ns
from .commands import command_for
from .dispatch import serves

_DEVICE_USE_ONLY = 1
_WORD_BYTES = 8


@serves("aclrtCreateNotify")
def create_notify(caller: Caller, flag: int) -> int:
    if flag == _DEVICE_USE_ONLY:
        raise unsupported("ACL_NOTIFY_DEVICE_USE_ONLY")
    if flag:
        raise invalid(f"{flag:#x} is not a flag of a notify")
    tenant, device = caller.tenant, caller.context.device
    return tenant.events.open_notify(
        device, NotifyState(creator=tenant.account.id, device=device)
    ).handle


@serves("aclrtDestroyNotify")
def destroy_notify(caller: Caller, handle: int) -> None:
    caller.tenant.events.close_notify(caller.notify(handle))


@serves("aclrtGetNotifyId")
def get_notify_id(caller: Caller, handle: int) -> int:
    return caller.notify(handle).number


@serves("aclrtRecordNotify")
def record_notify(caller: Caller, handle: int, stream_handle: int) -> None:
    state, stream = caller.notify(handle).state, caller.open_queue(stream_handle)
    stream.submit_external(partial(event_commands.set_flag, state))
    caller.wait_for_room(stream)


@serves("aclrtWaitAndResetNotify")
def wait_and_reset_notify(caller: Caller, handle: int, stream_handle: int, seconds: int) -> None:
    state, stream = caller.notify(handle).state, caller.open_queue(stream_handle)
    wait = Wait(state.flag, timeout_ns=timeout_ns(seconds), clears=True)
    stream.submit_external(partial(event_commands.await_flag, state, wait), waits=True)
    caller.wait_for_room(stream)


@serves("aclrtNotifyBatchReset")
def reset_notifies(caller: Caller, handles: tuple[int, ...]) -> None:
    if not handles:
        raise invalid("the list of notifies is empty")
    caller.tenant.process.charge(len(handles) // 8)
    for notify in [*map(caller.notify, handles)]:
        notify.state.flag.reached_ns = None
        if check := caller.tenant.check:
            check.do(check.checker.clearing(notify.state.signal_for(check).flag))


@serves("aclrtValueWrite")
def value_write(caller: Caller, address: int, value: int, flag: int, stream_handle: int) -> None:
    if flag:
        raise invalid(f"flag is reserved: give 0, not {flag}")
    block = _word(caller, address)
    stream, scalars = caller.open_queue(stream_handle), (_WORD_BYTES, value, _WORD_BYTES)
    addresses = struct.pack("Q", address)
    fill = BUILTIN_KERNELS[Builtin.FILL]
    if stream.check is not None:
        stream.check.write_word(block, address, value)
    stream.submit(command_for(caller.tenant, fill, addresses, msgpack.packb(scalars)))
    caller.wait_for_room(stream)


@serves("aclrtValueWait")
def value_wait(caller: Caller, address: int, value: int, test: int, stream_handle: int) -> None:
    if test not in list(ValueTest):
        raise invalid(f"flag is {test}, not one of ACL_STREAM_WAIT_VALUE_*")
    tenant, block = caller.tenant, _word(caller, address)
    stream, timeout = caller.open_queue(stream_handle), tenant.contexts.wait_timeout_ns

    def submit(runner: TenantStream) -> None:
        wait = ValueWait(
            tenant.account, tenant.allocator, block, address, ValueTest(test), value, timeout
        )
        is_met = partial(meets, wait.test, value)
        report_end = runner.check and runner.check.await_word(block, address, is_met)
        runner.submit(Action(partial(tenant.machine.value_waits.begin, wait)))
        if report_end:
            runner.submit(report_end)

    stream.submit_external(submit, waits=True)
    caller.wait_for_room(stream)


def _word(caller: Caller, address: int) -> Block:
    block = caller.tenant.allocator.find(address, _WORD_BYTES)
    if block is None or address % _WORD_BYTES:
        raise invalid("devAddr must be a multiple of 8, in this process's device memory")
    return block
