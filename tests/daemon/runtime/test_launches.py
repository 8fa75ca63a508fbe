"""Launches that come in one message."""

import struct

import pytest

from npumux_protocol import messages as m
from npumux_protocol.limits import BYTES_A_COMMAND, LAUNCHES_A_MESSAGE, STREAM_CREDITS
from rig.core import Core, fill, floats, together


def tenant():
    peer = Core().attach()
    peer.call("aclrtSetDevice", 0)
    return peer


def kernel(peer, *operator):
    return peer.ask(peer.operator(*operator)).results[0]


def plain(peer):
    add = kernel(peer, "Add", [floats(2), floats(2)])
    sums = [m.Launch(peer.stream, add, struct.pack("3Q", 1, 2, n), b"") for n in range(3)]
    return [fill(peer.stream, 8, b"\x90"), *sums]


def with_a_delay(peer):
    delay = kernel(peer, "Delay", [], [["microseconds", [5]]])
    return [fill(peer.stream), m.Launch(peer.stream, delay, b"", b""), fill(peer.stream, 8)]


def with_a_large_one(peer):
    return [fill(peer.stream), fill(peer.stream, 8, bytes(BYTES_A_COMMAND))]


@pytest.mark.parametrize("make", [plain, with_a_delay, with_a_large_one])
def test_they_do_what_they_would_do_one_by_one(make):
    def story(pack):
        peer = tenant()
        launches = [each._replace(origin=70 + n) for n, each in enumerate(make(peer))]
        peer.send(*pack(launches))
        assert peer.status().queued == len(launches)
        peer.core.run()
        peer.core.advance(5000)
        peer.core.run()
        assert (peer.eviction, peer.status().queued) == (None, 0)
        return peer.ran

    assert story(lambda launches: [together(launches)]) == story(list) != []


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"scalars": (b"",)}, "uneven"),
        ({"kernels": (m.Builtin.FILL, 999)}, "kernel 999"),
        ({"addresses": (bytes(8), bytes(16))}, "bad arguments"),
    ],
)
def test_bad_ones_evict(change, reason):
    peer = tenant()
    peer.send(together([fill(peer.stream)] * 2)._replace(**change))
    assert reason in peer.eviction


def test_each_spends_a_credit():
    peer = tenant()
    full = together([fill(peer.stream)] * LAUNCHES_A_MESSAGE)
    peer.send(*[full] * (STREAM_CREDITS // LAUNCHES_A_MESSAGE))
    assert peer.eviction is None
    peer.send(together([fill(peer.stream)]))
    assert f"more than {STREAM_CREDITS}" in peer.eviction
