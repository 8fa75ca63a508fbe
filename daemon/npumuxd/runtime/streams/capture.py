"""Stream capture: commands are stored in place of being run, to be replayed with one launch.

Every wait in a capture follows its record, so the order in which commands arrive is one in which
they may run. A device runs one command at a time, so a replay is that one sequence, however many
streams were joined. Events serve only to join streams, and to check that each is joined back.

A command that meets work outside the replay is not stored. It is submitted anew with each run.
"""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import CaptureMode
from npumux_protocol.limits import BYTES_A_COMMAND, CAPTURED_COMMANDS, MEETINGS_PER_REPLAY

from ...compiler.kernel import Kernel
from ...effects import Compute
from ...scheduler.device import BATCH_COMMANDS
from ...scheduler.stream import Action, Command, Delay, Failure, Point, Record, Wait
from .scopes import Scopes
from .stream import Context, TenantStream

Meeting = Callable[[TenantStream], None]
Clock = Counter[TenantStream]
"""For each stream, how many of its commands come before some point."""

_STREAMS_A_PLACE = 8
"""A clock counts as one captured command for so many of its streams."""
_DESTROYED = Failure(Code.RT_STREAM_ABORT, "a captured model was destroyed before it had run")


class Progress(NamedTuple):
    capture: Capture
    clock: Clock


@dataclass(eq=False)
class Replay:
    handle: int
    context: Context
    commands: list[Command | None] = field(default_factory=list)
    """Launches that were fused leave gaps, so that no position changes."""
    addresses: set[bytes] = field(default_factory=set)
    """Those of its commands, so that a free need not look at each command."""
    meetings: list[tuple[int, Meeting]] = field(default_factory=list)
    """Each with the number of commands before it."""
    scopes: Scopes = field(default_factory=Scopes)
    capture: Capture | None = None
    """Until it is complete."""
    latest: Point = field(default_factory=lambda: Point(reached_ns=0))
    """The end of its latest run."""
    places: int = 0
    """What it counts for among its tenant's captured commands."""
    is_closed: bool = False

    def close(self) -> None:
        """Queued runs and events may still point here, so it must hold nothing."""
        self.is_closed = True
        self.commands, self.addresses, self.meetings, self.scopes = [], set(), [], Scopes()

    def launch(self, stream: TenantStream) -> None:
        # Runs share their buffers, so one in another stream must finish first.
        if self.latest.is_pending and stream not in self.latest.recorders:
            stream.submit(Wait(self.latest))
        start = 0
        for end, meeting in self.meetings:
            stream.submit(Action(partial(self._run, start, end)))
            meeting(stream)
            start = end
        stream.submit(Action(partial(self._run, start, len(self.commands))))
        self.latest = Point()
        stream.submit(Record(self.latest))

    def next_meeting(self, position: int) -> int:
        index = bisect_right(self.meetings, position, key=itemgetter(0))
        return self.meetings[index][0] if index < len(self.meetings) else len(self.commands)

    def fuse(
        self, start: int, launches: Sequence[Compute], kernel: Kernel, operands: list[int]
    ) -> None:
        """Unless a free has failed one of the launches meanwhile."""
        end, no_workspace = start + len(launches), 0
        if self.commands[start:end] == launches:
            addresses = array("Q", [*operands, no_workspace]).tobytes()
            fused = Compute(kernel, addresses, b"", launches[0].origin)
            self.commands[start:end] = [fused, *[None] * (len(launches) - 1)]
            self.addresses.add(addresses)

    def _run(self, start: int, end: int, stream: TenantStream) -> None:
        """A piece at a time, so that a long replay neither fills the stream nor holds the loop."""
        if self.is_closed:
            stream.do_next(_DESTROYED)
            return
        stop = min(start + BATCH_COMMANDS, end)
        piece = [*filter(None, self.commands[start:stop])]
        if piece and not any(type(each) in (Compute, Delay) for each in piece):
            piece.append(_pause(stream))
        rest = [Action(partial(self._run, stop, end))] if stop < end else []
        stream.do_next(*piece, *rest)


def _pause(stream: TenantStream) -> Wait:
    """Commands that need no device would otherwise follow each other within one step."""
    scheduler, point = stream.tenant.machine.scheduler, Point()
    scheduler.alarms.set(scheduler.now + 1, partial(scheduler.reach, point))
    return Wait(point)


class Capture:
    def __init__(self, replay: Replay, origin: TenantStream, mode: int, thread: int) -> None:
        self.replay = replay
        self.origin = origin
        self.mode = mode
        self.thread = thread
        self.fault: str | None = None
        """Why it is invalid."""
        self._waits_outside = False
        self._clocks: dict[TenantStream, Clock] = {origin: Counter()}
        self._recorded: list[Clock] = []
        origin.capture = replay.capture = self

    @property
    def is_open(self) -> bool:
        return self.replay.capture is self

    def forbids_blocking(self, thread: int, thread_mode: int) -> bool:
        """Whether a thread in this mode may not copy or fill at once meanwhile."""
        if CaptureMode.RELAXED in (self.mode, thread_mode):
            return False
        return thread == self.thread or self.mode == thread_mode == CaptureMode.GLOBAL

    def store(self, stream: TenantStream, command: Command) -> None:
        size = len(command.addresses) + len(command.scalars) if type(command) is Compute else 0
        if self._admit(stream, 1 + size // BYTES_A_COMMAND):
            self.replay.commands.append(command)
            if type(command) is Compute:
                self.replay.addresses.add(command.addresses)

    def store_meeting(self, stream: TenantStream, meeting: Meeting, waits: bool) -> None:
        if len(self.replay.meetings) == MEETINGS_PER_REPLAY:
            self.fault = f"it meets outside work more than {MEETINGS_PER_REPLAY} times"
        if self._admit(stream, 1):
            self.replay.meetings.append((len(self.replay.commands), meeting))
            self._waits_outside |= waits

    def _admit(self, stream: TenantStream, places: int) -> bool:
        if self._charge(places):
            self._clocks[stream][stream] += 1
        return self.fault is None

    def _charge(self, places: int) -> bool:
        tenant = self.origin.tenant
        if tenant.captured_commands + places > CAPTURED_COMMANDS:
            self.fault = f"this process's captures hold {CAPTURED_COMMANDS} commands, the most"
        if self.fault is None:
            tenant.captured_commands += places
            self.replay.places += places
        return self.fault is None

    def record(self, stream: TenantStream) -> Progress:
        clock = self._clocks[stream]
        if not self._charge(1 + len(clock) // _STREAMS_A_PLACE):
            return Progress(self, Counter())
        self._recorded.append(clock.copy())
        return Progress(self, self._recorded[-1])

    def wait(self, stream: TenantStream, progress: Progress) -> None:
        stream.capture = self
        clock = self._clocks.setdefault(stream, Counter())
        if self._charge(1 + len(progress.clock) // _STREAMS_A_PLACE):
            clock |= progress.clock
            clock[stream] += 1

    def check_complete(self) -> None:
        if self.fault is not None:
            raise AclError(Code.RT_STREAM_CAPTURE_INVALIDATED, f"the capture failed: {self.fault}")
        if self._waits_outside and len(self._clocks) > 1:
            # In one sequence, the wait could hold up the very command that would end it.
            raise AclError(
                Code.RT_FEATURE_NOT_SUPPORT,
                "npumux cannot replay a capture that both joins streams and waits for outside work",
            )
        seen = self._clocks[self.origin]
        for stream, clock in self._clocks.items():
            if seen[stream] < clock[stream]:
                raise AclError(
                    Code.RT_STREAM_UNJOINED,
                    f"stream {stream.handle:#x} is not joined back (record an event at its end, "
                    "and wait for that in the stream that began the capture)",
                )

    def close(self) -> None:
        self.replay.capture = None
        for stream in self._clocks:
            stream.capture = None
        # An event keeps its progress, and with it this capture, until it is next recorded.
        while self._recorded:
            self._recorded.pop().clear()
        self._clocks.clear()
