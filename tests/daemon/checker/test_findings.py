"""Each kind of finding, and each ordering that ACL gives, as a bug beside its fix."""

import cProfile
import gc

import msgpack
import pytest

from npumux_protocol import messages as m
from npumux_protocol.enums import DataType, EventFlag, ValueTest
from npumux_protocol.fusion import Outline
from npumuxd.checker.shadow import Access
from rig.checked import COPY, Program, words
from rig.core import Core, floats

RACE = [("race", 1, 2)]


@pytest.fixture(params=["busy", "idle"])
def program(request):
    return Program(Core(), is_eager=request.param == "idle")


def by_event(create, *flags):
    def order(program, first, second):
        program.wait(second, program.record(first, program.call(create, *flags)))

    return order


def by_notify(program, first, second):
    notify = program.call("aclrtCreateNotify", 0)
    program.call("aclrtRecordNotify", notify, first)
    program.call("aclrtWaitAndResetNotify", notify, second, 0)


def by_value(program, first, second):
    word = program.malloc(8)
    program.call("aclrtValueWrite", word, 7, 0, first)
    program.call("aclrtValueWait", word, 7, ValueTest.EQ.value, second)


def by_third_stream(program, first, second):
    (third,) = program.streams(1)
    program.wait(third, program.record(first))
    program.wait(second, program.record(third))


def by_query(name):
    def order(program, first, _):
        event = program.record(first, program.call("aclrtCreateEvent"))
        program.core.run()
        program.call(name, first if name == "aclrtStreamQuery" else event)

    return order


def by_callback(program, first, _):
    program.call("aclrtLaunchHostFunc", first, 1, 1)
    program.call("take_internal_callback")


ORDERINGS = {
    "event": by_event("aclrtCreateEvent"),
    "flagged event": by_event("aclrtCreateEventWithFlag", EventFlag.SYNC.value),
    "extended event": by_event("aclrtCreateEventExWithFlag", EventFlag.SYNC.value),
    "notify": by_notify,
    "value": by_value,
    "third stream": by_third_stream,
    "callback": by_callback,
    "stream sync": lambda program, first, _: program.synchronize(first),
    "event sync": lambda program, first, _: program.synchronize(program.record(first)),
    "device sync": lambda program, *_: program.synchronize(program.peer.context),
    "destroy": lambda program, first, _: program.call("aclrtDestroyStream", first),
    "abort": lambda program, first, _: program.call("aclrtStreamAbort", first),
    "stream query": by_query("aclrtStreamQuery"),
    "event query": by_query("aclrtQueryEventStatus"),
    "old event query": by_query("aclrtQueryEvent"),
}


@pytest.mark.parametrize("name", ORDERINGS)
@pytest.mark.parametrize("is_right_way", [True, False])
def test_an_ordering_counts_only_from_the_writer(program, name, is_right_way):
    (first, second, other), memory = program.streams(3), program.malloc()
    program.at(1).write(first, memory)
    ORDERINGS[name](program, first if is_right_way else other, second)
    program.at(2).read(second, memory)
    assert program.found == ([] if is_right_way or name == "device sync" else RACE)


def test_a_race_says_what_happened_and_what_to_add():
    program = Program(Core(), client="torch_npu")
    (first, second), memory = program.streams(), program.malloc()
    for _ in range(3):
        program.at(1).write(first, memory, 4096)
        program.at(2).read(second, memory + 2048, 2048)
        program.synchronize(program.peer.context)
    (finding,) = program.findings
    assert finding.message == "stream 2 reads 2.0 KiB that stream 1 writes, and nothing orders them"
    assert "wait_stream" in finding.advice
    assert [each[:2] for each in finding.culprits] == [
        ("write", "aclrtMemsetAsync"),
        ("read", "Neg"),
    ]
    assert finding.times == 3


@pytest.mark.parametrize(("offset", "found"), [(32, []), (31, RACE)])
def test_column_blocks_race_only_if_they_share_a_byte(program, offset, found):
    (first, second), matrix, source = program.streams(), program.malloc(), program.malloc()
    program.at(1).copy(first, matrix, source, 32, 60, 64, 32)
    program.at(2).copy(second, matrix + offset, source, 32, 60, 64, 32)
    assert program.found == found


@pytest.mark.parametrize("is_reset", [True, False])
def test_a_flagged_event_orders_nothing_new_until_it_is_reset(program, is_reset):
    (first, second), memory = program.streams(), program.malloc()
    event = program.call("aclrtCreateEventWithFlag", EventFlag.SYNC.value)
    program.wait(second, program.record(first, event))
    if is_reset:
        program.call("aclrtResetEvent", event, second)
    program.synchronize(program.peer.context)
    program.wait(second, event)
    program.at(2).read(second, memory)
    program.at(1).write(first, memory)
    program.record(first, event)
    assert program.found == ([] if is_reset else [("race", 2, 1)])


def test_a_value_wait_follows_only_the_first_write_that_meets_it(program):
    (first, second), memory, word = program.streams(), program.malloc(), program.malloc(8)
    program.call("aclrtValueWait", word, 1, ValueTest.GEQ.value, second)
    program.at(2).read(second, memory, 128)
    program.at(3).write(first, memory)
    program.call("aclrtValueWrite", word, 1, 0, first)
    program.at(1).write(first, memory + 64)
    program.call("aclrtValueWrite", word, 2, 0, first)
    assert program.found == [("race", 2, 1)]


def test_a_value_wait_follows_a_kernel_that_writes_the_word(program):
    (first, second), memory, word = program.streams(), program.malloc(), program.malloc(8)
    program.call("aclrtValueWait", word, 1, ValueTest.GEQ.value, second)
    program.at(2).read(second, memory, 128)
    program.at(3).write(first, memory)
    program.write(first, word, 8)
    program.at(1).write(first, memory + 64)
    program.core.answer_reads(1)
    assert program.found == RACE


def test_a_plain_copy_races_with_a_write_and_not_with_a_read(program):
    (stream,), memory = program.streams(1), program.malloc()
    program.at(3).read(stream, memory + 64)
    program.at(1).write(stream, memory)
    program.at(2).copy_now(0, memory, 128)
    assert program.found == RACE


def test_a_command_outside_any_stream(program):
    (stream,), memory, other = program.streams(1), program.malloc(), program.malloc()
    program.at(1).write(stream, memory)
    program.at(2).call("run_at_once", COPY, words(other, memory), b"\x94\x40\x01\x00\x00")
    program.at(3).read(stream, other)
    assert program.found == RACE
    named = [each.operation for each in program.findings[0].culprits]
    assert named == ["aclrtMemsetAsync", "aclrtMemcpy"]


def shared(exporter, importer):
    memory = exporter.malloc(8192, is_written=False) + 4096
    key = exporter.call("aclrtIpcMemGetExportKey", memory, 4096, 65, 0)
    exporter.call("aclrtIpcMemSetImportPid", key, (100 + importer.peer.id,))
    return memory, importer.call("aclrtIpcMemImportByKey", key, 0)


@pytest.mark.parametrize("order", ["none", "event", "pipe"])
def test_across_processes(program, order):
    other = Program(program.core)
    ours, theirs = shared(program, other)
    program.at(1).write(program.peer.stream, ours)
    if order == "event":
        event = program.call("aclrtCreateEventExWithFlag", EventFlag.IPC.value)
        key = program.call("aclrtIpcGetEventHandle", program.record(program.peer.stream, event))
        other.wait(other.peer.stream, other.call("aclrtIpcOpenEventHandle", key))
    elif order == "pipe":
        program.synchronize(program.peer.stream)
    other.at(2).read(other.peer.stream, theirs)
    assert program.found == (RACE if order == "none" else [])


@pytest.mark.parametrize(("uid", "is_checked"), [(1001, True), (1000, False)])
def test_a_process_that_the_checker_cannot_see_is_never_named(program, uid, is_checked):
    other = Program(program.core, uid, is_checked)
    ours, theirs = shared(program, other)
    other.at(1).write(other.peer.stream, theirs)
    program.at(2).read(program.peer.stream, ours)
    assert program.found == other.found == []


@pytest.mark.parametrize("forks_early", [True, False])
def test_the_streams_of_a_replay_race_with_each_other(program, forks_early):
    (origin, side, runner), memory = program.streams(3), program.malloc()
    program.call("aclmdlRICaptureBegin", origin, 2)
    early = program.record(origin)
    program.at(1).write(origin, memory)
    program.wait(side, early if forks_early else program.record(origin))
    program.at(2).read(side, memory)
    program.wait(origin, program.record(side))
    replay = program.call("aclmdlRICaptureEnd", origin)
    assert program.found == []
    for _ in range(3):
        program.call("aclmdlRIExecuteAsync", replay, runner)
    assert [each.times for each in program.findings] == [3] * forks_early
    program.at(3).copy_now(0, memory)
    program.synchronize(runner)
    program.at(4).call("aclrtFree", memory)
    program.call("aclmdlRIExecuteAsync", replay, runner)
    assert program.found == [*RACE * forks_early, ("race", 1, 3), ("freed", 1, 4), ("freed", 2, 4)]


def test_a_replay_orders_outside_work_where_it_records(program):
    (origin, other), memory = program.streams(), program.malloc()
    notify = program.call("aclrtCreateNotify", 0)
    program.call("aclmdlRICaptureBegin", origin, 2)
    program.at(3).write(origin, memory)
    program.call("aclrtRecordNotify", notify, origin)
    program.at(1).write(origin, memory + 64)
    program.call("aclmdlRIExecuteAsync", program.call("aclmdlRICaptureEnd", origin), origin)
    program.call("aclrtWaitAndResetNotify", notify, other, 0)
    program.at(2).read(other, memory, 128)
    assert program.found == RACE


@pytest.mark.parametrize("waits", [True, False])
def test_the_stages_of_a_super_kernel(program, waits):
    (first, second), (a, b, c) = program.streams(), [program.malloc() for _ in range(3)]
    neg, outline = program.kernel("Neg", floats(16)), Outline()
    outline.add(neg, [outline.tensor(a), outline.tensor(b)])
    outline.add(neg, [outline.tensor(c), outline.tensor(b)], receives=[0])
    kernel = program.await_answer(program.peer.fusion(outline)).results[0]
    program.at(1).write(first, c if waits else a)
    event = program.record(first)
    program.at(2).send(m.Launch(second, kernel, words(*outline.tensors, 0), words(event)))
    assert program.found == ([] if waits else RACE)


def test_a_partly_written_tensor_is_partly_uninitialised(program):
    stream, memory = program.peer.stream, program.malloc(is_written=False)
    program.write(stream, memory, 60)
    program.at(1).read(stream, memory, 60)
    program.at(2).read(stream, memory, 64)
    assert program.found == [("uninitialised", 2)]
    assert "nothing has written 4 B of it" in program.findings[0].message


def test_copies_move_unwritten_bytes_about_and_only_a_use_is_reported(program):
    stream, (source, target) = program.peer.stream, (program.malloc(64, False), program.malloc())
    program.write(stream, source, 32)
    program.at(1).copy(stream, target + 4, source)
    program.at(2).read(stream, target, 36)
    program.at(3).read(stream, target, 40)
    program.synchronize(stream)
    program.at(4).copy_now(0, source, 64)
    program.at(5).copy_now(0, source + 32, 32)
    assert program.found == [("uninitialised", 3), ("uninitialised", 5)]


def test_a_reused_block_is_fresh_again(program):
    memory = program.malloc()
    program.call("aclrtFree", memory)
    assert program.malloc(is_written=False) == memory
    program.at(1).read(program.peer.stream, memory)
    assert program.found == [("uninitialised", 1)]


@pytest.mark.parametrize("waits", [True, False])
def test_a_free_before_the_work_is_known_to_be_finished(program, waits):
    stream, memory = program.peer.stream, program.malloc()
    program.at(1).read(stream, memory)
    if waits:
        program.synchronize(stream)
    program.at(2).call("aclrtFree", memory)
    assert program.found == ([] if waits else [("freed", 1, 2)])


def test_a_stream_ordered_free_is_no_bug(program):
    stream = program.peer.stream
    for _ in range(3):
        memory = program.call("malloc_in_order", 64, stream)
        program.at(1).write(stream, memory)
        program.send(m.Discard(memory, (stream,)))
    assert program.found == []


def open_watches(program):
    notices = program.peer.notices
    closed = {each.watch for each in notices if type(each) is m.WatchClosed}
    return [each[1:] for each in notices if type(each) is m.WatchOpened and each[0] not in closed]


def test_early_access_is_judged_by_address(program):
    stream, memory = program.peer.stream, program.malloc()
    pinned = program.call("aclrtMallocHost", 4096)
    program.at(1).copy(stream, pinned, memory)
    program.at(2).copy(stream, memory, pinned + 64)
    assert open_watches(program) == [(pinned, 64, 1, 64, True), (pinned + 64, 64, 1, 64, False)]
    touches = [(63, False), (64, False), (64, True), (128, True)]
    for line, (offset, is_write) in enumerate(touches, 3):
        program.at(line).send(m.HostAccess(pinned + offset, 1, is_write))
    program.synchronize(stream)
    assert (type(program.peer.notices[-1]), open_watches(program)) == (m.EventRecord, [])
    program.at(9).send(m.HostAccess(pinned, 1, True))
    assert program.found == [("early-read", 1, 3), ("early-write", 2, 5)]


@pytest.mark.parametrize("thread", [0, 1])
def test_a_blocking_callback_may_fill_what_its_stream_copies_next(program, thread):
    (stream,), memory = program.streams(1), program.malloc()
    pinned = program.call("aclrtMallocHost", 64)
    program.call("aclrtLaunchHostFunc", stream, 1, 1)
    program.at(1).copy(stream, memory, pinned)
    program.call("take_internal_callback")
    program.thread = thread
    program.at(2).send(m.HostAccess(pinned, 1, True))
    assert program.found == [("early-write", 1, 2)] * thread


def test_what_a_synchronisation_has_ordered_is_forgotten():
    def accesses():
        return sum(type(each) is Access for each in gc.get_objects())

    program = Program(Core())
    (stream,), memory = program.streams(1), program.malloc()
    gc.collect()
    before, event = accesses(), program.record(stream)
    for offset in range(300):
        program.write(stream, memory + offset)
        program.synchronize(event)
        program.record(stream, event)
    assert 0 < accesses() - before < 5
    program.synchronize(stream)
    assert accesses() == before


def aclnn(program, name, inputs, outputs, attributes=()):
    """The kernel's id, and the bytes of workspace that it asks for."""
    spec = msgpack.packb([m.Interface.ACLNN, name, inputs, outputs, attributes, False])
    results = program.await_answer(m.Compile(next(program.peer.tickets), spec)).results
    return results[0], results[3][0]


def test_a_workspace_is_written_by_its_launch(program):
    (first, second), square = program.streams(), floats(8, 8)
    kernel, size = aclnn(program, "Matmul", [square] * 2, [square], [["cubeMathType", [0]]])
    x, workspace = program.malloc(), program.malloc(size, is_written=False)
    for line, stream in enumerate((first, second), 1):
        addresses = words(x, x, program.malloc(), workspace)
        program.at(line).send(m.Launch(stream, kernel, addresses, b""))
    program.synchronize(first)
    program.at(3).call("aclrtFree", workspace)
    assert program.found == [*RACE, ("freed", 2, 3)]
    assert program.findings[0].culprits[0].operation == "aclnnMatmul"


def test_each_launch_that_the_chip_would_refuse_is_counted(program):
    shorts = [DataType.INT16, 2, [8], [], None]
    kernel, _ = aclnn(program, "Neg", [shorts], [shorts])
    launch = m.Launch(program.peer.stream, kernel, words(program.malloc(), program.malloc()), b"")
    for line in (1, 1, 2):
        program.at(line).send(launch)
    assert program.found == [("unsupported", 1), ("unsupported", 2)]
    assert [each.times for each in program.findings] == [2, 1]
    assert "int16" in program.findings[0].message.lower()


def test_a_long_replay_is_checked_in_pieces():
    program = Program(core := Core())
    (stream,), memory = program.streams(1), program.malloc()
    program.call("aclmdlRICaptureBegin", stream, 2)
    for _ in range(1000):
        program.write(stream, memory)
    replay = program.call("aclmdlRICaptureEnd", stream)
    core.is_patient, steps = False, 0
    program.peer.send(program.peer.request("aclmdlRIExecuteAsync", replay, stream))
    while core.runtime.is_behind:
        core.step()
        steps += 1
    assert steps > 10


@pytest.mark.parametrize("is_checked", [True, False])
def test_only_a_checked_tenant_runs_any_of_the_checker(is_checked):
    program = Program(Core(), is_checked=is_checked)
    with cProfile.Profile() as profile:
        (first, second), memory = program.streams(), program.malloc(is_written=False)
        program.write(first, memory)
        for order in reversed(ORDERINGS.values()):
            order(program, *program.streams())
        program.synchronize(second)
        program.call("aclrtFree", memory)
    files = {getattr(each.code, "co_filename", "") for each in profile.getstats()}
    assert any("/npumuxd/checker/" in each or "checking" in each for each in files) == is_checked
