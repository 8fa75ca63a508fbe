"""A command fails exactly when memory that it uses is freed between its launch and its start."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npumux_protocol import messages as m
from npumux_protocol.codes import Code
from rig.core import Core, fill, floats


def attached():
    peer = Core().attach()
    peer.call("aclrtSetDevice", 0)
    return peer


def drain(peer):
    """Failing a command takes a step of its own."""
    while peer.status().queued:
        peer.core.run()
        peer.core.advance(1)


@given(st.lists(st.tuples(st.sampled_from(["malloc", "free", "launch"]), st.integers(0, 9))))
def test_against_a_model_in_which_addresses_are_reused(actions):
    peer, live, launched = attached(), [], []
    gate = peer.call("aclrtCreateNotify", 0)
    peer.call("aclrtWaitAndResetNotify", gate, 0, 0)
    for number, (action, index) in enumerate(actions):
        if action == "malloc" or not live:
            live.append((peer.call("aclrtMalloc", 64, 0), number))
        elif action == "free":
            peer.call("aclrtFree", live.pop(index % len(live))[0])
        else:
            launched.append((live[index % len(live)], number))
            peer.send(fill(peer.stream, launched[-1][0][0] + index)._replace(origin=number))
    peer.call("aclrtRecordNotify", gate, peer.call("aclrtCreateStream"))
    drain(peer)
    assert [each.origin for each in peer.ran] == [n for block, n in launched if block in live]


@pytest.mark.parametrize("is_fused", [False, True])
def test_a_replay_fails_once_its_memory_is_freed_and_not_before(is_fused):
    peer = attached()
    stream, (used, other) = (
        peer.call("aclrtCreateStream"),
        (peer.call("aclrtMalloc", 64, 0) for _ in range(2)),
    )
    peer.call("aclmdlRICaptureBegin", stream, 0)
    peer.send(fill(stream, used), fill(stream, used + 8))
    replay = peer.call("aclmdlRICaptureEnd", stream)
    if is_fused:
        peer.send(peer.request("aclskOptimize", replay, False, 0))
        peer.core.run()
    codes = []
    for block in (other, used):
        peer.call("aclrtFree", block)
        assert peer.call("aclrtMalloc", 64, 0) == block
        peer.call("aclmdlRIExecuteAsync", replay, stream)
        drain(peer)
        codes.append(peer.ask(peer.follow(stream)).code)
    assert (codes, len(peer.ran)) == ([0, Code.RT_AICORE_EXCEPTION], 1 if is_fused else 2)


def test_an_empty_operand_may_point_at_freed_memory():
    peer = attached()
    block, kernel = peer.call("aclrtMalloc", 64, 0), peer.ask(peer.operator("Neg", [floats(0)]))
    empty = m.Launch(peer.stream, kernel.results[0], struct.pack("2Q", block, block), b"")
    peer.send(fill(peer.stream))
    peer.send(empty, peer.request("aclrtFree", block))
    drain(peer)
    assert [each.kernel for each in peer.ran] == ["memset", "Neg"]
