"""Shares hold for programs that synchronise, although each round trip takes them off the device.

Such a program cannot use more than it does alone. So it is due its weight's share, or 95% of its
share alone if that is less, to within two points.
"""

from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npumuxd.scheduler.stream import Team
from rig.story import Story


class Habit(NamedTuple):
    weight: float
    lengths_ms: list
    """The commands between two synchronisations."""
    pause_ms: float


def deep_queue(weight, ms):
    return Habit(weight, [ms] * round(1 + 400 / ms), 0)


def percents(habits, team=None):
    story = Story("share", devices=1)
    streams = [story.stream(weight=each.weight, team=team).loop(*each[1:]) for each in habits]
    period = max(sum(each.lengths_ms) + each.pause_ms for each in habits if each.pause_ms)
    span = max(500, 60 * period)
    story.advance(ms=span / 4)
    before = [each.device_ms for each in streams]
    story.advance(ms=span)
    return [100 * (each.device_ms - ms) / span for each, ms in zip(streams, before, strict=True)]


def assert_each_gets_its_due(habits, got):
    total = sum(each.weight for each in habits)
    for (weight, lengths, pause), percent in zip(habits, got, strict=True):
        alone = sum(lengths) / (sum(lengths) + pause)
        assert percent >= 100 * min(weight / total, 0.95 * alone) - 2


@pytest.mark.parametrize(("weight", "expected"), [(50, 50), (75, 75), (90, 80)])
def test_a_sync_after_each_command_costs_no_share(weight, expected):
    got = percents([Habit(weight, [1], 0.25), deep_queue(100 - weight, 1)])
    assert got == pytest.approx([expected, 100 - expected], abs=1)


def test_a_tenant_is_charged_for_what_it_does_while_its_rival_pauses():
    habits = [Habit(1, [3], 0.25), Habit(1, [30], 20)]
    assert_each_gets_its_due(habits, percents(habits))


WEIGHT = st.sampled_from([1, 2, 3, 9, 50])
LENGTH = st.sampled_from([0.1, 0.3, 1, 3, 10])
SYNCING = st.builds(
    Habit, WEIGHT, st.lists(LENGTH, min_size=1, max_size=3), st.sampled_from([0.1, 0.25, 1, 5])
)
DEEP = st.builds(deep_queue, WEIGHT, st.sampled_from([0.5, 3, 30, 200]))


@settings(max_examples=40)
@given(SYNCING, st.lists(DEEP, min_size=1, max_size=3), st.booleans())
def test_shares_hold_for_any_mix_of_lengths_and_pauses(syncing, others, are_one_users):
    habits = [syncing, *others]
    got = percents(habits, Team(weight=1000) if are_one_users else None)
    assert_each_gets_its_due(habits, got)
    assert sum(got) == pytest.approx(100)


def test_light_use_banks_no_time_for_a_later_burst():
    story = Story()
    hog, light = story.stream(), story.stream()
    hog.submit(ms=10_000)
    for _ in range(50):
        light.submit(ms=1)
        story.advance(ms=40)
    light.submit(ms=1000)
    story.advance(ms=200)
    assert light.device_ms - 50 == pytest.approx(100, abs=10)
