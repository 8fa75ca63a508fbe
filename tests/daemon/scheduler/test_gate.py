from dataclasses import replace

import pytest

from npumuxd.scheduler.policies import POLICIES
from rig.story import MS, Story

URGENT = {"priority": 9, "weight": 100, "deadline_ns": MS}


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("level", [1, 2, 3])
def test_a_cap_holds_on_an_idle_device_whatever_the_streams(policy, level):
    story = Story(policy, level)
    capped = story.stream(cap=0.3, **URGENT)
    for _ in range(3):
        story.stream(sibling=capped).submit_many(1000, ms=1)
    story.advance(ms=3000)
    assert capped.device_ms == pytest.approx(900, abs=20)


@pytest.mark.parametrize("policy", POLICIES)
def test_what_a_cap_withholds_goes_to_others(policy):
    story = Story(policy)
    capped, other = story.stream(cap=0.2, **URGENT), story.stream()
    for stream in (capped, other):
        stream.submit_many(2000, ms=1)
    story.advance(ms=2000)
    assert (capped.device_ms, other.device_ms) == pytest.approx((400, 1600), abs=12)


def test_a_command_that_cannot_be_stopped_is_paid_for_afterwards():
    story = Story(level=2)
    _, second = story.stream(cap=0.25).submit_many(2, ms=100)
    story.drain()
    assert second.finished_ms == pytest.approx(100 / 0.25 + 100)


def test_idle_time_does_not_raise_a_cap():
    story = Story()
    capped = story.stream(cap=0.5)
    story.advance(ms=10_000)
    capped.submit(ms=1000)
    story.advance(ms=100)
    assert capped.device_ms == pytest.approx(50)


def test_neither_lending_nor_a_streams_own_hints_lift_a_cap():
    story = Story()
    capped = story.stream(cap=0.1)
    capped.hints = replace(capped.hints, cap=None, priority=5)
    capped.submit(ms=1000)
    story.stream(priority=9).wait(capped.record())
    story.advance(ms=1000)
    assert capped.device_ms == pytest.approx(100)


def test_lifting_a_cap_ends_the_rest():
    story = Story()
    capped = story.stream(cap=0.1)
    job = capped.submit(ms=100)
    story.advance(ms=10)
    capped.hint(cap=None)
    story.drain()
    assert job.finished_ms == pytest.approx(10 + 95)


@pytest.mark.parametrize(("level", "ran_ms"), [(1, 80), (2, 10), (3, 5)])
def test_a_suspended_tenant_stops_as_the_level_allows_and_loses_nothing(level, ran_ms):
    story = Story(level=level)
    stream = story.stream()
    jobs = stream.submit_many(20, ms=10)
    story.advance(ms=5)
    stream.suspend()
    story.advance(ms=995)
    assert stream.device_ms == ran_ms
    stream.suspend(False)
    story.drain()
    assert (story.finished, jobs[-1].finished_ms) == (jobs, 1200 - ran_ms)


def test_a_tenant_with_many_ready_streams_comes_back_in_rounds():
    story = Story()
    first = story.stream()
    first.suspend()
    jobs = [story.stream(sibling=first).submit(ms=0.1) for _ in range(300)]
    story.drain()
    first.suspend(False)
    assert len(story.scheduler.devices[0].policy._places) == 128
    story.drain()
    assert max(job.finished_ms for job in jobs) == 30
