"""Stream capture: commands are stored in place of being run, to be replayed with one launch.

Every wait in a capture follows its record, so the order in which commands arrive is one in which
they may run. A device runs one command at a time, so a replay is that one sequence, however many
streams were joined. Events serve only to join streams, and to check that each is joined back.

A record or wait that involves work outside the replay is an external dependency. It is not stored
as a command, but submitted anew with each run.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from npumux_protocol.codes import AclError, Code
from npumux_protocol.enums import CaptureMode
from npumux_protocol.limits import (
    BYTES_A_COMMAND,
    CAPTURED_COMMANDS,
    EXTERNAL_DEPENDENCIES,
    REPLAYS_PER_TENANT,
)

from ...checker.script import Script
from ...checker.steps import AwaitMark, Mark
from ...effects import Compute
from ...scheduler.pacing import Task
from ...scheduler.stream import Command
from ..process import Process
from .checking import ProcessCheck
from .replay import Replay
from .stream import Context, ExternalDependency, TenantStream

VectorClock = Counter[TenantStream]
"""For each stream, how many of its commands come before some point."""

_STREAMS_A_COMMAND = 8
"""A vector clock counts as one captured command for so many of its streams."""


class CapturedRecord(NamedTuple):
    """The record of an event within a capture."""

    capture: Capture
    clock: VectorClock
    mark: Mark | None = None
    """For a checked tenant, its place in the replay's script."""


class Captures:
    """One tenant's captured models, and the captures that are in progress."""

    def __init__(self, process: Process, check: ProcessCheck | None) -> None:
        self.process = process
        self._check = check
        self.replays: dict[int, Replay] = {}
        self.open: dict[Replay, Capture] = {}
        self.size = 0
        """The commands in all of them, with large ones counted as several."""

    def begin(self, stream: TenantStream, mode: int, thread: int) -> None:
        if len(self.replays) == REPLAYS_PER_TENANT:
            message = f"this process holds {REPLAYS_PER_TENANT} captures (destroy some)"
            raise AclError(Code.RT_NO_MODEL_RESOURCE, message)
        replay = Replay(self.process.new_handle(), stream.context)
        if stream.check is not None:
            replay.script = stream.check.script = Script(stream.check.timeline)
        self.replays[replay.handle] = replay
        self.open[replay] = stream.capture = Capture(self, replay, stream, mode, thread)
        self._count_open(stream.context, 1)

    def end(self, replay: Replay) -> None:
        self.open.pop(replay).close()
        self._count_open(replay.context, -1)

    def destroy(self, replay: Replay) -> None:
        if self.replays.pop(replay.handle, None) is not None:
            self.size -= replay.size
            replay.is_destroyed = True
            if replay in self.open:
                self.end(replay)
            self.process.run(replay.empty())
            if self._check is not None and replay.script is not None:
                self._check.do(self._check.checker.forgetting(replay.script))

    def destroy_all(self, context: Context) -> Task:
        for replay in [each for each in self.replays.values() if each.context is context]:
            self.destroy(replay)
            yield 2
        yield len(self.replays) // 64

    def _count_open(self, context: Context, change: int) -> None:
        context.open_captures += change
        self.process.tell(context.state())


class Capture:
    """A capture in progress. It fills a replay, and follows which streams have joined it."""

    def __init__(
        self, owner: Captures, replay: Replay, origin: TenantStream, mode: int, thread: int
    ) -> None:
        self.replay = replay
        self.origin = origin
        self.mode = mode
        self.thread = thread
        self.is_open = True
        self.fault: str | None = None
        """Why it is invalid."""
        self._owner = owner
        self._waits_outside = False
        self._clocks: dict[TenantStream, VectorClock] = {origin: Counter()}
        self._recorded: list[VectorClock] = []

    def forbids_blocking(self, thread: int, thread_mode: int) -> bool:
        """Whether a thread in this mode is barred from synchronous copies and fills meanwhile."""
        if CaptureMode.RELAXED in (self.mode, thread_mode):
            return False
        return thread == self.thread or self.mode == thread_mode == CaptureMode.GLOBAL

    def store(self, stream: TenantStream, command: Command) -> None:
        size = len(command.addresses) + len(command.scalars) if type(command) is Compute else 0
        if self._admit(stream, 1 + size // BYTES_A_COMMAND):
            self.replay.commands.append(command)

    def store_external(
        self, stream: TenantStream, it: ExternalDependency, waits: bool, size: int = 1
    ) -> None:
        if len(self.replay.externals) == EXTERNAL_DEPENDENCIES:
            self.fault = f"it depends on outside work more than {EXTERNAL_DEPENDENCIES} times"
        if self._admit(stream, size):
            self.replay.externals.append((len(self.replay.commands), it))
            self._waits_outside |= waits
            if stream.check is not None:
                stream.check.store_break()

    def record(self, stream: TenantStream) -> CapturedRecord:
        clock = self._clocks[stream]
        if not self._charge_for(clock):
            return CapturedRecord(self, Counter())
        self._recorded.append(clock.copy())
        return CapturedRecord(
            self, self._recorded[-1], stream.check.mark() if stream.check else None
        )

    def wait(self, stream: TenantStream, record: CapturedRecord) -> None:
        """Has the stream wait for the record, which joins it to this capture."""
        stream.capture = self
        if stream.check is not None:
            stream.check.script = self.replay.script
            stream.check.submit(AwaitMark(record.mark))
        clock = self._clocks.setdefault(stream, Counter())
        if self._charge_for(record.clock):
            clock |= record.clock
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
        self.is_open = False
        for stream in self._clocks:
            stream.capture = None
            if stream.check is not None:
                stream.check.script = None
        self._owner.process.run(self._forgetting())

    def _forgetting(self) -> Task:
        """An event keeps its captured record, and so this capture, until it is next recorded."""
        self._recorded += self._clocks.values()
        self._clocks.clear()
        while self._recorded:
            clock = self._recorded.pop()
            yield 1 + len(clock) // 256
            clock.clear()

    def _admit(self, stream: TenantStream, size: int) -> bool:
        if self._charge(size):
            self._clocks[stream][stream] += 1
        return self.fault is None

    def _charge_for(self, clock: VectorClock) -> bool:
        self._owner.process.charge(len(clock) // _STREAMS_A_COMMAND)
        return self._charge(1 + len(clock) // _STREAMS_A_COMMAND)

    def _charge(self, size: int) -> bool:
        if self._owner.size + size > CAPTURED_COMMANDS:
            self.fault = f"this process's captures hold {CAPTURED_COMMANDS} commands, the most"
        if self.fault is None:
            self._owner.size += size
            self.replay.size += size
        elif self.replay.script is not None:
            self.replay.script.is_abandoned = True
        return self.fault is None


def capture_of(stream: TenantStream) -> Capture | None:
    return stream.capture if isinstance(stream.capture, Capture) else None
