"""What `npumux run --device` is given."""

import pytest

from npumux_protocol.codes import AclError
from npumux_protocol.settings import Settings
from npumuxd.runtime.access.rules import Identity, Rule
from rig.core import Core

USER, MIB = Identity(1000), 1 << 20


def book(core, busy=(), **settings):
    return core.runtime.book_device(USER, Settings("", **settings), busy)[0]


def occupy(core, device, size=0, uid=1001):
    peer = core.attach(uid)
    peer.call("aclrtSetDevice", device)
    if size:
        peer.call("aclrtMallocAlign32", size, 0)


def test_a_busy_device_is_worse_than_a_crowded_one():
    core = Core()
    for device in (0, 1, 1, 1):
        occupy(core, device)
    assert book(core, busy=(80, 10)) == 1


def test_programs_that_start_together_are_spread_out():
    core = Core()
    assert [book(core) for _ in range(4)] == [0, 1, 0, 1]


def test_a_booking_ends_when_its_program_arrives_or_ends():
    core = Core()
    core.runtime.book_device(USER, Settings(""), ())[1]()
    assert book(core) == 0
    occupy(core, 0, uid=USER.uid)
    assert book(core, busy=(0, 50)) == 0


def test_a_device_without_room_is_passed_over_however_idle():
    core = Core()
    occupy(core, 0, 200 * MIB)
    assert book(core, busy=(0, 100), quota_bytes=160 * MIB) == 1
    with pytest.raises(AclError, match=r"0 has only 56\.0 MiB free; device 1 has only 96\.0 MiB"):
        book(core, quota_bytes=160 * MIB)


def test_full_and_broken_devices_are_passed_over():
    core = Core(max_processes=1)
    occupy(core, 0)
    core.order("inject", fault="lost", device=1)
    with pytest.raises(AclError, match=r"0 has 1 processes.* 1 has a fault \(lost\)"):
        book(core)


def test_the_choice_stays_within_the_rule_and_the_visible_devices():
    assert book(Core(), busy=(0, 100), visible_devices="1") == 1
    core = Core(Rule(max_devices=1))
    occupy(core, 1, uid=USER.uid)
    assert book(core, busy=(0, 100)) == 1


def test_devices_are_named_by_the_daemons_numbers():
    runtime = Core(Rule(devices=(1,))).runtime
    assert runtime.visible_numbers(USER, [1]) == "0"
    with pytest.raises(AclError, match=r"devices = \[1\]"):
        runtime.visible_numbers(USER, [0])
