"""The bytes that a collective touches, and the order that it gives."""

import pytest

from rig.checked import Program
from rig.core import Core
from rig.ranks import FP32, SUM, Rank, connect


def programs(is_checked=(True, True)):
    core = Core()
    both = [Program(core, is_checked=each) for each in is_checked]
    ranks = [Rank(each.peer, number, number) for number, each in enumerate(both)]
    for program, comm in zip(both, connect(ranks), strict=True):
        program.comm, (program.stream, program.side) = comm, program.streams()
    return both


def all_reduce(program, source, target):
    program.call("HcclAllReduce", source, target, 16, FP32, SUM, program.comm, program.stream)


@pytest.mark.parametrize("peer_is_checked", [True, False])
@pytest.mark.parametrize(
    ("action", "operand", "offset", "is_race"),
    [
        (Program.read, 0, 0, False),
        (Program.write, 0, 0, True),
        (Program.read, 1, 0, True),
        (Program.write, 1, 64, False),
    ],
)
def test_a_collective_reads_its_input_and_writes_its_output(
    action, operand, offset, is_race, peer_is_checked
):
    first, second = programs((True, peer_is_checked))
    buffers = first.malloc(), first.malloc()
    action(first.at(1), first.side, buffers[operand] + offset)
    all_reduce(first.at(2), *buffers)
    all_reduce(second, *[second.malloc()] * 2)
    first.synchronize(first.stream)
    assert first.found == [("race", 1, 2)] * is_race


def test_an_output_counts_as_written_and_an_unwritten_input_is_found():
    first, second = programs()
    all_reduce(first.at(1), first.malloc(), target := first.malloc(is_written=False))
    first.at(2).read(first.stream, target)
    all_reduce(second.at(3), second.malloc(is_written=False), second.malloc())
    assert [each[1:] for each in first.found] == [(3,)]


@pytest.mark.parametrize("writer_calls_first", [True, False])
@pytest.mark.parametrize("root", [0, 1])
def test_only_the_flow_of_data_orders_ranks(root, writer_calls_first):
    """Rank 0 writes memory that rank 1 has imported, and only a broadcast lies between them."""
    writer, reader = programs()
    shared = writer.malloc()
    key = writer.call("aclrtIpcMemGetExportKey", shared, 4096, 65, 1)
    imported = reader.call("aclrtIpcMemImportByKey", key, 1)

    def broadcast(program):
        program.call("HcclBroadcast", program.malloc(), 4, FP32, root, program.comm, program.stream)

    def write():
        writer.at(1).write(writer.stream, shared)
        broadcast(writer.at(3))

    def read():
        broadcast(reader.at(4))
        reader.at(2).read(reader.stream, imported)

    for action in (write, read) if writer_calls_first else (read, write):
        action()
    races = [sorted(each[1:]) for each in reader.found]
    assert races == [[1, 2]] * root


def test_a_replayed_collective_is_checked():
    first, second = programs()
    buffer = first.malloc()
    first.call("aclmdlRICaptureBegin", first.stream, 2)
    all_reduce(first.at(2), buffer, buffer)
    replay = first.call("aclmdlRICaptureEnd", first.stream)
    first.at(1).write(first.side, buffer)
    assert first.found == []
    first.call("aclmdlRIExecuteAsync", replay, first.stream)
    all_reduce(second, *[second.malloc()] * 2)
    assert first.found == [("race", 1, 2)]


def test_a_race_is_found_before_the_other_ranks_have_called():
    first, _ = programs()
    all_reduce(first.at(1), *[buffer := first.malloc()] * 2)
    first.at(2).copy_now(0, buffer)
    assert [each[1:] for each in first.found] == [(1, 2)]
