"""Notifies, and their counterpart in memory: value write and wait."""

import struct
from functools import partial

import msgpack

from npumux_protocol.codes import unsupported
from npumux_protocol.enums import ValueTest
from npumux_protocol.messages import Builtin

from ...compiler.kernel import BUILTIN_KERNELS
from ...scheduler.stream import Action, Record, Wait
from ..memory.blocks import Block
from ..streams.events import NotifyState
from ..streams.stream import TenantStream
from ..streams.value_waits import ValueWait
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
    flag, stream = caller.notify(handle).state.flag, caller.open_queue(stream_handle)
    stream.submit_external(lambda runner: runner.submit(Record(flag)))
    caller.wait_for_room(stream)


@serves("aclrtWaitAndResetNotify")
def wait_and_reset_notify(caller: Caller, handle: int, stream_handle: int, seconds: int) -> None:
    flag, stream = caller.notify(handle).state.flag, caller.open_queue(stream_handle)
    wait = Wait(flag, timeout_ns=timeout_ns(seconds), clears=True)
    stream.submit_external(lambda runner: runner.submit(wait), waits=True)
    caller.wait_for_room(stream)


@serves("aclrtNotifyBatchReset")
def reset_notifies(caller: Caller, handles: tuple[int, ...]) -> None:
    if not handles:
        raise invalid("the list of notifies is empty")
    caller.tenant.process.charge(len(handles) // 8)
    for notify in [*map(caller.notify, handles)]:
        notify.state.flag.reached_ns = None


@serves("aclrtValueWrite")
def value_write(caller: Caller, address: int, value: int, flag: int, stream_handle: int) -> None:
    if flag:
        raise invalid(f"flag is reserved: give 0, not {flag}")
    _word(caller, address)
    stream, scalars = caller.open_queue(stream_handle), (_WORD_BYTES, value, _WORD_BYTES)
    addresses = struct.pack("Q", address)
    fill = BUILTIN_KERNELS[Builtin.FILL]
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
        runner.submit(Action(partial(tenant.machine.value_waits.begin, wait)))

    stream.submit_external(submit, waits=True)
    caller.wait_for_room(stream)


def _word(caller: Caller, address: int) -> Block:
    block = caller.tenant.allocator.find(address, _WORD_BYTES)
    if block is None or address % _WORD_BYTES:
        raise invalid("devAddr must be a multiple of 8, in this process's device memory")
    return block
