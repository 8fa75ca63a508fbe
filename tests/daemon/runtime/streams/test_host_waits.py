"""What is told only once is not lost when it crosses the end of the wait that asked for it."""

import pytest

from npumux_protocol import messages as m
from npumux_protocol.codes import Code
from rig.core import Core, fill


@pytest.fixture
def peer():
    peer = Core().attach()
    peer.call("aclrtSetDevice", 0)
    return peer


def fail_a_command(peer, stream, error="it failed"):
    peer.send(fill(stream))
    peer.core.finish_batch(next(iter(peer.core.batches)), 0, error)


@pytest.mark.parametrize("target", ["stream", "context"])
def test_a_fault_that_crosses_a_timeout_is_reported_by_the_next_wait_alone(peer, target):
    fail_a_command(peer, peer.stream)
    for _ in range(3):
        unheard = peer.ask(peer.follow(getattr(peer, target)))
        peer.send(m.Unfollow(unheard.ticket), m.Unfollow(unheard.ticket))
    codes = [peer.ask(peer.follow(peer.stream)).code for _ in range(2)]
    assert codes == [Code.RT_AICORE_EXCEPTION, 0]


def test_a_device_synchronisation_names_the_faults_of_two_streams(peer):
    fail_a_command(peer, peer.stream, "the first failed")
    fail_a_command(peer, peer.call("aclrtCreateStream"), "the second failed")
    message = peer.ask(peer.follow(peer.context)).message
    assert message.startswith("the first failed")
    assert message.endswith("the second failed")


@pytest.mark.parametrize("blocks", [0, 1])
@pytest.mark.parametrize("is_answered", [False, True])
def test_a_callback_outlives_the_cancelled_wait_for_it(peer, blocks, is_answered):
    peer.call("aclrtSubscribeReport", 0, 0)
    cancelled = peer.request("aclrtProcessReport", -1)
    peer.send(cancelled, *[m.Unfollow(cancelled.ticket)] * (not is_answered))
    for data in (1, 2):
        peer.call("aclrtLaunchCallback", 99, data, blocks, 0)
    peer.send(m.Unfollow(cancelled.ticket))
    for data in (1, 2):
        number, stream, *rest = peer.ask(peer.request("aclrtProcessReport", -1)).results
        assert rest == [99, data, ()]
        peer.send(m.CallbackReturned(stream, number))
    assert peer.status().queued == 0


def test_two_records_that_pass_together_are_some_time_apart(peer):
    first, second = (peer.call("aclrtCreateEvent") for _ in range(2))
    peer.send(m.RecordEvent(peer.stream, first), m.RecordEvent(peer.stream, second))
    pairs = (first, second), (second, first), (first, first)
    assert [peer.call("aclrtEventElapsedTime", *each) for each in pairs] == [0.001, -0.001, 0]
