"""Notes what each stream did and when, for as long as somebody asks."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import NamedTuple

from npumux_protocol.limits import TRACE_SPANS
from npumux_protocol.messages import Span, SpanKind

from ..compiler.kernel import Recipe
from ..effects import Compute, TenantId
from .stream import Delay, Fence, Nanoseconds, Stream

_PIECES_KEPT = 4096


@dataclass(eq=False)
class Feed:
    """The spans that wait for one reader."""

    start: Nanoseconds
    room: int = TRACE_SPANS
    uid: int | None = None
    """The one user whose tenants it is for."""
    spans: deque[Span] = field(default_factory=deque)
    dropped: int = 0


class Run(NamedTuple):
    """One command's time on a device. Its duration leaves out any time that it was preempted."""

    stream: Stream
    name: str
    recipe: Recipe
    origin: int
    start_ns: Nanoseconds
    duration_ns: Nanoseconds


@dataclass(eq=False)
class Profile:
    """The commands of one tenant, which wait for that tenant's own profiler."""

    uid: int
    clock_offset_ns: Nanoseconds
    runs: deque[Run] = field(default_factory=deque)
    dropped: int = 0


class Tracer:
    def __init__(self, *feeds: Feed) -> None:
        self.feeds = list(feeds)
        self.profiles: dict[TenantId, Profile] = {}
        self._held: dict[Stream, list[tuple[Nanoseconds, Nanoseconds]]] = {}
        """When each flight has had the device."""
        self._links = count(1)

    @property
    def has_readers(self) -> bool:
        return bool(self.feeds or self.profiles)

    def held(self, stream: Stream, start: Nanoseconds, end: Nanoseconds) -> None:
        pieces = self._held.setdefault(stream, [])
        if pieces and pieces[-1][1] == start:
            start = pieces.pop()[0]
        pieces.append((start, end))
        if len(pieces) > _PIECES_KEPT:
            self.landed(stream)

    def landed(self, stream: Stream, ends: Sequence[Nanoseconds] = ()) -> None:
        """Splits the flight's time among its commands. An engine says when each of them ended."""
        pieces, flight = self._held.pop(stream, []), stream.flight
        if flight is None:
            return
        commands = [*islice(stream.queue, flight.size)]
        names = [each.kernel.name if type(each) is Compute else "Delay" for each in commands]
        if not ends and not flight.ends and flight.size > 1:
            names = [f"{names[0]}, in a batch of {flight.size}"]
        starts: dict[int, Nanoseconds] = {}
        durations = Counter[int]()
        spent = flight.spent_ns - sum(end - start for start, end in pieces)
        for start, end in pieces:
            # Delays end at device times, and this piece begins at device time `spent`.
            cuts = [start + each - spent for each in flight.ends[: flight.size - 1]] or ends[:-1]
            spent += end - start
            for index in range(bisect_right(cuts, start), len(cuts) + 1):
                stop = min(cuts[index], end) if index < len(cuts) else end
                if start < stop:
                    self._add(SpanKind.RUN, stream, names[index], start, stop)
                    starts.setdefault(index, start)
                    durations[index] += stop - start
                start = stop
        if profile := self.profiles.get(stream.account.id):
            runs = [
                Run(stream, names[index], *_launch_of(commands[index]), start, durations[index])
                for index, start in starts.items()
            ]
            self._extend(profile, runs)

    def waited(self, stream: Stream, start: Nanoseconds, end: Nanoseconds) -> None:
        self._add(SpanKind.READY, stream, "waiting for the device", start, end)

    def passed(self, stream: Stream, fence: Fence, start: Nanoseconds, end: Nanoseconds) -> None:
        """The stream's wait is over."""
        link = 0
        if fence.source is not None and fence.reached_ns is not None:
            link = next(self._links)
            self._add(
                SpanKind.RECORD, fence.source, "record", fence.reached_ns, fence.reached_ns, link
            )
        if link or start < end:
            self._add(SpanKind.WAIT, stream, f"waiting for {fence.subject}", start, end, link)

    def finish(self) -> None:
        for stream in list(self._held):
            self.landed(stream)

    def _extend(self, profile: Profile, runs: Sequence[Run]) -> None:
        """The profiles that one user is recording share their room."""
        used = sum(len(each.runs) for each in self.profiles.values() if each.uid == profile.uid)
        kept = runs[: max(TRACE_SPANS - used, 0)]
        profile.runs.extend(kept)
        profile.dropped += len(runs) - len(kept)

    def _add(
        self,
        kind: SpanKind,
        stream: Stream,
        name: str,
        start: Nanoseconds,
        end: Nanoseconds,
        link: int = 0,
    ) -> None:
        where = stream.account.id, stream.account.name, stream.device, stream.number
        for feed in self.feeds:
            if feed.uid not in (None, stream.account.uid):
                continue
            if len(feed.spans) >= feed.room:
                feed.dropped += 1
            elif end >= feed.start:
                feed.spans.append(Span(kind.value, *where, name, max(start, feed.start), end, link))


def _launch_of(command: object) -> tuple[Recipe, int]:
    """A command's recipe and origin."""
    recipe = command.kernel.recipe if type(command) is Compute else Recipe("")
    return recipe, command.origin if isinstance(command, Compute | Delay) else 0
