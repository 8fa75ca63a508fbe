"""Usage: python -m benchmarks.programs.at_limits WALK FRACTION

Each walk fills one of the daemon's limits to that fraction, does what is most costly in that
state, and exits without freeing anything.
"""

import json
import os
import struct
import sys
from collections.abc import Callable, Iterator

import msgpack

from npumux_protocol import limits
from npumux_protocol import messages as m
from npumux_protocol.enums import EventFlag
from npumux_protocol.fusion import Outline
from npumuxd.runtime.memory.allocator import SEGMENTS_PER_USER

from .wire_tenant import WireTenant

Scale = Callable[[int], int]
STREAMS = limits.STREAMS_PER_DEVICE - 4
FILL_8_BYTES = msgpack.packb((8, 0, 1))


def queued_commands(tenant: WireTenant, scaled: Scale) -> None:
    word, spare = _mapped(tenant, 64), tenant.repeat(scaled(2000), "aclrtMalloc", 64, 0)
    gate = tenant.call("aclrtCreateEventWithFlag", EventFlag.SYNC.value)
    streams = tenant.repeat(scaled(limits.QUEUED_PER_TENANT // 4096), "aclrtCreateStream")
    for stream in streams:
        tenant.send([m.WaitEvent(stream, gate), *_fills(stream, word, 4096 - 128)])
    tenant.ask(tenant.request("aclrtFree", each) for each in spare)
    tenant.repeat(100, "aclrtQueryEventWaitStatus", gate)
    tenant.ask(tenant.request("aclrtStreamAbort", each) for each in streams[::2])


def queued_records(tenant: WireTenant, scaled: Scale) -> None:
    gate, event = tenant.repeat(2, "aclrtCreateEventWithFlag", EventFlag.SYNC.value)
    for stream in tenant.repeat(scaled(limits.QUEUED_PER_TENANT // 4096), "aclrtCreateStream"):
        tenant.send([m.WaitEvent(stream, gate), *[m.RecordEvent(stream, event)] * 2040])
    tenant.send([m.RecordEvent(tenant.default_stream, gate)])
    tenant.synchronize(tenant.context)


def chained_streams(tenant: WireTenant, scaled: Scale) -> None:
    delay = _operator(tenant, "Delay", [], [["microseconds", [1000 * 10**6]]])
    event = tenant.call("aclrtCreateEventExWithFlag", EventFlag.SYNC.value)
    for stream in tenant.repeat(scaled(STREAMS), "aclrtCreateStream"):
        work = m.Launch(stream, tenant.ask([delay._replace(ticket=tenant.ticket())])[0], b"", b"")
        tenant.send([m.WaitEvent(stream, event), work, m.RecordEvent(stream, event)])
    tenant.call("aclrtGetRunMode")


def ready_streams(tenant: WireTenant, scaled: Scale) -> None:
    word, gate = _mapped(tenant, 64), tenant.call("aclrtCreateEventWithFlag", EventFlag.SYNC.value)
    streams = tenant.repeat(scaled(STREAMS), "aclrtCreateStream")
    for stream in streams:
        tenant.send([m.WaitEvent(stream, gate), *_fills(stream, word, 1)])
    tenant.send([m.RecordEvent(tenant.default_stream, gate)])
    tenant.synchronize(tenant.context)
    tenant.call("aclrtResetDevice", 0)


def blocked_threads(tenant: WireTenant, scaled: Scale) -> None:
    gate, stream = tenant.call("aclrtCreateNotify", 0), tenant.call("aclrtCreateStream")
    for must_end in (True, False):
        tenant.call("aclrtWaitAndResetNotify", gate, stream, 0)
        waits = [m.Follow(tenant.ticket(), stream) for _ in range(scaled(limits.WAITS_PER_TENANT))]
        tenant.send(waits)
        if must_end:
            tenant.call("aclrtRecordNotify", gate, 0)
            tenant.answer(waits[-1].ticket)
    tenant.call("aclrtGetRunMode")


def events_and_notifies(tenant: WireTenant, scaled: Scale) -> None:
    tenant.repeat(scaled(limits.EVENTS_PER_DEVICE), "aclrtCreateEvent")
    notifies = tenant.repeat(scaled(limits.NOTIFIES_PER_DEVICE), "aclrtCreateNotify", 0)
    tenant.call("aclrtNotifyBatchReset", notifies)
    tenant.call("aclrtResetDevice", 0)


def callbacks(tenant: WireTenant, scaled: Scale) -> None:
    threads = limits.CALLBACKS_PER_TENANT // limits.CALLBACK_BACKLOG
    for index, stream in enumerate(tenant.repeat(scaled(1024), "aclrtCreateStream")):
        tenant.call("aclrtSubscribeReport", index % threads, stream)
        tenant.repeat(limits.CALLBACKS_PER_TENANT // 1024, "aclrtLaunchCallback", 1, 2, 0, stream)
    tenant.call("aclrtResetDevice", 0)


def small_blocks(tenant: WireTenant, scaled: Scale) -> None:
    blocks = tenant.repeat(scaled(limits.BLOCKS_PER_TENANT), "aclrtMalloc", 64, 0)
    tenant.ask(tenant.request("aclrtFree", each) for each in blocks[::-4])
    tenant.call("aclrtResetDevice", 0)


def memory_files(tenant: WireTenant, scaled: Scale) -> None:
    """The host's limit on descriptors may come first."""
    most = min(SEGMENTS_PER_USER, int(os.environ["DAEMON_DESCRIPTORS"]) - 512)
    blocks = [_mapped(tenant, (1 << 20) + 4096) for _ in range(scaled(most))]
    tenant.send(_fills(tenant.default_stream, blocks[-1], 1))
    tenant.synchronize(tenant.default_stream)
    tenant.ask(tenant.request("aclrtFree", each) for each in blocks[::2])


def discards(tenant: WireTenant, scaled: Scale) -> None:
    gate, stream = tenant.call("aclrtCreateNotify", 0), tenant.call("aclrtCreateStream")
    tenant.call("aclrtWaitAndResetNotify", gate, stream, 0)
    blocks = tenant.repeat(scaled(limits.DISCARDS_PER_TENANT), "aclrtMalloc", 64, 0)
    tenant.send(m.Discard(each, (stream,)) for each in blocks)
    tenant.call("aclrtRecordNotify", gate, 0)


def exports(tenant: WireTenant, scaled: Scale) -> None:
    block, count = tenant.call("aclrtMalloc", 4096, 0), scaled(limits.EXPORTS_PER_TENANT)
    keys = tenant.repeat(count, "aclrtIpcMemGetExportKey", block, 4096, 65, 1)
    tenant.ask(tenant.request("aclrtIpcMemImportByKey", key, 0) for key in keys)


def captured_commands(tenant: WireTenant, scaled: Scale) -> None:
    word, spare = _mapped(tenant, 64), tenant.repeat(100, "aclrtMalloc", 64, 0)
    stream = tenant.call("aclrtCreateStream")
    tenant.call("aclmdlRICaptureBegin", stream, 0)
    tenant.send(_fills(stream, word, scaled(limits.CAPTURED_COMMANDS)))
    replay = tenant.call("aclmdlRICaptureEnd", stream)
    tenant.ask(tenant.request("aclrtFree", each) for each in spare)
    tenant.call("aclskOptimize", replay, False, 0)
    tenant.call("aclmdlRIExecuteAsync", replay, stream)
    tenant.call("aclmdlRIDestroy", replay)


def captured_models(tenant: WireTenant, scaled: Scale) -> None:
    stream, notify = tenant.call("aclrtCreateStream"), tenant.call("aclrtCreateNotify", 0)
    for externals in (*[1] * scaled(limits.REPLAYS_PER_TENANT), limits.EXTERNAL_DEPENDENCIES):
        tenant.call("aclmdlRICaptureBegin", stream, 0)
        tenant.repeat(max(scaled(externals), 1), "aclrtRecordNotify", notify, stream)
        replay = tenant.call("aclmdlRICaptureEnd", stream)
    tenant.repeat(4, "aclmdlRIExecuteAsync", replay, stream)
    tenant.synchronize(stream)


def kernels(tenant: WireTenant, scaled: Scale) -> None:
    sizes = range(1, scaled(limits.KERNELS_PER_TENANT - 2))
    tenant.ask(_operator(tenant, "Neg", [_floats(size)]) for size in sizes)


def operands(tenant: WireTenant, scaled: Scale) -> None:
    """Each is a new kernel, and a free makes the daemon check the addresses of all launches."""
    count, block = scaled(limits.OPERANDS), _mapped(tenant, 1 << 20)
    gate, stream = tenant.call("aclrtCreateNotify", 0), tenant.call("aclrtCreateStream")
    tenant.call("aclrtWaitAndResetNotify", gate, stream, 0)
    axis = [["concat_dim", [0]]]
    calls = (_operator(tenant, "ConcatD", [_floats(size)] * count, axis) for size in range(1, 65))
    addresses = struct.pack(f"{count + 1}Q", *[block] * count, block + 4096)
    tenant.send([m.Launch(stream, kernel, addresses, b"") for kernel in tenant.ask(calls)] * 8)
    tenant.call("aclrtFree", tenant.call("aclrtMalloc", 64, 0))
    tenant.call("aclrtRecordNotify", gate, 0)
    tenant.synchronize(stream)


def super_kernels(tenant: WireTenant, scaled: Scale) -> None:
    """Its operators all differ, and it is compiled whole and as one command for each of them."""
    sizes = range(1, scaled(limits.FUSED_STEPS))
    ids = tuple(tenant.ask(_operator(tenant, "Neg", [_floats(size)]) for size in sizes))
    outline, block = Outline[int, int, int](), _mapped(tenant, 1 << 20)
    for kernel in ids:
        outline.add(kernel, [0, 1])
    for syncs_all in (False, True):
        request = m.Compile(tenant.ticket(), outline.encode(syncs_all), m.Form.OUTLINE.value, ids)
        addresses = struct.pack("3Q", block, block + (1 << 19), 0)
        tenant.send([m.Launch(tenant.default_stream, tenant.ask([request])[0], addresses, b"")] * 4)
        tenant.synchronize(tenant.default_stream)


def _mapped(tenant: WireTenant, size: int) -> int:
    """Allocates the first block of a segment, and has its file made so that engines can map it."""
    address: int = tenant.call("aclrtMalloc", size, 0)
    os.close(*tenant.question(m.OpenSegment(address)))
    return address


def _fills(stream: int, address: int, count: int) -> Iterator[m.Launches]:
    for start in range(0, count, limits.LAUNCHES_A_MESSAGE):
        size = min(count - start, limits.LAUNCHES_A_MESSAGE)
        columns = m.Builtin.FILL.value, struct.pack("Q", address), FILL_8_BYTES
        yield m.Launches(stream, (columns[0],) * size, (columns[1],) * size, (columns[2],) * size)


def _floats(size: int) -> list[object]:
    return [0, 2, [size], [], None]


def _operator(
    tenant: WireTenant, name: str, inputs: list[list[object]], attributes: object = ()
) -> m.Compile:
    spec = [m.Interface.PYTHON, name, inputs, [], attributes, True]
    return m.Compile(tenant.ticket(), json.dumps(spec).encode(), m.Form.JSON.value)


WALKS = {
    each.__name__: each
    for each in (
        *(queued_commands, queued_records, chained_streams, ready_streams, blocked_threads),
        *(events_and_notifies, callbacks, small_blocks, memory_files, discards, exports),
        *(captured_commands, captured_models, kernels, operands, super_kernels),
    )
}

if __name__ == "__main__":
    walk, fraction = WALKS[sys.argv[1]], float(sys.argv[2])
    walk(WireTenant(), lambda limit: max(int(limit * fraction) - 1, 1))
