"""One device: grants itself to the stream that its policy names, and takes itself back."""

from bisect import bisect_left
from collections import Counter
from enum import IntEnum
from itertools import groupby, islice
from typing import cast

from npumux_protocol.codes import Code
from npumux_protocol.waits import bucket_of

from ..effects import Compute, ContinueEngine, Effect, EngineId, KillEngine, RunBatch, StopEngine
from .gate import Gate
from .policies.policy import Policy, Turn, shorter
from .pool import EnginePool
from .stream import Account, Delay, Failure, Flight, Hints, Nanoseconds, Stream
from .tracer import Tracer


class Level(IntEnum):
    """When a device is taken back from a stream whose turn is over."""

    DRAIN = 1
    BOUNDARY = 2
    MIDWAY = 3


DRAIN_WINDOW = 8
"""The commands that count as in flight at level 1, where nothing can call them back."""

BATCH_COMMANDS = 512
BATCH_DELAY_NS = 10_000_000
"""Delays join a batch until it is this long, so that a queue's depth is never far out of date."""

ADMISSIONS_PER_REVIEW = 128
REVIEW_PAUSE_NS = 5_000_000
"""A tenant that comes back with thousands of ready streams has them queued in several rounds."""


def _timed_out(most: Nanoseconds) -> Failure:
    message = f"a command ran for more than the {most / 1e9:g} s set by aclrtSetOpExecuteTimeOut"
    return Failure(Code.RT_AICORE_TIMEOUT, message)


class Device:
    def __init__(
        self, policy: Policy, level: Level, pool: EnginePool, effects: list[Effect]
    ) -> None:
        self.policy = policy
        self.level = level
        self.holder: Stream | None = None
        """The stream that runs, or whose flight just landed and that is still ready."""
        self.busy_ns: Nanoseconds = 0
        self.tracer: Tracer | None = None
        self._pool = pool
        self._effects = effects
        self._gate = Gate()
        self._is_admitted: dict[Stream, bool] = {}
        """For each ready stream. The policy knows only of those that the gate admits."""
        self._review_at: Nanoseconds | None = None
        self._charged_until: Nanoseconds = 0
        self._draining: int | None = None
        """At level 1, the commands left to a holder whose turn is over."""

    def is_free_for(self, stream: Stream, now: Nanoseconds) -> bool:
        """Whether the stream would get the device at once, and for as long as it likes."""
        return not self._is_admitted and self._gate.time_left(stream, now) is None

    def ready(self, stream: Stream, now: Nanoseconds) -> None:
        self.charge(now)
        stream.waiting_since = now
        self._is_admitted[stream] = self._admits(stream, now)
        if self._is_admitted[stream]:
            self.policy.ready(stream, now)

    def blocked(self, stream: Stream, now: Nanoseconds) -> None:
        self.charge(now)
        if self._is_admitted.pop(stream):
            self.policy.blocked(stream, now)
        if stream is self.holder:
            self.holder = None
        if not self._is_admitted:
            self._review_at = None

    def changed(self, stream: Stream, now: Nanoseconds) -> None:
        """A ready stream has other hints or backers. It keeps the device if it has it."""
        self.charge(now)
        if self._is_admitted.get(stream):
            self.policy.changed(stream, now)

    def adopt(self, policy: Policy, level: Level, now: Nanoseconds) -> None:
        self.charge(now)
        self.level, self._draining = level, None
        if policy is not self.policy:
            self.policy = policy
            self._is_admitted = {each: each is self.holder for each in self._is_admitted}
            if self.holder is not None:
                policy.ready(self.holder, now)
            self.review(now)

    def review(self, now: Nanoseconds) -> None:
        """Asks the gate again about each ready stream but the holder, whose turn sees to that."""
        self.charge(now)
        self._review_at = None
        verdicts: dict[tuple[Account, Hints], bool] = {}
        admissions = Counter[Account]()
        for stream, was_admitted in self._is_admitted.items():
            key = stream.account, stream.hints
            if key not in verdicts:
                verdicts[key] = self._admits(stream, now)
            if stream is self.holder or verdicts[key] == was_admitted:
                continue
            if was_admitted:
                self.policy.blocked(stream, now)
            elif admissions[stream.account] < ADMISSIONS_PER_REVIEW:
                admissions[stream.account] += 1
                self.policy.ready(stream, now)
            else:
                self._review_by(now + REVIEW_PAUSE_NS)
                continue
            self._is_admitted[stream] = not was_admitted

    def landed(self, stream: Stream, commands: int, now: Nanoseconds) -> None:
        """The stream's flight is about to end, with this many commands done."""
        self.charge(now)
        if stream is self.holder and self._draining:
            self._draining = max(self._draining - commands, 0)

    def charge(self, now: Nanoseconds) -> None:
        elapsed = now - self._charged_until
        if not elapsed:
            return
        self._charged_until = now
        holder = self.holder
        if holder is not None and holder.flight is not None:
            holder.flight.spent_ns += elapsed
            holder.account.device_ns += elapsed
            self.busy_ns += elapsed
            self.policy.charged(holder, elapsed, now)
            self._gate.charge(holder, elapsed, now)
            if self.tracer is not None:
                self.tracer.held(holder, now - elapsed, now)

    def decide(self, now: Nanoseconds) -> Nanoseconds | None:
        """Returns how long until it must decide again, if nothing else happens first."""
        self.charge(now)
        if self._review_at is not None and self._review_at <= now:
            self.review(now)
        wait = self._arbitrate(now)
        if self._review_at is None:
            return wait
        return self._review_at - now if wait is None else min(wait, self._review_at - now)

    def _admits(self, stream: Stream, now: Nanoseconds) -> bool:
        if self._gate.time_left(stream, now) != 0:
            return True
        if (opens_at := self._gate.opens_at(stream)) is not None:
            self._review_by(opens_at)
        return False

    def _review_by(self, time: Nanoseconds) -> None:
        self._review_at = min(time, self._review_at or time)

    def _arbitrate(self, now: Nanoseconds) -> Nanoseconds | None:
        holder = self.holder
        if holder is None:
            return self._grant(now)
        time_left = self._gate.time_left(holder, now)
        turn = self._turn(holder, time_left)
        is_overruled = turn is not None and turn.stop_in is not None and turn.stop_in <= 0
        if holder.flight is not None:
            if not is_overruled or self.level is not Level.MIDWAY:
                return self._supervise(holder, holder.flight, turn)
            if holder.flight.engine is not None:
                self._effects.append(StopEngine(holder.flight.engine))
        elif self._draining:
            return self._supervise(holder, self.take_off(holder, self._draining), turn)
        if time_left == 0:
            self._release(now)
            self.review(now)
        elif is_overruled:
            holder.account.preemptions += 1
        return self._grant(now)

    def _turn(self, stream: Stream, time_left: Nanoseconds | None) -> Turn | None:
        turn = self.policy.turn(stream)
        return turn if time_left is None else shorter(turn, Turn(time_left, time_left))

    def _release(self, now: Nanoseconds) -> None:
        if self.holder is not None:
            self.holder.waiting_since, self.holder = now, None

    def _grant(self, now: Nanoseconds) -> Nanoseconds | None:
        self._draining = None
        # A stream's sibling may have spent their tenant's budget since it was admitted.
        while (stream := self.policy.choose()) and (
            time_left := self._gate.time_left(stream, now)
        ) == 0:
            self.review(now)
        if stream is not self.holder:
            self._release(now)
            self.holder = stream
            if stream is not None:
                self._count_wait(stream, now)
        if stream is None:
            return None
        turn = self._turn(stream, time_left)
        flight = stream.flight
        if flight is not None:
            if flight.engine is not None:
                self._effects.append(ContinueEngine(flight.engine))
        elif turn is not None and turn.yield_in <= 0:
            flight = self.take_off(stream, 1)
            self._draining = 0
        else:
            flight = self.take_off(
                stream, DRAIN_WINDOW if self.level is Level.DRAIN else BATCH_COMMANDS
            )
        return self._supervise(stream, flight, turn)

    def _count_wait(self, stream: Stream, now: Nanoseconds) -> None:
        waited = now - stream.waiting_since
        stream.account.waits[bucket_of(waited) if waited else 0] += 1
        stream.account.waited_ns += waited
        if waited and self.tracer is not None:
            self.tracer.waited(stream, stream.waiting_since, now)

    def take_off(self, stream: Stream, limit: int) -> Flight:
        """Starts at most that many of the stream's next commands."""
        if type(stream.queue[0]) is Delay:
            stream.flight = _delays(stream, limit)
            return stream.flight
        _, computes = next(groupby(islice(stream.queue, limit), type))
        batch = stream.screen(cast("list[Compute]", [*computes]))
        if isinstance(batch, Failure):
            stream.flight = Flight(1, None, verdict=batch)
            return stream.flight
        engine = self._pool.lease(stream)
        self._effects.append(RunBatch(engine, stream.device, batch, self.tracer is not None))
        stream.flight = Flight(len(batch), engine)
        return stream.flight

    def _supervise(self, holder: Stream, flight: Flight, turn: Turn | None) -> Nanoseconds | None:
        """Let the flight go on, winding it down if its turn is over."""
        wait = None
        if turn is not None:
            if turn.yield_in > 0:
                wait = turn.yield_in
            else:
                self._wind_down(holder, flight)
                if self.level is Level.MIDWAY and turn.stop_in is not None:
                    wait = max(turn.stop_in, 1)
        if flight.engine is None:
            left = max(flight.limit_ns - flight.spent_ns, 0)
        elif holder.account.command_limit_ns and flight.verdict is None:
            left = self._enforce(holder.account.command_limit_ns, flight, flight.engine)
        else:
            return wait
        return left if wait is None else min(left, wait)

    def _enforce(self, most: Nanoseconds, flight: Flight, engine: EngineId) -> Nanoseconds:
        """Kill the engine if one command takes too long. Returns when to look again.

        A batch does not show how long each command takes. So a slow one is told to end after its
        running command, which is timed from then.
        """
        if flight.size == 1:
            flight.limit_ns = most
        elif not flight.limit_ns:
            if flight.spent_ns < most // 8:
                return most // 8 - flight.spent_ns
            self._pool.recall(flight)
            flight.limit_ns = flight.spent_ns + most
        if flight.spent_ns < flight.limit_ns:
            return flight.limit_ns - flight.spent_ns
        flight.verdict = _timed_out(most)
        self._effects.append(KillEngine(engine))
        return 0

    def _wind_down(self, holder: Stream, flight: Flight) -> None:
        if self.level is Level.DRAIN:
            if self._draining is None:
                done = bisect_left(flight.ends, flight.spent_ns)
                self._draining = min(len(holder.queue), done + DRAIN_WINDOW)
        elif flight.ends:
            flight.size = bisect_left(flight.ends, flight.spent_ns) + 1
            flight.limit_ns = flight.ends[flight.size - 1]
        elif flight.size > 1:
            self._pool.recall(flight)


def _delays(stream: Stream, limit: int) -> Flight:
    most, total = stream.account.command_limit_ns, 0
    ends: list[Nanoseconds] = []
    for command in islice(stream.queue, limit):
        if type(command) is not Delay or total >= BATCH_DELAY_NS:
            break
        if 0 < most < command.duration_ns:
            if not ends:
                return Flight(1, None, most, verdict=_timed_out(most))
            break
        total += command.duration_ns
        ends.append(total)
    return Flight(len(ends), None, total, ends=ends)
