import pytest

from rig.story import Story


@pytest.mark.parametrize("level", [1, 2, 3])
def test_equals_share_by_device_time_not_by_commands(level):
    story = Story(level=level)
    short, long = story.stream(), story.stream()
    short.submit_many(3000, ms=0.5)
    long.submit_many(300, ms=5)
    story.advance(ms=2000)
    assert short.device_ms == pytest.approx(long.device_ms, abs=45)


def test_equals_with_short_commands_are_never_signalled():
    story = Story()
    for _ in range(2):
        story.stream().submit_many(500, ms=0.5)
        story.advance(ms=20.25)
    story.drain()
    assert story.stops == 0


def test_a_command_that_outlasts_its_slice_is_stopped_for_an_equal():
    story = Story()
    story.stream().submit(ms=1000)
    story.advance(ms=500)
    newcomer = story.stream().submit(ms=1)
    story.drain()
    assert newcomer.finished_ms <= 510


def test_idle_time_is_not_banked():
    story = Story()
    early, late = story.stream(), story.stream()
    late.submit(ms=1)
    early.submit_many(2000, ms=1)
    story.advance(ms=1000)
    late.submit_many(1000, ms=1)
    story.advance(ms=200)
    assert late.device_ms == pytest.approx(100, abs=7)


def test_more_streams_win_nothing_and_need_no_more_engines():
    story = Story()
    single, first = story.stream(), story.stream()
    single.submit_many(100, ms=50)
    for stream in (first, *(story.stream(sibling=first) for _ in range(9))):
        stream.submit_many(10, ms=50)
    story.advance(ms=2000)
    assert single.device_ms == pytest.approx(1000, abs=7)
    assert len({job.stream for job in story.finished}) == 11
    assert len(story.engines) == 2


def test_without_a_policy_streams_alternate_whatever_their_priority():
    story = Story(policy="none")
    batch, urgent = story.stream(priority=0), story.stream(priority=9)
    batch.submit_many(4, ms=10)
    story.advance(ms=5)
    urgent.submit_many(3, ms=1)
    story.drain()
    assert [job.stream for job in story.finished] == [batch, urgent] * 3 + [batch]
    assert (story.stops, batch.account.preemptions) == (0, 0)
