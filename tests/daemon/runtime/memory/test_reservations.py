from random import Random

import pytest

from npumux_protocol.c_api.layouts import layout
from npumuxd.runtime.memory import virtual
from npumuxd.runtime.memory.reservations import GRANULE_BYTES, Mapping, Reservation
from rig.checked import Program
from rig.core import Core

ON_DEVICE = layout("aclrtPhysicalMemProp").pack({"memAttr": 4, "location": {"type": 1}})


@pytest.mark.parametrize("granules", [1, 8, 21])
def test_ranges_are_judged_as_a_table_of_granules_would(granules):
    random, reservation = Random(granules), Reservation(0, 0, granules * GRANULE_BYTES)
    table = [None] * granules
    for epoch in range(1, 2000):
        first = random.randrange(granules)
        end = random.randint(first + 1, min(granules, first + random.choice([2, granules])))
        held, address, size = table[first:end], first * GRANULE_BYTES, (end - first) * GRANULE_BYTES
        assert reservation.is_vacant(address, size) == (not any(held))
        assert reservation.is_mapped(address, size) == all(held)
        if all(held):
            newest = max(held[0].epoch, reservation.newest_epoch(address, size))
            assert newest == max(each.epoch for each in held)
        if not any(held):
            mapping = Mapping(reservation, address, size, size, epoch, physical=None, window=0)
            reservation.note_mapped(mapping)
            table[first:end] = [mapping] * len(held)
        elif held[0] and random.random() < 0.2:
            reservation.note_unmapped(held[0])
            table = [None if each is held[0] else each for each in table]


def test_physical_memory_stays_until_the_batch_that_runs_into_it_has_ended():
    program = Program(core := Core(), is_checked=False)
    (stream,) = program.streams(1)
    address = program.call("aclrtReserveMemAddress", 2 * GRANULE_BYTES, 0, 0, 0)
    for start in (address, address + GRANULE_BYTES):
        handle = program.call("aclrtMallocPhysical", 8, ON_DEVICE, 0)
        program.call("aclrtMapMem", start, GRANULE_BYTES, 0, handle, 0)
        program.call("aclrtFreePhysical", handle)
    program.write(stream, address, 2 * GRANULE_BYTES)
    program.call("aclrtUnmapMem", address + GRANULE_BYTES)
    assert core.runtime.status()[0].memory_used == 2 * GRANULE_BYTES
    core.run()
    assert core.runtime.status()[0].memory_used == GRANULE_BYTES


def test_each_limit_is_a_lack_of_memory(monkeypatch):
    for name in ("RESERVATIONS", "PHYSICAL_HANDLES", "MAPPINGS"):
        monkeypatch.setattr(virtual, f"{name}_PER_TENANT", 1)
    peer = Program(Core(), is_checked=False).peer
    address = peer.call("aclrtReserveMemAddress", 2 * GRANULE_BYTES, 0, 0, 0)
    handle = peer.call("aclrtMallocPhysical", 8, ON_DEVICE, 0)
    peer.call("aclrtMapMem", address, GRANULE_BYTES, 0, handle, 0)
    assert peer.code("aclrtReserveMemAddress", 8, 0, 0, 0) == 207001
    assert peer.code("aclrtMallocPhysical", 8, ON_DEVICE, 0) == 207001
    assert peer.code("aclrtMapMem", address + GRANULE_BYTES, GRANULE_BYTES, 0, handle, 0) == 207001
