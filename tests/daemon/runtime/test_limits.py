"""What a peer that is not our shim can make the core hold."""

import struct
import tracemalloc
from contextlib import contextmanager
from functools import partial

import msgpack
import pytest

from npumux_protocol import limits
from npumux_protocol import messages as m
from npumux_protocol.codes import Code
from npumux_protocol.enums import EventFlag, ValueTest
from npumux_protocol.fusion import Outline
from npumuxd.compiler import operator
from rig.core import Core, fill, floats

SECOND = 1_000_000_000
LARGEST_SCALARS = bytes(limits.SCALAR_BYTES)
PLACES = 1 + limits.SCALAR_BYTES // limits.BYTES_A_COMMAND
"""What a launch with those counts for."""


@pytest.fixture
def core():
    return Core()


@pytest.fixture
def peer(core):
    peer = core.attach()
    peer.call("aclrtSetDevice", 0)
    return peer


@contextmanager
def holding_at_most(size, peer):
    tracemalloc.start()
    try:
        yield
        peer.notices.clear()
        peer.answers = {}
        assert tracemalloc.get_traced_memory()[0] < size
    finally:
        tracemalloc.stop()


def fill_every_queue(peer):
    """Gives the stream that still has credits."""
    left = -(-limits.QUEUED_PER_TENANT // PLACES)
    while left:
        stream, count = peer.call("aclrtCreateStream"), min(left, limits.STREAM_CREDITS)
        peer.send(*[fill(stream, scalars=LARGEST_SCALARS)] * count)
        left -= count
    assert peer.eviction is None
    return stream


def test_a_launch_past_the_total_of_all_streams_costs_the_tenant_its_place(peer):
    peer.send(fill(fill_every_queue(peer)))
    assert peer.eviction == "it queued more than 1048576 commands in all"


def test_a_call_past_that_total_is_refused_until_work_is_done_or_dropped(core, peer):
    event = peer.call("aclrtCreateEvent")
    for make_room in (lambda _: core.run(), partial(peer.call, "aclrtDestroyStreamForce")):
        stream = fill_every_queue(peer)
        assert peer.code("aclrtRecordEvent", event, 0) == Code.RT_STREAM_TASK_FULL
        make_room(stream)
        assert peer.code("aclrtRecordEvent", event, 0) == 0


def test_a_held_call_cannot_be_withdrawn(peer):
    event = peer.call("aclrtCreateEvent")
    peer.send(*[fill(peer.stream)] * limits.STREAM_CREDITS)
    for _ in range(limits.WAITS_PER_TENANT + 1):
        record = peer.request("aclrtRecordEvent", event, 0)
        peer.send(record, m.Unfollow(record.ticket))
    assert "4096 waits" in peer.eviction


def test_waits_for_a_context_hold_nothing_for_its_idle_streams(peer):
    *_, busy = (peer.call("aclrtCreateStream") for _ in range(200))
    peer.send(fill(busy))
    with holding_at_most(1 << 20, peer):
        peer.send(*(peer.follow(peer.context) for _ in range(100)))


@pytest.mark.parametrize(
    "target", [("aclrtCreateStream",), ("aclrtCreateContext", 0), ("aclrtMalloc", 64, 0)]
)
def test_a_second_discard_adds_nothing(core, peer, target):
    handle = peer.call(*target)
    stream = handle if target[0] == "aclrtCreateStream" else peer.stream
    discard = m.Discard(handle, (stream,))
    peer.send(fill(stream), discard)
    with holding_at_most(10_000, peer):
        peer.send(*[discard] * 1000)
    core.run()
    assert [type(each) for each in peer.notices if each[0] == handle] in (
        [m.HandleClosed],
        [m.BlockClosed],
    )


def test_a_default_context_cannot_be_discarded(peer):
    peer.send(m.Discard(peer.context, ()))
    assert peer.code("aclrtResetDevice", 0) == 0


def test_blocks_that_wait_to_be_freed_are_counted(core, peer):
    streams = tuple(peer.call("aclrtCreateStream") for _ in range(512))
    peer.send(*map(fill, streams))
    for _ in range(limits.DISCARDS_PER_TENANT // len(streams)):
        peer.send(m.Discard(peer.call("aclrtMalloc", 64, 0), streams))
    peer.send(m.Discard(peer.call("aclrtMalloc", 64, 0), streams))
    assert peer.eviction == "more than 262144 of its blocks wait to be freed"


def subscribed_stream(peer, thread):
    stream = peer.call("aclrtCreateStream")
    peer.call("aclrtSubscribeReport", thread, stream)
    return stream


def test_a_callback_cannot_return_before_it_is_taken(peer):
    stream = subscribed_stream(peer, 0)
    peer.call("aclrtLaunchCallback", 1, 2, 1, stream)
    peer.send(m.CallbackReturned(stream, 1))
    assert peer.status().queued == 1
    peer.send(m.CallbackReturned(stream, peer.call("aclrtProcessReport", -1)))
    assert peer.status().queued == 0


def test_callbacks_past_the_backlog_of_all_threads_hold_their_stream(peer):
    for thread in range(limits.CALLBACKS_PER_TENANT // limits.CALLBACK_BACKLOG):
        stream, many = subscribed_stream(peer, thread), range(limits.CALLBACK_BACKLOG)
        peer.send(*(peer.request("aclrtLaunchCallback", 1, 2, 0, stream) for _ in many))
    peer.call("aclrtProcessReport", -1)
    stream = subscribed_stream(peer, 99)
    for held in (0, 1):
        peer.call("aclrtLaunchCallback", 1, 2, 0, stream)
        assert peer.status().queued == held


def test_a_timeout_that_no_timer_can_hold_is_refused(peer):
    subscribed_stream(peer, 0)
    assert peer.code("aclrtProcessReport", 1 << 63) == Code.INVALID_PARAM


def test_value_waits_hardly_slow_another_tenants_polling(core, peer):
    other = core.attach()
    other.call("aclrtSetDevice", 0)
    for each, waits in ((peer, 200), (other, 1)):
        address = each.call("aclrtMalloc", 64, 0)
        for _ in range(waits):
            stream = each.call("aclrtCreateStream")
            each.call("aclrtValueWait", address, 1, ValueTest.EQ.value, stream)
    reads = 0
    for _ in range(200):
        reads += sum(each.tenant == other.id for each in core.reads)
        core.answer_reads()
        core.advance(SECOND // 1000)
    assert reads >= 100


@pytest.fixture
def capturing(peer):
    stream = peer.call("aclrtCreateStream")
    peer.call("aclmdlRICaptureBegin", stream, 0)
    return stream


def test_open_scopes(peer, capturing):
    for _ in range(limits.SCOPE_DEPTH):
        peer.call("aclskScopeBegin", True, b"again", capturing)
    assert peer.code("aclskScopeBegin", True, b"again", capturing) == Code.INVALID_PARAM


@pytest.mark.parametrize(("extra", "code"), [(0, 0), (1, Code.RT_STREAM_CAPTURE_INVALIDATED)])
def test_external_dependencies_of_a_replay(peer, capturing, extra, code):
    notify = peer.call("aclrtCreateNotify", 0)
    for _ in range(limits.EXTERNAL_DEPENDENCIES + extra):
        peer.call("aclrtRecordNotify", notify, capturing)
    assert peer.code("aclmdlRICaptureEnd", capturing) == code


def test_large_launches_and_records_count_in_a_capture(peer, capturing):
    event = peer.call("aclrtCreateEventExWithFlag", EventFlag.SYNC.value)
    large, rest = divmod(limits.CAPTURED_COMMANDS, PLACES)
    peer.send(*[fill(capturing, scalars=LARGEST_SCALARS)] * large)
    peer.send(*[m.RecordEvent(capturing, event)] * rest)
    is_active = peer.call("aclmdlRICaptureGetInfo", capturing)
    peer.send(m.RecordEvent(capturing, event))
    assert peer.call("aclmdlRICaptureGetInfo", capturing) != is_active
    assert peer.code("aclmdlRICaptureEnd", capturing) == Code.RT_STREAM_CAPTURE_INVALIDATED

    peer.call("aclmdlRICaptureBegin", capturing, 0)
    peer.send(*[fill(capturing, scalars=LARGEST_SCALARS)] * large)
    peer.call("aclmdlRICaptureEnd", capturing)


def test_an_event_does_not_keep_a_destroyed_capture(peer, capturing):
    event = peer.call("aclrtCreateEventExWithFlag", EventFlag.SYNC.value)
    with holding_at_most(50_000, peer):
        for address in range(2000):
            peer.send(fill(capturing, address), m.RecordEvent(capturing, event))
        peer.call("aclmdlRIDestroy", peer.call("aclmdlRICaptureEnd", capturing))


def test_a_run_queued_behind_its_destruction_fails(core, peer, capturing):
    peer.send(fill(capturing))
    replay, wait = peer.call("aclmdlRICaptureEnd", capturing), peer.follow(capturing)
    peer.call("aclmdlRIExecuteAsync", replay, capturing)
    peer.send(peer.request("aclmdlRIDestroy", replay))
    peer.call("aclmdlRIExecuteAsync", replay, capturing)
    peer.send(wait)
    core.run()
    assert (len(peer.ran), peer.answers[wait.ticket].code) == (1, Code.RT_STREAM_ABORT)


def test_a_replay_that_needs_no_device_does_not_hold_the_loop(core, peer, capturing):
    event = peer.call("aclrtCreateEventWithFlag", EventFlag.EXTERNAL.value)
    for _ in range(1000):
        peer.call("aclrtResetEvent", event, capturing)
    replay, wait = peer.call("aclmdlRICaptureEnd", capturing), peer.follow(capturing)
    core.is_patient = False
    peer.send(peer.request("aclmdlRIExecuteAsync", replay, capturing))
    assert peer.ask(wait) is None
    core.is_patient = True
    core.advance(1000)
    assert peer.answers[wait.ticket].code == 0


def negation(peer, length, padding=0):
    tensor = [0, 2, [length], [], bytes(padding) if padding else None]
    spec = [m.Interface.PYTHON, "Neg", [tensor], [], [], True]
    return m.Compile(next(peer.tickets), msgpack.packb(spec))


def test_the_bytes_of_kernels_count_until_no_command_names_them(core, peer):
    padding = 100_000
    for length in range(limits.KERNEL_BYTES_PER_TENANT // padding):
        reply = peer.ask(negation(peer, length, padding))
        if reply.code:
            break
        kernel = reply.results[0]
        peer.send(m.Launch(peer.stream, kernel, struct.pack("2Q", 0, 0), b""), m.Release(kernel))
    assert reply.code == Code.RT_OVER_LIMIT
    assert length * padding > 0.98 * limits.KERNEL_BYTES_PER_TENANT
    assert core.attach().ask(negation(peer, length, padding)).code == 0
    core.run()
    assert peer.ask(negation(peer, length, padding)).code == 0


def test_compilations_at_once(core, peer):
    *_, last, refused = asked = [
        peer.operator(f"Unknown{each}") for each in range(limits.COMPILES_PER_TENANT + 1)
    ]
    peer.send(*asked, m.Unfollow(last.ticket))
    assert last.ticket not in peer.answers
    assert peer.answers[refused.ticket].code == Code.RT_OVER_LIMIT
    assert core.runtime.cache_status().compiling == limits.COMPILES_PER_TENANT
    core.finish_job()
    assert peer.ask(peer.operator("Another")) is None


def test_compilations_go_with_their_tenant(core, peer):
    peer.send(*(peer.operator(f"Unknown{each}") for each in range(10)))
    peer.leave()
    assert core.runtime.cache_status().compiling == 1


def test_users_take_turns_at_the_compiler(core, peer):
    other = core.attach(uid=1001)
    peer.send(*(peer.operator(f"Unknown{each}") for each in range(10)))
    other.send(other.operator("Theirs"))
    core.finish_job()
    assert core.job.job.name == "Theirs"


def test_users_share_no_kernel_and_no_compilation(core):
    for each in (core.attach(uid=1000), core.attach(uid=1001), core.attach(uid=1000)):
        outline = Outline()
        outline.add(each.ask(each.operator("Neg", [floats(4)])).results[0], [0, 0])
        each.send(each.fusion(outline))
    assert core.runtime.cache_status() == m.CacheStatus(
        kernels=2, compiling=2, hits=1, misses=4, joins=1
    )


def test_the_kernels_of_an_outline(peer):
    kernels = (m.Builtin.FILL.value,) * (limits.FUSED_STEPS + 1)
    peer.send(m.Compile(1000, b"[]", m.Form.OUTLINE.value, kernels))
    assert peer.eviction == "its outline names more than 4096 kernels"


def test_pieces_that_each_repeat_a_constant(core, peer):
    outline, kernel = Outline(), peer.ask(negation(peer, 25_000, 100_000)).results[0]
    for _ in range(limits.FUSED_BYTES // 100_000 + 1):
        outline.add(kernel, [0, 1])
    whole, in_pieces = peer.fusion(outline), peer.fusion(outline, syncs_all=True)
    peer.send(whole, in_pieces)
    core.run()
    assert [peer.answers[each.ticket].code for each in (whole, in_pieces)] == [0, 100000]


@pytest.mark.parametrize("wrap", [lambda value: [value], lambda value: {"key": value}])
def test_the_nesting_of_an_attribute(peer, wrap):
    value = 0
    for _ in range(limits.ATTRIBUTE_DEPTH):
        value = wrap(value)
    assert peer.ask(peer.operator("Unknown", [], [["deep", [value]]])) is None
    refusal = peer.ask(peer.operator("Unknown", [], [["deep", [wrap(value)]]]))
    assert refusal.message == "Unknown: an attribute nests more than 8 deep"


def test_the_operands_of_an_operator(peer):
    assert peer.ask(peer.operator("Unknown", [floats()] * limits.OPERANDS)) is None
    refusal = peer.ask(peer.operator("Unknown", [floats()] * (limits.OPERANDS + 1)))
    assert refusal.code == Code.INVALID_PARAM


def test_a_fault_in_a_rule_costs_only_the_call(peer, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(operator, "match_arguments", lambda *_: 1 // 0)
        refusal = peer.ask(negation(peer, 4))
    assert (refusal.code, "ZeroDivisionError" in refusal.message) == (Code.OP_LOAD_FAILED, True)
    assert peer.ask(negation(peer, 4)).code == 0
