"""An unexpected exception in the service of one tenant evicts that tenant, and no other."""

import pytest

from npumux_protocol import messages as m
from npumuxd.runtime.memory.allocator import Allocator
from npumuxd.runtime.memory.freeing import FreeGuard
from npumuxd.runtime.streams.callbacks import Callbacks
from npumuxd.runtime.streams.events import Events
from npumuxd.runtime.streams.stream import TenantStream
from rig.core import Core, fill


def in_a_call(peer):
    peer.send(peer.request("aclrtMalloc", 64, 0))


def in_a_decision(peer):
    peer.send(fill(peer.stream))


def after_a_fault(peer):
    peer.send(fill(peer.stream))
    peer.core.finish_batch(next(iter(peer.core.batches)), 0, "it failed")


def in_a_timer(peer):
    stream, notify = peer.call("aclrtCreateStream"), peer.call("aclrtCreateNotify", 0)
    peer.call("aclrtWaitAndResetNotify", notify, stream, 1)
    peer.core.advance(2 * 10**9)


def in_a_reset(peer):
    peer.call("aclrtCreateEvent")
    peer.send(peer.request("aclrtResetDevice", 0))


@pytest.mark.parametrize(
    ("story", "broken"),
    [
        (in_a_call, (Allocator, "allocate")),
        (in_a_decision, (FreeGuard, "screen")),
        (after_a_fault, (Callbacks, "report_exception")),
        (in_a_timer, (TenantStream, "wait_ended")),
        (in_a_reset, (Events, "close")),
    ],
)
def test_only_the_tenant_that_was_served_is_evicted(monkeypatch, story, broken):
    core = Core()
    core.bugs = []
    victim, bystander = core.attach(), core.attach()
    for each in (victim, bystander):
        each.call("aclrtSetDevice", 0)
    with monkeypatch.context() as patch:
        patch.setattr(*broken, lambda *_: 1 // 0)
        story(victim)
    assert "ZeroDivisionError" in victim.eviction
    assert type(core.bugs[0]) is ZeroDivisionError

    wait = bystander.follow(bystander.stream)
    bystander.send(fill(bystander.stream), wait)
    core.run()
    assert (bystander.eviction, bystander.answers[wait.ticket].code) == (None, 0)
    tenants = [row.id for row in core.runtime.status() if isinstance(row, m.TenantStatus)]
    assert (tenants, set(core.engines.values())) == ([bystander.id], {bystander.id})
