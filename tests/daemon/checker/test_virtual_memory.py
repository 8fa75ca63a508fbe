"""The checker judges physical bytes, through whichever addresses a program reaches them."""

import pytest

from npumux_protocol.c_api.layouts import layout
from rig.checked import Program
from rig.core import Core

GRANULE = 2 << 20
ON_DEVICE = layout("aclrtPhysicalMemProp").pack({"memAttr": 4, "location": {"type": 1}})


@pytest.fixture(params=[False, True], ids=["busy", "idle"])
def program(request):
    return Program(Core(), is_eager=request.param)


def physical(program):
    return program.call("aclrtMallocPhysical", GRANULE, ON_DEVICE, 0)


def mapped(program, *handles):
    address = program.call("aclrtReserveMemAddress", len(handles) * GRANULE, 0, 0, 0)
    for index, handle in enumerate(handles):
        program.call("aclrtMapMem", address + index * GRANULE, GRANULE, 0, handle, 0)
    return address


def seam(program):
    """The address at which one fresh handle meets another."""
    return mapped(program, physical(program), physical(program)) + GRANULE


def test_streams_race_through_two_mappings_of_one_handle(program):
    (a, b), handle = program.streams(), physical(program)
    first, second = mapped(program, handle), mapped(program, physical(program), handle)
    program.at(1).write(a, first)
    program.at(2).write(b, second)
    program.at(3).write(b, second + GRANULE + 64)
    program.at(4).write(b, second + GRANULE - 32)
    assert program.found == [("race", 1, 4)]


def test_columns_that_cross_a_seam_race_only_where_they_meet(program):
    (a, b), start, source = program.streams(), seam(program) - 1000, program.malloc()
    program.at(1).copy(a, start, source, 48, 20, 96, 48)
    program.at(2).copy(b, start + 48, source, 48, 20, 96, 48)
    program.at(3).write(b, start + 19 * 96, 1)
    assert program.found == [("race", 1, 3)]


def test_what_is_written_goes_with_the_handle(program):
    (stream,), handle = program.streams(1), physical(program)
    address = mapped(program, handle)
    program.copy_now(address, 0)
    program.call("aclrtUnmapMem", address)
    program.call("aclrtMapMem", address, GRANULE, 0, physical(program), 0)
    program.at(1).read(stream, mapped(program, handle))
    program.at(2).read(stream, address)
    assert program.found == [("uninitialised", 2)]


def test_an_operand_that_spans_handles_is_judged_as_a_whole(program):
    (stream,), middle = program.streams(1), seam(program)
    program.at(1).copy_now(0, middle - 32)
    program.copy_now(middle - 32, 0, 32)
    program.at(2).copy_now(0, middle - 32)
    program.at(3).read(stream, middle - 32)
    assert program.found == [("uninitialised", 1), ("uninitialised", 3)]
    assert "32 B" in program.findings[1].message


@pytest.mark.parametrize("shift", [8, 32, 56])
def test_a_copy_across_seams_carries_each_unwritten_byte(program, shift):
    (stream,), source, target = program.streams(1), seam(program) - 32, seam(program) - shift
    program.copy_now(source, 0, 44)
    program.copy(stream, target, source)
    program.at(1).read(stream, target, 44)
    program.at(2).read(stream, target + 44, 4)
    assert program.found == [("uninitialised", 2)]


def test_an_unmap_concerns_only_the_work_that_goes_through_it(program):
    (stream,), handle = program.streams(1), physical(program)
    alias, address = mapped(program, handle), mapped(program, physical(program), handle)
    program.at(1).write(stream, address + GRANULE - 32)
    program.at(2).call("aclrtUnmapMem", alias)
    program.at(3).call("aclrtFreePhysical", handle)
    program.at(4).call("aclrtUnmapMem", address + GRANULE)
    assert program.found == [("freed", 1, 4)]


def test_a_replay_uses_what_is_mapped_when_it_is_launched(program):
    (stream,), address = program.streams(1), mapped(program, physical(program))
    program.call("aclmdlRICaptureBegin", stream, 0)
    program.at(1).write(stream, address)
    replay = program.call("aclmdlRICaptureEnd", stream)
    program.call("aclrtUnmapMem", address)
    program.call("aclrtMapMem", address, GRANULE, 0, physical(program), 0)
    program.call("aclmdlRIExecuteAsync", replay, stream)
    program.read(stream, address)
    program.synchronize(stream)
    assert program.found == []
    program.at(2).call("aclrtUnmapMem", address)
    program.call("aclmdlRIExecuteAsync", replay, stream)
    assert program.found == [("freed", 1, 2)]


def test_an_importer_races_with_its_exporter(program):
    guest, handle = Program(program.core), physical(program)
    key = program.call("aclrtMemExportToShareableHandle", handle, 0, 1)
    imported = guest.call("aclrtMemImportFromShareableHandle", key, 0)
    program.at(1).write(*program.streams(1), mapped(program, handle))
    guest.at(2).write(*guest.streams(1), mapped(guest, imported))
    assert program.found == [("race", 1, 2)]
