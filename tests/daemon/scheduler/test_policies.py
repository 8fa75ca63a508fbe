import pytest

from npumuxd.scheduler.policies import POLICIES
from rig.story import MS, Story


def flat_out(stream, ms=1000, total_ms=10_000):
    stream.submit_many(round(total_ms / ms), ms)
    return stream


def one_at_a_time(story, stream, ms, pause_ms, for_ms):
    """A tenant that syncs after every call. Gives each call's latency."""
    latencies, end = [], story.now + for_ms * MS
    while story.now < end:
        job, start = stream.submit(ms), story.now / MS
        while job.finished_ms is None:
            story.advance(ms=0.05)
        latencies.append(job.finished_ms - start)
        story.advance(pause_ms)
    return latencies


@pytest.mark.parametrize("level", [2, 3])
@pytest.mark.parametrize("lengths", [(0.2, 0.2), (0.2, 10), (10, 0.2)])
def test_shares_follow_weights_whatever_the_commands_lengths(level, lengths):
    story = Story("share", level)
    large = flat_out(story.stream(weight=75), lengths[0], 2000)
    small = flat_out(story.stream(weight=25, priority=9), lengths[1], 2000)
    story.advance(ms=2000)
    assert (large.device_ms, small.device_ms) == pytest.approx((1500, 500), abs=12)


def test_more_streams_win_no_share():
    story = Story("share")
    large, small = flat_out(story.stream(weight=3)), story.stream()
    for _ in range(8):
        flat_out(story.stream(sibling=small), ms=20)
    story.advance(ms=2000)
    assert large.device_ms == pytest.approx(1500, abs=12)


def test_a_tenant_that_syncs_after_every_call_gets_its_share():
    story = Story("share")
    flat_out(story.stream(weight=75))
    polite = story.stream(weight=25)
    one_at_a_time(story, polite, ms=1, pause_ms=0.1, for_ms=1000)
    assert polite.device_ms / (story.now / MS) == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("pause_ms", [2, 5, 10])
def test_pauses_win_no_more_than_a_share(pause_ms):
    story = Story("share")
    steady = flat_out(story.stream(weight=3))
    one_at_a_time(story, story.stream(), ms=4, pause_ms=pause_ms, for_ms=1000)
    # If the device could be divided without end, each call would take 16 ms.
    assert 4 / (16 + pause_ms) <= 1 - steady.device_ms / (story.now / MS) <= 0.26


def test_a_debt_from_a_small_weight_does_not_outlast_that_weight():
    story = Story("share", level=2)
    small = flat_out(story.stream(weight=0.01), ms=10)
    flat_out(story.stream(weight=100), ms=10)
    story.advance(ms=100)
    small.hint(weight=100)
    story.advance(ms=1000)
    assert small.device_ms == pytest.approx(510, abs=15)


def test_an_unused_share_is_lent_out_and_not_banked():
    story = Story("share")
    large, small = story.stream(weight=3), flat_out(story.stream())
    large.submit(ms=1)
    story.advance(ms=1001)
    assert small.device_ms == 1000
    flat_out(large)
    story.advance(ms=400)
    assert small.device_ms == pytest.approx(1100, abs=8)


def test_a_new_weight_holds_at_once():
    story = Story("share")
    first, second = flat_out(story.stream()), flat_out(story.stream())
    story.advance(ms=1000)
    first.hint(weight=9)
    story.advance(ms=1000)
    assert second.device_ms == pytest.approx(500 + 100, abs=8)


@pytest.mark.parametrize("level", [2, 3])
def test_a_floor_is_divided_among_the_less_urgent(level):
    story = Story(level=level, floor=0.2)
    high, middle, low = (flat_out(story.stream(priority), ms=1) for priority in (9, 5, 0))
    story.advance(ms=2000)
    got = high.device_ms, middle.device_ms, low.device_ms
    assert got == pytest.approx((1600, 200, 200), abs=8)


def test_a_floor_costs_urgent_work_nothing_below_saturation():
    story = Story(floor=0.2)
    flat_out(story.stream())
    latencies = one_at_a_time(story, story.stream(priority=9), ms=5, pause_ms=5, for_ms=300)
    assert latencies == pytest.approx([5] * len(latencies))


def test_the_earliest_deadline_runs_and_counts_from_when_its_stream_is_ready():
    story = Story("deadline")
    rest = story.stream(priority=9).submit(ms=10)
    early = story.stream(deadline_ns=30 * MS).submit(ms=25)
    story.advance(ms=5)
    tight = story.stream(deadline_ns=3 * MS).submit(ms=2)
    story.advance(ms=15)
    short_but_later = story.stream(deadline_ns=15 * MS).submit(ms=1)
    story.drain()
    assert [job.finished_ms for job in (tight, early, short_but_later, rest)] == [7, 27, 28, 38]
    assert [stream.account.misses for stream in story.streams] == [0] * 4


@pytest.mark.parametrize("policy", POLICIES)
def test_misses_are_counted_under_every_policy(policy):
    story = Story(policy)
    stream = story.stream(deadline_ns=10 * MS)
    for ms in (10, 11, 3, 40):
        stream.submit(ms)
        story.drain()
    assert stream.account.misses == 2


def test_a_backlog_does_not_keep_its_first_deadline():
    story = Story("deadline")
    behind = story.stream(deadline_ns=10 * MS)
    for _ in range(100):
        behind.delay(ms=5).record()
    story.advance(ms=52)
    other = story.stream(deadline_ns=5 * MS).submit(ms=1)
    story.drain()
    assert other.finished_ms == 53


def test_short_bursts_come_before_a_hog_with_no_hints():
    story = Story("feedback")
    hog = flat_out(story.stream(priority=9))
    story.advance(ms=100)
    latencies = one_at_a_time(story, story.stream(), ms=4, pause_ms=16, for_ms=400)
    assert latencies == pytest.approx([4] * len(latencies))
    assert hog.device_ms == pytest.approx(story.now / MS - 4 * len(latencies))


def test_a_hog_cannot_hide_behind_short_pauses():
    story = Story("feedback")
    honest = flat_out(story.stream())
    one_at_a_time(story, story.stream(), ms=1, pause_ms=0.05, for_ms=2000)
    assert honest.device_ms / (story.now / MS) == pytest.approx(0.5, abs=0.05)


def test_a_hog_that_has_rested_is_forgiven():
    story = Story("feedback")
    former = story.stream()
    former.submit(ms=5000)
    flat_out(story.stream(), total_ms=20_000)
    story.advance(ms=11_000)
    assert one_at_a_time(story, former, ms=4, pause_ms=0, for_ms=1) == pytest.approx([4])


@pytest.mark.parametrize(
    ("policy", "hints"),
    [
        ("priority", {"priority": 9}),
        ("deadline", {"deadline_ns": 5 * MS}),
        ("share", {"weight": 10_000}),
        ("feedback", {}),
    ],
)
def test_urgency_is_lent_under_every_policy(policy, hints):
    story = Story(policy)
    for _ in range(4):
        flat_out(story.stream(priority=5, weight=10, deadline_ns=5000 * MS))
    low = story.stream()
    low.submit(ms=101)
    story.advance(ms=450)
    left_ms = 101 - low.device_ms
    urgent = story.stream(**hints).wait(low.record()).submit(ms=1)
    story.drain()
    assert urgent.finished_ms == pytest.approx(450 + left_ms + 1, abs=3.5)
