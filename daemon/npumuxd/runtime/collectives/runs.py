"""Carries a stream through a collective, or through a group of them that go on side by side.

A run is an action that queues whatever commands its parts are ready for, and then itself again. If
none is ready, it waits for a fence. So it holds no device while other ranks are late, and each of
its commands is scheduled and preempted like any other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from npumux_protocol.codes import Code

from ...effects import Compute
from ...scheduler.stream import Action, Failure, Fence, Nanoseconds, Record, Wait
from ..streams.stream import TenantStream
from .channels import Part
from .communicators import Communicator
from .transfers import Transfer


@dataclass(eq=False, slots=True)
class Standby(Fence):
    """What a stream waits for while none of its run's parts can go on."""

    run: Run | None = None


class Run:
    def __init__(
        self,
        stream: TenantStream,
        parts: dict[Part, Communicator],
        on_wait: Callable[[Run, bool], None],
    ) -> None:
        self.stream = stream
        self.parts = parts
        """Those that have not ended."""
        self.waiting_since: Nanoseconds = 0
        self._epoch = stream.owner.frees.allocator.epoch
        self._on_wait = on_wait
        self._scheduler = stream.owner.process.scheduler
        self._steps: dict[Part, Iterator[Sequence[Compute]]] = {}
        self._woken: dict[Part, None] = {}
        self._standby: Standby | None = None
        self._earlier_fault: Failure | None = None
        self._failure: Failure | None = None

    def submit(self) -> None:
        for part in self.parts:
            part.member.unfinished += 1
        end = Fence(listeners=[self._cancel_rest])
        self.stream.submit(Action(self._begin))
        self.stream.submit(Record(end))

    def late_ranks(self) -> Iterator[tuple[Part, int, Part | None]]:
        """Each waiting part with each rank that it waits for, and that rank's call, if any."""
        for part in self.parts:
            for seat in part.late_seats():
                yield part, part.channel.ranks[seat], part.meeting.parts.get(seat)

    def lend(self) -> None:
        """Lends the stream's urgency to the work that keeps each late rank from the call."""
        streams = {part.channel.queues[part.seat][0].stream: None for part in self.parts}
        uncalled = {}
        for part, rank, call in self.late_ranks():
            if call is not None:
                streams[call.stream] = None
            elif member := self.parts[part].members.get(rank):
                uncalled[member.contexts, member.device] = member
        for member in uncalled.values():
            streams |= dict.fromkeys(member.busy_streams())
            self.stream.owner.process.charge(len(member.contexts.streams) // 64)
        for stream in streams:
            self._expect(stream)

    def _begin(self, stream: TenantStream) -> None:
        self._earlier_fault = stream.latest_fault
        for part in self.parts:
            part.wake, part.expect = self._wake, self._expect
            self._steps[part] = Transfer(part, self._epoch).steps()
        self._woken = dict.fromkeys(reversed(self.parts))
        self._step(stream)

    def _step(self, stream: TenantStream) -> None:
        if (fault := stream.latest_fault) is not self._earlier_fault and fault is not None:
            self._abandon(f"failed ({fault.message})")
        busy: dict[Part, None] = {}
        commands: list[Compute] = []
        while self._woken:
            part, _ = self._woken.popitem()
            if part.has_ended or part in busy:
                continue
            if failure := part.failure:
                self._failure = self._failure or failure
                self._end(part, failure)
            elif (ready := next(self._steps[part], None)) is None:
                self._end(part)
            elif ready:
                commands += ready
                busy[part] = None
        self._woken = busy
        if commands:
            stream.owner.process.charge(len(commands))
            stream.do_next(*commands, Action(self._step))
        elif self.parts:
            self._stand_by()
        elif self._failure is not None:
            stream.do_next(self._failure)

    def _stand_by(self) -> None:
        self._standby = Standby(subject="other ranks", run=self)
        self.waiting_since = self._scheduler.now
        self.stream.do_next(Wait(self._standby), Action(self._step))
        self.lend()
        self._on_wait(self, True)

    def _stop_waiting(self) -> Standby | None:
        standby, self._standby = self._standby, None
        if standby is not None:
            standby.run = None
            self._on_wait(self, False)
        return standby

    def _wake(self, part: Part) -> None:
        self._woken[part] = None
        if standby := self._stop_waiting():
            self._scheduler.reach(standby)

    def _expect(self, stream: TenantStream) -> None:
        if self._standby is not None and stream is not self.stream:
            self._scheduler.expect(self._standby, stream)

    def _end(self, part: Part, failure: Failure | None = None) -> None:
        member = part.member
        del self.parts[part]
        self._steps.pop(part, None)
        member.error = member.error or failure
        member.unfinished -= 1
        part.channel.end(part)
        if not member.unfinished and member.drained is not None:
            self._scheduler.reach(member.drained)

    def _cancel_rest(self) -> None:
        """The stream is past the run. If any part is left, the stream's work was cancelled."""
        if self.parts:
            self._stop_waiting()
            has_left = self.stream.owner.process.has_left
            self._abandon("has ended" if has_left else "had its stream aborted or destroyed")

    def _abandon(self, reason: str) -> None:
        for part in self.parts:
            part.wake = None
        self._woken.clear()
        for part in [*self.parts]:
            failure = Failure(Code.RT_SUSPECT_REMOTE_ERROR, f"{part.member} {reason} in {part}")
            part.channel.fail(part.meeting.number, failure)
            self._end(part, failure)
