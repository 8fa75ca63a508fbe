from npumux_protocol.messages import SpanKind
from npumuxd.scheduler.tracer import Feed, Profile, Tracer
from rig.story import MS, Story


def traced(story, **options):
    feed = Feed(story.now, **options)
    story.scheduler.trace(Tracer(feed))
    return feed


def slices(tracer, stream, kind):
    own = (each for each in tracer.spans if (each.stream, each.kind) == (stream.number, kind))
    return [(each.start_ns / MS, each.end_ns / MS) for each in own]


def test_a_command_is_split_where_it_is_preempted():
    story = Story()
    tracer, batch, urgent = traced(story), story.stream(), story.stream(priority=9)
    batch.delay(ms=2).delay(ms=4).delay(ms=1)
    story.advance(ms=3)
    urgent.submit(ms=5)
    story.drain()
    assert slices(tracer, batch, SpanKind.RUN) == [(0, 2), (2, 3), (8, 11), (11, 12)]
    assert slices(tracer, batch, SpanKind.READY) == [(3, 8)]
    assert slices(tracer, urgent, SpanKind.RUN) == [(3, 8)]


def test_a_profile_has_each_of_its_own_commands_once_without_the_time_preempted():
    story, tracer = Story(), Tracer()
    batch, urgent = story.stream(), story.stream(priority=9)
    tracer.profiles[batch.account.id] = profile = Profile(uid=0, clock_offset_ns=0)
    story.scheduler.trace(tracer)
    batch.delay(ms=2).delay(ms=4).delay(ms=1)
    story.advance(ms=3)
    urgent.submit(ms=5)
    story.drain()
    times = [(each.start_ns / MS, each.duration_ns / MS) for each in profile.runs]
    assert times == [(0, 2), (2, 4), (11, 1)]


def test_a_wait_is_linked_to_its_record():
    story = Story()
    tracer, first, second = traced(story), story.stream(), story.stream(device=1)
    second.wait(first.delay(ms=4).record()).delay(ms=1)
    story.drain()
    linked = [
        (each.kind, each.stream, each.end_ns, each.link) for each in tracer.spans if each.link
    ]
    assert linked == [(SpanKind.RECORD, 0, 4 * MS, 1), (SpanKind.WAIT, 1, 4 * MS, 1)]


def test_a_trace_holds_only_its_own_stretch_of_a_long_command():
    story = Story()
    stream = story.stream()
    stream.submit(ms=100)
    story.advance(ms=10)
    tracer = traced(story)
    story.advance(ms=20)
    story.scheduler.trace(None)
    story.drain()
    assert slices(tracer, stream, SpanKind.RUN) == [(10, 30)]


def test_it_is_bounded_and_counts_what_it_drops():
    story = Story()
    tracer, stream = traced(story, room=10), story.stream()
    for _ in range(25):
        stream.delay(ms=1)
    story.drain()
    assert (len(tracer.spans), tracer.dropped) == (10, 15)
