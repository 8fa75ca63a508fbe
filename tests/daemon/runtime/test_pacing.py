"""Long work is done in pieces, so a step's work does not grow with what one tenant holds.

Work is counted in function calls, which do not depend on the machine or its load.
"""

import sys
from contextlib import contextmanager

import pytest

from npumux_protocol import messages as m
from npumux_protocol.enums import EventFlag
from rig.core import Core, fill, floats

CALLS_PER_STEP = 20_000
"""Each of these stories would take at least twice as many in one step."""
SYNC = EventFlag.SYNC.value


@pytest.fixture
def peer():
    peer = Core().attach()
    peer.call("aclrtSetDevice", 0)
    return peer


@contextmanager
def in_small_steps(peer):
    """Gives the list of each step's calls."""
    runtime, steps = peer.core.runtime, []

    def count(*_):
        steps[-1] += 1

    def step(*arguments):
        steps.append(0)
        sys.setprofile(count)
        try:
            return type(runtime).step(runtime, *arguments)
        finally:
            sys.setprofile(None)
            steps[-1] //= 2  # A call and its return are two events.

    runtime.step = step
    yield steps
    del runtime.step
    assert max(steps) < CALLS_PER_STEP


def many(peer, count, name, *arguments):
    requests = [peer.request(name, *arguments) for _ in range(count)]
    peer.send(*requests)
    return [next(iter(peer.answers[each.ticket].results), None) for each in requests]


def held_stream(peer, gate):
    stream = peer.call("aclrtCreateStream")
    peer.send(m.WaitEvent(stream, gate))
    return stream


def test_a_free_does_not_look_at_queued_or_captured_commands(peer):
    gate, (block, spare) = (
        peer.call("aclrtCreateEventWithFlag", SYNC),
        many(peer, 2, "aclrtMalloc", 1 << 20, 0),
    )
    queued, capturing = held_stream(peer, gate), peer.call("aclrtCreateStream")
    peer.call("aclmdlRICaptureBegin", capturing, 2)
    for stream in (queued, capturing):
        peer.send(*(fill(stream, block + offset) for offset in range(4000)))
    with in_small_steps(peer) as steps:
        peer.call("aclrtFree", spare)
    assert sum(steps) < 200


def test_records_of_one_event_pass_in_pieces_and_in_linear_work(peer):
    def work_for(streams):
        gate, event = many(peer, 2, "aclrtCreateEventWithFlag", SYNC)
        for _ in range(streams):
            peer.send(*[m.RecordEvent(held_stream(peer, gate), event)] * 1000)
        with in_small_steps(peer) as steps:
            peer.send(m.RecordEvent(peer.stream, gate))
        assert peer.status().queued == 0
        return sum(steps)

    assert work_for(8) < 4.4 * work_for(2)


def test_a_chain_of_streams_closes_in_pieces(peer):
    event = peer.call("aclrtCreateEventExWithFlag", SYNC)
    for stream in many(peer, 600, "aclrtCreateStream"):
        peer.send(m.WaitEvent(stream, event), fill(stream), m.RecordEvent(stream, event))
    with in_small_steps(peer) as steps:
        peer.leave()
        peer.core.run()
    assert sum(steps) < 600 * 200
    assert peer.core.engines == {}


@pytest.mark.parametrize("end", [lambda it: it.leave(), lambda it: it.call("aclrtResetDevice", 0)])
def test_events_and_blocks_go_in_pieces(peer, end):
    many(peer, 4000, "aclrtCreateEvent")
    many(peer, 4000, "aclrtMalloc", 64, 0)
    with in_small_steps(peer):
        end(peer)
    assert not any(peer.core.segments.values())


def test_discarded_blocks_are_freed_in_pieces(peer):
    gate = peer.call("aclrtCreateEventWithFlag", SYNC)
    stream = held_stream(peer, gate)
    peer.send(*(m.Discard(each, (stream,)) for each in many(peer, 3000, "aclrtMalloc", 64, 0)))
    with in_small_steps(peer):
        peer.send(m.RecordEvent(peer.stream, gate))
    assert peer.status().memory_used == 0


def test_a_row_of_compilations_is_spread_over_steps(peer):
    requests = [peer.operator("Neg", [floats(size)]) for size in range(1, 300)]
    with in_small_steps(peer):
        peer.send(*requests)
    assert [peer.answers[each.ticket].code for each in requests] == [0] * len(requests)


def test_a_bystander_is_served_while_another_tenant_is_taken_apart(peer):
    core, bystander = peer.core, peer.core.attach()
    many(peer, 2000, "aclrtCreateEvent")
    peer.call("aclrtMalloc", 200 << 20, 0)
    core.is_patient = False
    peer.leave()
    bystander.call("aclrtSetDevice", 0)
    bystander.call("aclrtMalloc", 200 << 20, 0)  # The device has 256 MiB.
    assert core.runtime.is_behind


def test_a_tenants_requests_keep_their_order_behind_its_long_work(peer):
    many(peer, 2000, "aclrtCreateEvent")
    requests = [peer.request(name, 0) for name in ("aclrtResetDevice", "aclrtSetDevice")]
    requests.append(peer.request("aclrtGetEventAvailNum"))
    peer.notices.clear()
    peer.send(*requests)
    *_, last = replies = [each for each in peer.notices if isinstance(each, m.Reply)]
    assert [each.ticket for each in replies] == [each.ticket for each in requests]
    assert last.results == (65536,)
