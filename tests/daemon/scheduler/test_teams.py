"""A user's tenants take their turns as one."""

import pytest

from npumuxd.scheduler.stream import Team
from rig.story import Story


def busy(story, count, **hints):
    streams = [story.stream(**hints) for _ in range(count)]
    for stream in streams:
        stream.submit_many(1000, ms=2)
    return streams


@pytest.mark.parametrize("policy", ["priority", "share", "deadline"])
def test_forking_wins_no_device_time(policy):
    story = Story(policy)
    (lone,), crowd = busy(story, 1, team=Team()), busy(story, 10, team=Team())
    story.advance(ms=2000)
    assert lone.device_ms == pytest.approx(1000, abs=15)
    assert [each.device_ms for each in crowd] == pytest.approx([100] * 10, abs=10)


def test_a_team_weighs_what_its_busy_tenants_do_up_to_its_cap():
    story, team = Story("share"), Team(weight=3)
    (lone,), (heavy,) = busy(story, 1), busy(story, 1, weight=2, team=team)
    story.advance(ms=900)
    assert (lone.device_ms, heavy.device_ms) == pytest.approx((300, 600), abs=10)
    busy(story, 4, team=team)
    story.advance(ms=1200)
    assert (lone.device_ms, heavy.device_ms) == pytest.approx((600, 900), abs=15)


def test_a_new_process_for_each_command_wins_nothing():
    story, team = Story(), Team()
    (lone,) = busy(story, 1, team=Team())
    for _ in range(200):
        story.stream(team=team).submit(ms=3)
        story.advance(ms=3)
    assert lone.device_ms == pytest.approx(300, abs=10)
