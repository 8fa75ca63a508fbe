from npumux_protocol.codes import Code
from npumuxd.scheduler.stream import Failure, Fence, Wait
from rig.story import MS, Story


def test_a_batch_of_quick_commands_outlasts_the_limit_on_each():
    story = Story()
    stream = story.stream()
    stream.account.command_limit_ns = 10 * MS
    jobs = stream.submit_many(100, ms=9)
    story.drain()
    assert (jobs[-1].finished_ms, stream.failure) == (900, None)


def test_a_slow_command_fails_within_an_eighth_past_the_limit():
    story = Story()
    stream = story.stream()
    stream.account.command_limit_ns = 80 * MS
    slow, after = stream.submit(ms=1000), stream.submit(ms=1)
    story.drain()
    assert (slow.finished_ms, after.finished_ms) == (None, 91)
    assert stream.failure.code == Code.RT_AICORE_TIMEOUT


def test_time_spent_preempted_does_not_count():
    story = Story()
    stream = story.stream()
    stream.account.command_limit_ns = 10 * MS
    job = stream.submit(ms=9)
    story.advance(ms=1)
    story.stream(priority=9).submit(ms=500)
    story.drain()
    assert (job.finished_ms, stream.failure) == (509, None)


def test_a_wait_that_times_out_takes_its_urgency_back():
    story = Story()
    low, middle, high = (story.stream(priority=each) for each in (0, 5, 9))
    slow = low.submit(ms=100)
    story.scheduler.submit(high, Wait(low.record(), timeout_ns=10 * MS))
    job = middle.submit(ms=5)
    story.drain()
    assert (job.finished_ms, slow.finished_ms) == (15, 105)
    assert high.failure.code == Code.RT_TASK_TIMEOUT


def test_a_wait_that_ends_in_time_leaves_no_alarm():
    story = Story()
    first, second = story.stream(), story.stream()
    first.submit(ms=5)
    story.scheduler.submit(second, Wait(first.record(), timeout_ns=10 * MS))
    story.drain()
    assert (story.now, second.failure) == (5 * MS, None)


def test_a_slot_is_not_abandoned_while_another_stream_is_on_its_way_there():
    story, slot = Story(), Fence(is_reusable=True)
    doomed, other, waiter = story.stream(), story.stream(device=1), story.stream()
    for stream, ms in ((doomed, 1000), (other, 20)):
        stream.submit(ms)
        stream.record(slot)
    job = waiter.wait(slot).submit(ms=1)
    story.advance(ms=1)
    story.scheduler.drop(doomed, Failure(Code.RT_STREAM_ABORT, "gone"))
    story.drain()
    assert (job.finished_ms, waiter.failure) == (21, None)
