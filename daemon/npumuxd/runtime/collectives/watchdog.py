"""Looks at a tenant's streams that wait for other ranks, and ends the waits that are hopeless."""

from npumux_protocol.codes import Code

from ...scheduler.pacing import Task
from ...scheduler.stream import Alarm, Failure, Nanoseconds
from ..process import Process
from . import deadlocks
from .channels import Part
from .communicators import Communicator
from .members import Member, name_ranks
from .runs import Run

PERIOD_NS = 200_000_000
"""Most waits are much shorter than this, and cost the watchdog nothing."""

HOST_DEADLOCK_NS = 10_000_000_000
"""A cycle that another thread could break counts as a deadlock once it has lasted this long."""


class Watchdog:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._waiting: dict[Run, None] = {}
        self._suspects: dict[Part, Nanoseconds] = {}
        """Since when each part has been in a cycle that passes through a host."""
        self._alarm: Alarm | None = None

    def watch(self, run: Run, is_waiting: bool) -> None:
        if not is_waiting:
            del self._waiting[run]
            return
        self._waiting[run] = None
        if self._alarm is None:
            self._set_alarm()

    def describe(self) -> str:
        """What the stream that has waited longest is in, and for whom, if any stream waits."""
        run = next(iter(self._waiting), None)
        for part in run.parts if run else ():
            if late := part.late_seats():
                ranks = name_ranks(part.channel.ranks[each] for each in late)
                return f"rank {part.member.rank} in {part} waits for {ranks}"
        return ""

    def close(self) -> None:
        self._process.scheduler.alarms.cancel(self._alarm)
        self._suspects.clear()

    def _set_alarm(self) -> None:
        process = self._process
        if not process.has_left:
            self._alarm = process.scheduler.call_later(
                process.account, PERIOD_NS, lambda: process.run(self._patrolling())
            )

    def _patrolling(self) -> Task:
        suspects, self._suspects = self._suspects, {}
        for run in [*self._waiting]:
            for part, communicator in [*run.parts.items()]:
                waited = self._process.scheduler.now - run.waiting_since
                if run in self._waiting and waited >= PERIOD_NS and part.late_seats():
                    self._check_deadlock(part, communicator, suspects)
                    self._check_timeouts(part, communicator, waited)
                    yield 64
            if run in self._waiting:
                run.lend()
            yield 4
        self._alarm = None
        if self._waiting:
            self._set_alarm()
        else:
            self._suspects.clear()

    def _check_deadlock(
        self, part: Part, communicator: Communicator, suspects: dict[Part, Nanoseconds]
    ) -> None:
        cycle, advice = deadlocks.find_cycle(part, communicator, False), ""
        if not cycle and part.member.timeouts.execute_ns:
            cycle, now = deadlocks.find_cycle(part, communicator, True), self._process.scheduler.now
            if cycle:
                self._suspects[part] = suspects.get(part, now)
                if now - self._suspects[part] < HOST_DEADLOCK_NS:
                    return
        if any(isinstance(each, Member) for each in cycle):
            advice = "; if another thread is to make that call, set HCCL_EXEC_TIMEOUT=0"
        message = (
            (
                f"deadlock: {deadlocks.describe(cycle)} "
                f"(make the calls in one order on all ranks, or in a group{advice})"
            )
            if cycle
            else ""
        )
        for each in [each for each in cycle if isinstance(each, Part) and each.late_seats()]:
            each.channel.fail(each.meeting.number, Failure(Code.RT_FFTS_PLUS_TIMEOUT, message))

    def _check_timeouts(self, part: Part, communicator: Communicator, waited: Nanoseconds) -> None:
        channel, (connect_ns, execute_ns) = part.channel, part.member.timeouts
        if part.has_ended or not (late := [channel.ranks[each] for each in part.late_seats()]):
            return
        absent = [each for each in late if each not in communicator.members]
        candidates = [communicator.candidates[each] for each in absent if communicator.candidates]
        if gone := [each for each in candidates if each and each.contexts.process.has_left]:
            message = f"{gone[0]} of the parent communicator ended before it joined {channel.name}"
            failure = Failure(Code.RT_SUSPECT_REMOTE_ERROR, message)
        elif absent and waited >= connect_ns:
            failure = connect_timeout(communicator, absent, connect_ns)
        elif 0 < execute_ns <= waited:
            message = (
                f"{part.member} waited in {part} for {name_ranks(late)} for {execute_ns / 1e9:g} s "
                "(EI0002; HCCL_EXEC_TIMEOUT sets the limit)"
            )
            failure = Failure(Code.RT_FFTS_PLUS_TIMEOUT, message)
        else:
            return
        channel.fail(part.meeting.number, failure)


def connect_timeout(communicator: Communicator, absent: list[int], after: Nanoseconds) -> Failure:
    message = (
        f"{name_ranks(absent)} did not join {communicator.name} in {after / 1e9:g} s "
        "(all ranks must use one daemon; HCCL_CONNECT_TIMEOUT sets the limit)"
    )
    return Failure(Code.RT_FFTS_PLUS_TIMEOUT, message)
