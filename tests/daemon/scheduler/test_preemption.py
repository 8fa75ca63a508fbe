import pytest

from npumux_protocol.codes import Code
from npumuxd.scheduler.stream import Failure
from rig.story import MS, Story


def test_urgent_work_stops_a_running_command():
    story = Story()
    batch = story.stream(priority=0).submit(ms=200)
    story.advance(ms=50)
    urgent = story.stream(priority=9).submit(ms=5)
    story.drain()
    assert (urgent.finished_ms, batch.finished_ms) == (55, 205)
    assert (batch.stream.device_ms, batch.stream.account.preemptions) == (200, 1)


@pytest.mark.parametrize("is_delay", [False, True])
@pytest.mark.parametrize(("level", "urgent_ends_ms"), [(1, 81), (2, 11), (3, 6)])
def test_each_level_takes_the_device_back_at_its_own_point(level, urgent_ends_ms, is_delay):
    story = Story(level=level)
    batch = story.stream(priority=0)
    for _ in range(20):
        (batch.delay if is_delay else batch.submit)(ms=10)
    end = batch.record()
    story.advance(ms=5)
    urgent = story.stream(priority=1).submit(ms=1)
    story.drain()
    assert (urgent.finished_ms, end.reached_ns) == (urgent_ends_ms, 201 * MS)
    assert batch.account.preemptions == 1


def test_level_1_counts_commands_that_arrived_after_the_first_began():
    story = Story(level=1)
    batch = story.stream(priority=0)
    batch.submit(ms=10)
    story.advance(ms=1)
    batch.submit_many(20, ms=10)
    urgent = story.stream(priority=1).submit(ms=1)
    story.drain()
    assert urgent.finished_ms == 81


def test_a_delay_keeps_its_remainder():
    story = Story()
    end = story.stream(priority=0).delay(ms=100).record()
    urgent = story.stream(priority=1)
    for _ in range(3):
        story.advance(ms=20)
        urgent.delay(ms=7)
    story.drain()
    assert end.reached_ns == 121 * MS


def test_a_late_wake_up_does_not_stretch_delays():
    story = Story()
    end = story.stream().delay(ms=1).delay(ms=1).delay(ms=1).record()
    story.scheduler.decide()
    story.scheduler.advance(50 * MS)
    assert end.reached_ns == 3 * MS


def test_preemptions_nest():
    story = Story()
    jobs = []
    for priority in (-255, 0, 255):
        jobs.append(story.stream(priority=priority).submit(ms=10))
        story.advance(ms=1)
    story.drain()
    assert [job.finished_ms for job in jobs] == [30, 21, 12]


def test_stream_priority_orders_streams_below_tenant_priority():
    story = Story()
    least = story.stream(priority=0, stream_priority=7)
    greatest = story.stream(sibling=least, stream_priority=0)
    other = story.stream(priority=1, stream_priority=7)
    jobs = [stream.submit(ms=10) for stream in (least, greatest, other)]
    story.drain()
    assert [job.finished_ms for job in jobs] == [30, 20, 10]


def test_each_device_schedules_by_itself():
    story = Story()
    jobs = [story.stream(priority=device, device=device).submit(ms=10) for device in (0, 1)]
    story.drain()
    assert [job.finished_ms for job in jobs] == [10, 10]


def test_a_crash_fails_the_running_command_and_no_other():
    story = Story()
    stream = story.stream()
    sibling = story.stream(sibling=stream, device=1)
    jobs, elsewhere = stream.submit_many(3, ms=10), sibling.submit(ms=30)
    story.advance(ms=15)
    story.crash(stream)
    story.drain()
    assert [job.finished_ms for job in (*jobs, elsewhere)] == [10, None, 25, 30]
    assert (stream.failure.code, sibling.failure) == (507015, None)


def test_dropping_a_streams_work_frees_the_device_and_fails_its_waiters():
    story = Story()
    doomed = story.stream(priority=1)
    doomed.submit(ms=1000)
    waiter = story.stream().wait(doomed.record())
    job = waiter.submit(ms=5)
    story.advance(ms=10)
    failure = Failure(Code.RT_STREAM_ABORT, "gone")
    story.scheduler.drop(doomed, failure)
    story.drain()
    assert (job.finished_ms, waiter.failure) == (15, failure)
