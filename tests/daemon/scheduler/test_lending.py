from npumuxd.scheduler.stream import Fence
from rig.story import Story


def test_a_waiter_lends_its_urgency_up_to_the_record_and_no_further():
    story = Story()
    low, middle, high = (story.stream(priority=each) for each in (0, 5, 9))
    hog = middle.submit(ms=100)
    needed, fence, rest = low.submit(ms=10), low.record(), low.submit(ms=10)
    story.advance(ms=1)
    urgent = high.wait(fence).submit(ms=1)
    story.drain()
    assert [job.finished_ms for job in (needed, urgent, hog, rest)] == [11, 12, 111, 121]


def test_lending_is_transitive_and_crosses_devices():
    story = Story()
    for device in (0, 1):
        story.stream(priority=5, device=device).submit(ms=100)
    first, second = story.stream(device=0), story.stream(device=1)
    first.submit(ms=10)
    second.wait(first.record()).submit(ms=10)
    urgent = story.stream(priority=9).wait(second.record()).submit(ms=1)
    story.drain()
    assert urgent.finished_ms == 21


def test_a_wait_that_comes_before_its_record_lends_once_there_is_one():
    story = Story()
    story.stream(priority=5).submit(ms=100)
    fence, low = Fence(is_reusable=True), story.stream()
    urgent = story.stream(priority=9).wait(fence).submit(ms=1)
    low.submit(ms=10)
    story.advance(ms=20)
    low.record(fence)
    story.drain()
    assert urgent.finished_ms == 31


def test_a_cycle_of_waits_holds_up_nobody_else():
    story = Story()
    first, second, there, back = story.stream(priority=9), story.stream(), Fence(), Fence()
    first.wait(back).record(there)
    second.wait(there).record(back)
    bystander = story.stream().submit(ms=1)
    story.drain()
    assert (bystander.finished_ms, there.reached_ns, back.reached_ns) == (1, None, None)


def test_a_long_chain_of_waits_is_released_without_recursion():
    story = Story()
    head = story.stream()
    head.submit(ms=1)
    fence = head.record()
    for _ in range(1900):
        fence = story.stream(sibling=head).wait(fence).record()
    story.drain()
    assert fence.reached_ns == 1_000_000
