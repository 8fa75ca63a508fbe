"""Streams, the commands that they queue, and the fences that order them."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from npumux_protocol.codes import Code
from npumux_protocol.limits import LEAST_STREAM_PRIORITY

from ..effects import Compute, EngineId, Libraries, TenantId

Nanoseconds = int


class Failure(NamedTuple):
    code: Code
    message: str
    origin: int = 0
    """The thread and task id of the launch that failed."""


class Alarm(NamedTuple):
    at: Nanoseconds
    serial: int


@dataclass(eq=False)
class Team:
    """One user's tenants. They take their turns as one, so more processes win nothing."""

    weight: float = 1.0
    """The most that they weigh together."""
    cap: float | None = None
    """The most of each device that they may have together, as a fraction."""


@dataclass(eq=False)
class Hints:
    """What a tenant asks of policies. Its streams share one, unless they are given their own."""

    priority: int = 0
    weight: float = 1.0
    cap: float | None = None
    """The most of each device that it may have, as a fraction."""
    deadline_ns: Nanoseconds | None = None
    team: Team | None = None


@dataclass(eq=False)
class Account:
    """A tenant, as far as scheduling goes."""

    id: TenantId
    hints: Hints
    name: str = ""
    uid: int = 0
    is_suspended: bool = False
    fixed: set[str] = field(default_factory=set)
    """The fields, here and in its hints, that an administrator set and its user cannot."""
    device_ns: Nanoseconds = 0
    preemptions: int = 0
    misses: int = 0
    waited_ns: Nanoseconds = 0
    waits: Counter[int] = field(default_factory=Counter)
    """How often its streams waited for a device, by `waits.bucket_of` the time."""
    command_limit_ns: Nanoseconds = 0
    """The device time after which one of its commands fails. Zero is none."""
    libraries: Libraries = frozenset()
    job: Hints | None = None
    """Those of its job, if it is in one. Its own then have the same weight and cap."""


@dataclass(eq=False, slots=True)
class Fence:
    """Something that streams and the host can wait for, such as the record of an event.

    It is pending until it is reached, or until the work that would reach it is cancelled.
    """

    reached_ns: Nanoseconds | None = None
    is_reusable: bool = False
    """Whether it can be cleared and reached again, perhaps by another stream."""
    failure: Failure | None = None
    """What had gone wrong, if anything, in the stream that reached it."""
    cancellation: Failure | None = None
    """Why nothing is going to reach it."""
    source: Stream | None = None
    """The stream that reached it, if that was traced."""
    recorders: dict[Stream, int] = field(default_factory=dict)
    """How many records of it each stream has queued, in the order of their first."""
    latecomers: tuple[Stream, ...] = ()
    """If no stream records it, those that must all get on before it can be reached."""
    subject: str = "an event"
    """What a trace says that its waiters wait for."""
    waiters: dict[Stream, None] = field(default_factory=dict)
    listeners: list[Callable[[], None]] = field(default_factory=list)

    @property
    def is_pending(self) -> bool:
        return self.reached_ns is None and self.cancellation is None


class Delay(NamedTuple):
    """Holds the device for this much device time."""

    duration_ns: Nanoseconds
    origin: int = 0


class Record(NamedTuple):
    """Marks a fence as reached."""

    fence: Fence
    cancellation: Failure | None = None
    """Set if the work before it was cancelled. The fence's waiters then fail with this."""


class Clear(NamedTuple):
    """Makes a fence unreached again."""

    fence: Fence


class Wait(NamedTuple):
    """Holds the stream until a fence is reached."""

    fence: Fence
    event: int = 0
    """The handle by which the tenant named the fence."""
    timeout_ns: Nanoseconds = 0
    clears: bool = False
    """Whether it uses the fence up, so that each time it is reached lets one waiter go."""


class Action(NamedTuple):
    """Something that the runtime does once the stream gets here. It may call `do_next`."""

    run: Callable[[Any], None]


class Cancelled(NamedTuple):
    """What a stream held when it was aborted. There may be too much to throw away in one step."""

    commands: deque[Command]
    cause: Failure


Command = Compute | Delay | Record | Clear | Wait | Action | Cancelled | Failure
"""The first two need the device. A `Failure` stands in for a command that can no longer run."""


@dataclass(eq=False, slots=True)
class Flight:
    """The commands in flight: the first of a stream's queue, once a device has been given them."""

    size: int
    engine: EngineId | None
    """None for `Delay`s, which are timed here."""
    limit_ns: Nanoseconds = 0
    """The device time at which its `Delay`s end, or an engine is killed. Zero is none yet."""
    spent_ns: Nanoseconds = 0
    verdict: Failure | None = None
    """Set if its command must fail, because it ran out of time or may not start."""
    is_recalled: bool = False
    ends: Sequence[Nanoseconds] = ()
    """The device time at which each `Delay` ends."""
    addresses: list[int] | None = None
    """The addresses that its commands use, sorted, once a free has needed them."""
    listeners: list[Callable[[], None]] = field(default_factory=list)


class Stream:
    """A queue of commands that run in order on one device."""

    def __init__(self, account: Account, device: int, priority: int, number: int = 0) -> None:
        self.account = account
        self.hints = account.hints
        self.number = number
        self.device = device
        self.priority = priority
        self.queue: deque[Command] = deque()
        self.flight: Flight | None = None
        self.failure: Failure | None = None
        """The latest failure that no synchronisation has reported."""
        self.is_ready = False
        self.needs_device = True
        """If not, its commands go to an engine at once, and nobody waits for them."""
        self.began_at: Nanoseconds = 0
        """When it became ready, passed a record while ready, or began to wait for a fence."""
        self.waiting_since: Nanoseconds = 0
        self.quiet = Fence(reached_ns=0)
        """Reached once the engine that ran its cancelled work is dead."""
        self.awaited: Fence | None = None
        self.alarm: Alarm | None = None
        """Times its wait out."""
        self.borrowers: dict[Stream, None] = {}
        """The streams that this one waits for, and lends its urgency to."""
        self.lenders: dict[Stream, None] = {}

    def backers(self) -> list[Stream]:
        """Itself, and then all that wait for it, however indirectly."""
        found, seen = [self], {self}
        for each in found:
            for lender in each.lenders:
                if lender not in seen:
                    seen.add(lender)
                    found.append(lender)
        return found

    @property
    def payer(self) -> Hints:
        """Whose turn it takes: its job's, so that more processes win nothing, or else its own."""
        return self.account.job or self.hints

    @property
    def has_device_work(self) -> bool:
        """Whether its next command is one for a device, or is in flight already."""
        return bool(self.queue) and type(self.queue[0]) in (Compute, Delay)

    @property
    def urgency(self) -> int:
        return (
            max(each.own_urgency for each in self.backers()) if self.lenders else self.own_urgency
        )

    @property
    def due(self) -> Nanoseconds | None:
        return None if self.hints.deadline_ns is None else self.began_at + self.hints.deadline_ns

    @property
    def own_urgency(self) -> int:
        """Larger is first. Stream priority only orders the streams of equal tenants."""
        return self.hints.priority * (LEAST_STREAM_PRIORITY + 1) - self.priority

    def do_next(self, *commands: Command) -> None:
        """Puts commands at the head of the queue. It is for an `Action` or a hook below to call."""
        self.queue.extendleft(reversed(commands))

    def screen(self, batch: list[Compute]) -> list[Compute] | Failure:
        """Called before a batch starts. Returns the part that may run, or why the first may not."""
        return batch

    def failed(self, failure: Failure) -> None:
        """Called when the stream gets to a command that has failed."""
        self.failure = failure

    def wait_ended(self, wait: Wait) -> None:
        """Called when a wait leaves the queue, whether it was met, timed out or cancelled."""

    def progressed(self) -> None:
        """Called when commands may have left the queue."""
