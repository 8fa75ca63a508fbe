"""Moves streams through their commands, and tells each device which of them are ready."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from npumux_protocol.codes import Code

from ..effects import Compute, Effect, EngineId
from .alarms import Alarms
from .device import Device, Level
from .lending import lend, worker_for
from .policies.policy import Policy
from .pool import EnginePool
from .stream import Action, Clear, Command, Delay, Failure, Nanoseconds, Point, Record, Stream, Wait
from .tracer import Tracer

TIMERS_PER_STEP = 64
"""A flood of very short delays must not keep the daemon from its sockets."""


class Scheduler:
    """Set the time with `advance`, say what happened, then call `decide`."""

    def __init__(
        self, devices: int, policy: Callable[[], Policy], level: Level, effects: list[Effect]
    ) -> None:
        self.now: Nanoseconds = 0
        self.deadline: Nanoseconds | None = None
        """When `advance` is next needed, if nothing else happens first."""
        self.alarms = Alarms()
        self.pool = EnginePool(effects)
        self.devices = [Device(policy(), level, self.pool, effects) for _ in range(devices)]
        self._tracer: Tracer | None = None
        self._timers: dict[Device, Nanoseconds] = {}
        self._undecided: dict[Device, None] = {}
        self._unsettled: deque[Stream] = deque()
        self._is_settling = False

    def advance(self, now: Nanoseconds) -> None:
        """Fire each timer at its own time, so that a late wake-up does not stretch delays."""
        rounds = 0
        while self.deadline is not None and self.deadline <= now and rounds < TIMERS_PER_STEP:
            rounds += 1
            self.now = max(self.now, self.deadline)
            for device, deadline in self._timers.items():
                if deadline == self.deadline:
                    self._expire(device)
            self.alarms.ring(self.now)
            self.decide()
        self.now = now

    def decide(self) -> None:
        for device in self._undecided:
            wait = device.decide(self.now)
            if wait is None:
                self._timers.pop(device, None)
            else:
                self._timers[device] = self.now + wait
        self._undecided.clear()
        if self.alarms.due:
            self.deadline = min([self.alarms.due[0].at, *self._timers.values()])
        else:
            self.deadline = min(self._timers.values()) if self._timers else None

    def adopt(self, device: Device, policy: Policy, level: Level) -> None:
        device.adopt(policy, level, self.now)
        self._undecided[device] = None

    def reconsider(self, streams: Iterable[Stream]) -> None:
        """Their hints have changed, or their tenant is suspended or resumed."""
        workers = dict.fromkeys(filter(None, map(worker_for, streams)))
        for worker in workers:
            self._changed(worker)
        for number in sorted({worker.device for worker in workers}):
            self.devices[number].review(self.now)

    def trace(self, tracer: Tracer | None) -> None:
        for device in self.devices:
            device.charge(self.now)
            device.tracer = tracer
        if self._tracer is not None:
            self._tracer.finish()
        self._tracer = tracer

    def submit(self, stream: Stream, command: Command) -> None:
        stream.queue.append(command)
        if type(command) is Record:
            command.point.loss = None
            command.point.recorders.append(stream)
            self._redirect_waiters(command.point)
        if len(stream.queue) == 1:
            self._settle(stream)

    def submit_work(self, stream: Stream, commands: Sequence[Compute | Delay]) -> None:
        """The same as one by one."""
        stream.queue.extend(commands)
        if len(stream.queue) == len(commands):
            self._settle(stream)

    def amended(self, streams: Iterable[Stream]) -> None:
        """Some of their commands were replaced, so the next may no longer need the device."""
        self._settle(*streams)

    def end_of(self, stream: Stream) -> Point:
        """The point at which the stream has done all that it now holds."""
        if not stream.queue:
            return Point(self.now)
        last = stream.queue[-1]
        if type(last) is Record and not last.point.is_reusable:
            return last.point
        point = Point()
        self.submit(stream, Record(point))
        return point

    def reach(self, point: Point) -> None:
        point.reached_ns, point.loss = self.now, None
        while point.waiters and point.reached_ns is not None:
            # The wait ends here, because the point may be cleared again before the waiter settles.
            if self._end_wait(point.waiters[0]).clears:
                point.reached_ns = None
        self._announce(point)

    def abandon(self, point: Point, loss: Failure) -> None:
        """Fail whoever waits for the point, now or later, unless a stream is on its way there."""
        if not point.recorders:
            point.loss = loss
            while point.waiters:
                self._end_wait(point.waiters[0], loss)
            self._announce(point)

    def drop(self, stream: Stream, loss: Failure) -> None:
        """End the stream's work, even midway. Whoever waits for that work gets the loss.

        They get it once the engine is dead, so nothing writes to memory after they hear.
        """
        self._set_ready(stream, False)
        if self._tracer is not None:
            self._tracer.landed(stream)
        if stream.awaited is not None:
            self._leave_point(stream, stream.awaited)
        records = [Record(each.point, loss) for each in stream.queue if type(each) is Record]
        stream.queue.clear()
        flight, stream.flight = stream.flight, None
        if flight is not None and flight.engine is not None:
            stream.quiet = Point()
            flight.listeners.append(partial(self.reach, stream.quiet))
            self.pool.destroy(flight.engine, flight.listeners)
        stream.queue.extend([Wait(stream.quiet), *records])
        self._settle(stream)

    def engine_reported(
        self, engine: EngineId, finished: int, error: str, ends: Sequence[Nanoseconds] = ()
    ) -> None:
        """The engine ran `finished` commands. If there is an error, the next one raised it."""
        stream = self.pool.lessee(engine)
        if stream is not None and stream.flight is not None and stream.flight.verdict is None:
            self.pool.release(engine)
            self._land(stream, finished, error, ends)

    def engine_lost(self, engine: EngineId, finished: int, cause: str) -> None:
        stream = self.pool.lessee(engine)
        self.pool.forget(engine)
        if stream is not None:
            self._land(stream, finished, cause)

    def _expire(self, device: Device) -> None:
        device.charge(self.now)
        self._undecided[device] = None
        holder = device.holder
        flight = holder.flight if holder is not None else None
        if holder and flight and flight.engine is None and flight.spent_ns >= flight.limit_ns:
            self._land(holder, 0 if flight.verdict else flight.size, "")

    def _land(
        self, stream: Stream, finished: int, error: str, ends: Sequence[Nanoseconds] = ()
    ) -> None:
        flight, queue, device = stream.flight, stream.queue, self.devices[stream.device]
        assert flight is not None
        device.landed(stream, finished, self.now)
        if self._tracer is not None:
            self._tracer.landed(stream, ends)
        if (error or flight.verdict) and finished < flight.size:
            culprit = queue[finished]
            code = culprit.kernel.fault if type(culprit) is Compute else Code.RT_AICORE_EXCEPTION
            failure = flight.verdict or Failure(code, error)
            queue[finished] = failure._replace(origin=getattr(culprit, "origin", 0))
        self._undecided[device] = None
        for _ in range(finished):
            queue.popleft()
        stream.flight = None
        for listener in flight.listeners:
            listener()
        self._settle(stream)

    def _settle(self, *streams: Stream) -> None:
        """Carry out the commands that need no device, in these streams and those they release."""
        self._unsettled.extend(streams)
        if self._is_settling:
            return
        self._is_settling = True
        while self._unsettled:
            stream = self._unsettled.popleft()
            has_work = self._run_to_device_work(stream)
            if stream.needs_device:
                self._set_ready(stream, has_work)
            elif has_work and stream.flight is None:
                self.devices[stream.device].take_off(stream, 1)
            stream.progressed()
        self._is_settling = False

    def _run_to_device_work(self, stream: Stream) -> bool:
        queue = stream.queue
        while queue and stream.flight is None:
            command = queue[0]
            if type(command) is Compute:
                break
            if type(command) is Record:
                queue.popleft()
                self._record(stream, command)
            elif type(command) is Wait:
                if stream.awaited is not None or self._begin_wait(stream, command):
                    return False
            elif type(command) is Clear:
                queue.popleft()
                command.point.reached_ns = None
            elif type(command) is Action:
                queue.popleft()
                command.run(stream)
            elif type(command) is Failure:
                queue.popleft()
                stream.failed(command)
            else:
                break
        return bool(queue)

    def _record(self, stream: Stream, record: Record) -> None:
        point = record.point
        point.recorders.remove(stream)
        point.source = stream if self._tracer is not None else None
        if stream.is_ready and stream.hints.deadline_ns is not None:
            self._restart_clock(stream)
            self._changed(stream)
        if record.loss is None:
            point.failure = stream.failure
            self.reach(point)
        else:
            self.abandon(point, record.loss)
        self._redirect_waiters(point)

    def _begin_wait(self, stream: Stream, wait: Wait) -> bool:
        """Whether the stream is held."""
        point = wait.point
        if point.reached_ns is not None:
            stream.queue.popleft()
            if self._tracer is not None:
                self._tracer.passed(stream, point, self.now, self.now)
            if wait.clears:
                point.reached_ns = None
        elif point.loss is not None:
            stream.queue[0] = point.loss
        else:
            self._set_ready(stream, False)
            stream.began_at = self.now
            point.waiters.append(stream)
            self._await(stream, point)
            if wait.timeout_ns:
                time_out = partial(self._time_out, stream, wait.timeout_ns)
                stream.alarm = self.alarms.set(self.now + wait.timeout_ns, time_out)
        return stream.awaited is not None

    def _time_out(self, stream: Stream, after: Nanoseconds) -> None:
        message = f"a stream waited for {after / 1e9:g} s, and its wait timed out"
        self._end_wait(stream, Failure(Code.RT_TASK_TIMEOUT, message))
        self._settle()

    def _end_wait(self, stream: Stream, failure: Failure | None = None) -> Wait:
        wait = stream.queue.popleft()
        assert type(wait) is Wait
        if self._tracer is not None:
            self._tracer.passed(stream, wait.point, stream.began_at, self.now)
        if failure is not None:
            stream.do_next(failure)
        self._leave_point(stream, wait.point)
        self._unsettled.append(stream)
        return wait

    def _leave_point(self, stream: Stream, point: Point) -> None:
        point.waiters.remove(stream)
        self.alarms.cancel(stream.alarm)
        self._await(stream, None)

    def _announce(self, point: Point) -> None:
        listeners, point.listeners = point.listeners, []
        for listener in listeners:
            listener()
        if self._unsettled:
            self._settle()

    def _set_ready(self, stream: Stream, is_ready: bool) -> None:
        if stream.is_ready != is_ready:
            self._restart_clock(stream)
            stream.is_ready = is_ready
            device = self.devices[stream.device]
            (device.ready if is_ready else device.blocked)(stream, self.now)
            self._undecided[device] = None

    def _restart_clock(self, stream: Stream) -> None:
        deadline = stream.hints.deadline_ns
        if deadline is not None and stream.is_ready and self.now > stream.began_at + deadline:
            stream.account.misses += 1
        stream.began_at = self.now

    def _changed(self, stream: Stream) -> None:
        device = self.devices[stream.device]
        device.changed(stream, self.now)
        self._undecided[device] = None

    def _redirect_waiters(self, point: Point) -> None:
        """A wait may come before the record that it waits for, or outlast one."""
        for waiter in point.waiters:
            self._await(waiter, point)

    def _await(self, stream: Stream, point: Point | None) -> None:
        stream.awaited = point
        borrower = point.recorders[0] if point is not None and point.recorders else None
        for worker in lend(stream, borrower):
            self._changed(worker)
