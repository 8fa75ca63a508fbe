"""Matches the calls that ranks make, and counts their arrivals.

A channel is a sequence of calls among fixed ranks, each of which has a seat in it. A communicator
has one channel for its collectives, and one for each sender and receiver. The Nth calls of all
seats form a meeting, and each of those calls is a part of it.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf

from npumux_protocol.codes import Code

from ...checker.steps import Flag
from ...scheduler.stream import Failure
from ..streams.stream import TenantStream
from . import plans
from .members import Member, name_ranks
from .plans import Phase, Plan

_SLOT_ALIGNMENT = 64


@dataclass(eq=False, slots=True)
class Meeting:
    number: int
    parts: dict[int, Part] = field(default_factory=dict)
    """By seat: those that have been called, and have not ended."""
    pieces: list[int] = field(default_factory=list)
    """In how many pieces each phase goes. It is final once all seats have called."""
    entries: dict[int, Flag] = field(default_factory=dict)
    """By seat, what tells the checker that a rank has come to the call."""


@dataclass(eq=False, slots=True)
class Part:
    channel: Channel
    seat: int
    meeting: Meeting
    plan: Plan
    member: Member
    stream: TenantStream
    epoch: int
    """How many frees its tenant had made when it was called."""
    wake: Callable[[Part], None] | None = None
    """Set while its stream is at the call. It is called when the part may be able to go on."""
    expect: Callable[[TenantStream], None] | None = None
    """Set likewise. It is told the stream of each rank that calls later."""
    has_ended: bool = False

    def __str__(self) -> str:
        return f"{self.plan.terms.function} (call {self.meeting.number + 1} of {self.channel.name})"

    @property
    def is_first(self) -> bool:
        """Whether all earlier calls from its seat have ended."""
        return self.channel.queues[self.seat][0] is self

    @property
    def failure(self) -> Failure | None:
        channel = self.channel
        return channel.failure if self.meeting.number >= channel.failed_from else None

    def late_seats(self) -> list[int]:
        """The seats that it waits for, if it has arrived."""
        arrived = self.channel.arrived
        if self.seat not in arrived or not self.is_first:
            return []
        return [each for each in range(len(self.channel.ranks)) if each not in arrived]


class Channel:
    def __init__(self, name: str, ranks: Sequence[int], offsets: tuple[int, int]) -> None:
        self.name = name
        self.ranks = ranks
        """The rank in each seat."""
        self.offsets = offsets
        """Where its two halves of each staging area begin. Rounds use them in turn, so that a rank
        can put the next piece while others still get the last."""
        self.round = 0
        """How often all seats have met."""
        self.arrived: set[int] = set()
        self.calls = [0] * len(ranks)
        self.queues: list[deque[Part]] = [deque() for _ in ranks]
        self.failure: Failure | None = None
        self.failed_from: float = inf
        """The number of the first meeting that fails. All later ones do too."""
        self._incomplete: dict[int, Meeting] = {}

    def slot_bytes(self, phase: Phase) -> int:
        share = (self.offsets[1] - self.offsets[0]) // phase.slots
        return share - share % _SLOT_ALIGNMENT

    def call(
        self, seat: int, plan: Plan, member: Member, stream: TenantStream, epoch: int
    ) -> Part | Failure:
        """Adds the seat's next call, unless that cannot succeed."""
        number = self.calls[seat]
        meeting = self._incomplete.get(number) or Meeting(number, pieces=[1] * len(plan.phases))
        if number < self.failed_from and (problem := self._disagreement(meeting, seat, plan)):
            message = f"the ranks disagree on call {number + 1} of {self.name}: {problem}"
            self.fail(number, Failure(Code.RT_PARAM_INVALID, message))
        if self.failure is not None and number >= self.failed_from:
            return self.failure
        for other in meeting.parts.values():
            if other.expect is not None:
                other.expect(stream)
        part = meeting.parts[seat] = Part(self, seat, meeting, plan, member, stream, epoch)
        self.calls[seat] += 1
        self.queues[seat].append(part)
        for index, phase in enumerate(plan.phases):
            if phase.puts:
                largest = max(each.source.size for each in phase.puts)
                pieces = -(-largest // self.slot_bytes(phase))
                meeting.pieces[index] = max(meeting.pieces[index], pieces)
        if len(meeting.parts) == len(self.ranks):
            self._incomplete.pop(number, None)
        else:
            self._incomplete[number] = meeting
        return part

    def arrive(self, seat: int) -> None:
        self.arrived.add(seat)
        if len(self.arrived) == len(self.ranks):
            self.arrived.clear()
            self.round += 1
            self._wake_firsts()

    def end(self, part: Part) -> None:
        part.has_ended, part.wake, part.expect = True, None, None
        del part.meeting.parts[part.seat]
        self._incomplete.pop(part.meeting.number, None)
        queue = self.queues[part.seat]
        while queue and queue[0].has_ended:
            queue.popleft()
        if queue and queue[0].wake is not None:
            queue[0].wake(queue[0])

    def fail(self, number: int, failure: Failure) -> None:
        """Fails the meeting with this number, and all later ones."""
        if number < self.failed_from:
            self.failed_from, self.failure = number, failure
            self._wake_firsts()

    def _wake_firsts(self) -> None:
        for part in [queue[0] for queue in self.queues if queue]:
            if part.wake is not None:
                part.wake(part)

    def _disagreement(self, meeting: Meeting, seat: int, plan: Plan) -> str | None:
        if not meeting.parts:
            return None
        # A send and its receive differ in their function, and in nothing else.
        first = 0 if plan.pair is None else 1
        if next(iter(meeting.parts.values())).plan.terms[first:] != plan.terms[first:]:
            callers = defaultdict(list)
            for other, part in meeting.parts.items():
                callers[part.plan.terms].append(self.ranks[other])
            callers[plan.terms].append(self.ranks[seat])
            calls = sorted(callers.items(), key=lambda each: min(each[1]))
            return ", but ".join(f"{name_ranks(who)} called {terms}" for terms, who in calls)
        for other, part in meeting.parts.items() if plan.is_uneven else ():
            if problem := _shortfall(seat, plan, other, part.plan):
                return problem
            if problem := _shortfall(other, part.plan, seat, plan):
                return problem
        return None


def _shortfall(sender: int, sending: Plan, receiver: int, receiving: Plan) -> str | None:
    sent, wanted = plans.offered(sending, receiver), plans.expected(receiving, sender)
    if sent == wanted:
        return None
    return (
        f"in {sending.terms}, rank {sender} sends {sent} elements to rank {receiver}, "
        f"which expects {wanted}"
    )
