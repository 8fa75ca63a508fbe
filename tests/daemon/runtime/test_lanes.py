"""When the core offers a lane, and what it makes of the launches that ran on one."""

import pytest

from npumux_protocol import messages as m
from npumux_protocol.wire import CODEC
from npumuxd.runtime.access.rules import Identity
from npumuxd.runtime.inputs import LaneAdopted, LaneUsed
from rig.core import Core, fill


@pytest.fixture
def peer():
    peer = Core().attach()
    peer.call("aclrtSetDevice", 0)
    return peer


def ask_for_lane(peer, error=""):
    """Returns the offers that follow a launch and its synchronisation."""
    peer.send(fill(peer.stream), peer.follow(peer.stream)._replace(wants_lane=True))
    (engine,) = (each for each in peer.core.batches if peer.core.engines[each] == peer.id)
    assert peer.core.lanes == []
    peer.core.finish_batch(engine, 0 if error else 1, error)
    return peer.core.lanes


def lane_launch(peer, number):
    return m.LaneLaunch(number, *fill(peer.stream))


def test_a_lane_leads_to_the_engine_that_would_run_the_next_command(peer):
    (offer,) = ask_for_lane(peer)
    peer.send(fill(peer.stream))
    assert (offer.tenant, offer.stream, [offer.engine]) == (
        peer.id,
        peer.stream,
        [*peer.core.batches],
    )


def rival(peer):
    other = peer.core.attach(priority=-1)
    other.call("aclrtSetDevice", 0)
    other.send(fill(other.stream))


OBSTACLES = {
    "rival": rival,
    "cap": lambda peer: peer.core.order("set", peer.id, cap=50),
    "deadline": lambda peer: peer.core.order("set", peer.id, deadline="1s"),
    "time limit": lambda peer: peer.call("aclrtSetOpExecuteTimeOut", 5),
    "trace": lambda peer: peer.core.runtime.begin_trace(Identity(0)),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_there_is_no_lane_where_the_daemon_has_something_to_decide_or_watch(peer, obstacle):
    OBSTACLES[obstacle](peer)
    assert ask_for_lane(peer) == []


def test_finished_launches_are_charged_exactly(peer):
    ask_for_lane(peer)
    peer.core.step(LaneUsed(peer.id, peer.stream, launches=40, latest=40, busy_ns=3_000_000))
    peer.core.advance(10_000_000)
    row = peer.status()
    assert (row.device_seconds, row.waits, row.queued) == (0.003, ((0, 41),), 0)


@pytest.mark.parametrize(("resent", "runs"), [(7, 0), (8, 1)])
def test_a_launch_that_is_sent_again_runs_only_if_the_lane_had_not_run_it(peer, resent, runs):
    ask_for_lane(peer)
    peer.core.step(LaneUsed(peer.id, peer.stream, launches=7, latest=7, busy_ns=0))
    peer.send(lane_launch(peer, resent))
    peer.core.run()
    assert len(peer.ran) == 1 + runs


def test_a_running_launch_becomes_a_batch_on_the_same_engine(peer):
    (offer,) = ask_for_lane(peer)
    peer.core.step(LaneAdopted(peer.id, peer.stream, CODEC.encode(lane_launch(peer, 1))))
    peer.send(lane_launch(peer, 1))
    assert [*peer.core.batches] == [offer.engine]
    assert peer.status().queued == 1


@pytest.mark.parametrize("request_", [b"\xc1", CODEC.encode(m.LaneLaunch(1, *fill(5)))])
def test_a_tenant_that_misuses_its_lane_is_evicted(peer, request_):
    ask_for_lane(peer)
    peer.core.step(LaneAdopted(peer.id, peer.stream, request_))
    assert peer.eviction is not None
