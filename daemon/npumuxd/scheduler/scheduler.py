"""Moves streams through their commands, and tells each device which of them are ready."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

from npumux_protocol.codes import Code

from ..effects import Compute, Effect, EngineId
from .alarms import Alarms
from .device import Device, Level
from .lending import lend, workers_for
from .pacing import CHEAP_ITEMS, Pacer, Task
from .policies.policy import Policy
from .pool import EnginePool
from .stream import (
    Account,
    Action,
    Alarm,
    Cancelled,
    Clear,
    Command,
    Delay,
    Failure,
    Fence,
    Nanoseconds,
    Record,
    Stream,
    Wait,
)
from .tracer import Tracer

TIMERS_PER_STEP = 64
"""A flood of very short delays must not keep the daemon from its sockets."""

_TIMERS_PER_HANDOVER = 16
"""What a timer counts for if it ends a wait, since a policy may then look at every waiter."""


class Scheduler:
    """Set the time with `advance`, say what happened, then call `decide`."""

    def __init__(
        self, devices: int, policy: Callable[[], Policy], level: Level, effects: list[Effect]
    ) -> None:
        self.now: Nanoseconds = 0
        self.deadline: Nanoseconds | None = None
        """When `advance` is next needed, if nothing else happens first."""
        self.alarms = Alarms()
        self.pacer = Pacer()
        self.pool = EnginePool(effects)
        self.devices = [Device(policy(), level, self.pool, effects) for _ in range(devices)]
        self.intercept: Callable[[Stream, Command], Command] | None = None
        """If set, it is shown each command that is submitted, and returns what to queue instead."""
        self._tracer: Tracer | None = None
        self._timers: dict[Device, Nanoseconds] = {}
        self._next_timer: Nanoseconds | None = None
        self._undecided: dict[Device, None] = {}
        self._borrowers: list[Stream] = []
        """The streams that have gained or lost a lender since the last decision."""

    def advance(self, now: Nanoseconds) -> None:
        """Fires each timer at its own time, so that a late wake-up does not stretch delays."""
        rounds = 0
        while (due := self._next_timer) is not None and due <= now and rounds < TIMERS_PER_STEP:
            self.now = max(self.now, due)
            for device, deadline in self._timers.items():
                if deadline == due:
                    self._expire(device)
            self.alarms.ring(self.now)
            rounds += _TIMERS_PER_HANDOVER if self._borrowers else 1
            self.decide()
        self.now = now
        self.pacer.begin_step()

    def decide(self) -> None:
        """Lets each device whose streams have changed choose what runs next."""
        if self._borrowers:
            for worker in workers_for(self._borrowers):
                self._changed(worker)
            self._borrowers.clear()
        for device in self._undecided:
            try:
                wait = device.decide(self.now)
            except Exception as error:
                if device.holder is None:
                    raise
                wait = None
                self.pacer.on_crash(device.holder.account, error)
            if wait is None:
                self._timers.pop(device, None)
            else:
                self._timers[device] = self.now + wait
        self._undecided.clear()
        if self.alarms.due:
            self._next_timer = min([self.alarms.due[0].at, *self._timers.values()])
        else:
            self._next_timer = min(self._timers.values()) if self._timers else None
        self.deadline = self.now if self.pacer.postponed else self._next_timer

    def call_later(self, account: Account, delay: Nanoseconds, action: Callable[[], None]) -> Alarm:
        """Sets an alarm on a tenant's behalf."""
        return self.alarms.set(self.now + delay, partial(self.pacer.guard, account, action))

    def adopt(self, device: Device, policy: Policy, level: Level) -> None:
        device.adopt(policy, level, self.now)
        self._undecided[device] = None

    def reconsider(self, streams: Iterable[Stream]) -> None:
        """Call this when the streams' hints change, or their tenant is suspended or resumed."""
        workers = workers_for(streams)
        for number in sorted({worker.device for worker in workers}):
            self.devices[number].review(self.now)
        for account, own in groupby(workers, attrgetter("account")):
            self.pacer.run(account, self._reconsidering([*own]))

    def trace(self, tracer: Tracer | None) -> None:
        for device in self.devices:
            device.charge(self.now)
            device.tracer = tracer
        if self._tracer is not None:
            self._tracer.finish()
        self._tracer = tracer

    def is_undisputed(self, stream: Stream) -> bool:
        """Whether its commands would simply run, unwatched and untimed, until the next input."""
        is_watched = self._tracer is not None or self.intercept is not None
        is_timed = stream.hints.deadline_ns is not None or stream.account.command_limit_ns
        is_free = self.devices[stream.device].is_free_for(stream, self.now)
        return is_free and self.deadline is None and not is_watched and not is_timed

    def submit(self, stream: Stream, command: Command) -> None:
        stream.queue.append(command if self.intercept is None else self.intercept(stream, command))
        if type(command) is Record:
            fence = command.fence
            fence.cancellation = None
            fence.recorders[stream] = fence.recorders.get(stream, 0) + 1
            if fence.waiters:
                self._redirect_waiters(fence, stream.account)
        if len(stream.queue) == 1:
            self._settle(stream)

    def submit_work(self, stream: Stream, commands: Sequence[Compute | Delay]) -> None:
        """Submits many commands that need the device, faster than one by one."""
        stream.queue.extend(self.intercepted(stream, commands))
        if len(stream.queue) == len(commands):
            self._settle(stream)

    def intercepted(self, stream: Stream, commands: Iterable[Command]) -> Iterable[Command]:
        """What to queue in place of these commands."""
        intercept = self.intercept
        return commands if intercept is None else [intercept(stream, each) for each in commands]

    def end_of(self, stream: Stream) -> Fence:
        """A fence that is reached when the stream has done all that it now holds."""
        if not stream.queue:
            return Fence(self.now)
        last = stream.queue[-1]
        if type(last) is Record and not last.fence.is_reusable:
            return last.fence
        fence = Fence()
        self.submit(stream, Record(fence))
        return fence

    def reach(self, fence: Fence) -> None:
        """Marks the fence as reached, and releases whoever waits for it."""
        fence.reached_ns, fence.cancellation = self.now, None
        released = []
        for stream in [*fence.waiters]:
            # The wait ends here, because the fence may be cleared again before the waiter moves.
            released.append(stream)
            if self._end_wait(stream).clears:
                fence.reached_ns = None
                break
        self._announce(fence, released)

    def cancel(self, fence: Fence, cause: Failure) -> None:
        """Fails whoever waits for the fence, now or later, unless a stream will still record it."""
        if not fence.recorders:
            fence.cancellation, released = cause, [*fence.waiters]
            for stream in released:
                self._end_wait(stream, cause)
            self._announce(fence, released)

    def expect(self, fence: Fence, stream: Stream) -> None:
        """Has the fence's waiters lend to this stream too, whose work it needs to be reached."""
        if stream not in fence.latecomers:
            fence.latecomers += (stream,)
            for waiter in fence.waiters:
                self._borrowers += lend(waiter, _needed_for(fence))

    def drop(self, stream: Stream, cause: Failure, is_fault: bool = False) -> None:
        """Cancels the stream's work, even in mid-command. Whoever waits for that work fails.

        They hear once the engine is dead, so that nothing writes to memory afterwards. If the
        cause is a fault, the stream reports that first, as it would a failed command.
        """
        self._set_ready(stream, False)
        if self._tracer is not None:
            self._tracer.landed(stream)
        if stream.awaited is not None:
            self._leave_fence(stream, stream.awaited)
        flight, stream.flight = stream.flight, None
        if flight is not None and flight.engine is not None:
            stream.quiet = Fence()
            flight.listeners.append(partial(self.reach, stream.quiet))
            self.pool.destroy(flight.engine, flight.listeners)
        stream.queue = deque(
            [Wait(stream.quiet), *[cause] * is_fault, Cancelled(stream.queue, cause)]
        )
        self._settle(stream)

    def engine_reported(
        self, engine: EngineId, finished: int, error: str, ends: Sequence[Nanoseconds] = ()
    ) -> None:
        """The engine ran `finished` commands. If there is an error, the next one raised it."""
        stream = self.pool.lessee(engine)
        if stream is not None and stream.flight is not None and stream.flight.verdict is None:
            self.pool.release(engine)
            self.pacer.guard(stream.account, self._land, stream, finished, error, ends)

    def engine_lost(self, engine: EngineId, finished: int, cause: str) -> None:
        stream = self.pool.lessee(engine)
        self.pool.forget(engine)
        if stream is not None:
            self.pacer.guard(stream.account, self._land, stream, finished, cause)

    def _reconsidering(self, workers: list[Stream]) -> Task:
        for worker in workers:
            self._changed(worker)
            yield 3

    def _expire(self, device: Device) -> None:
        device.charge(self.now)
        self._undecided[device] = None
        holder = device.holder
        flight = holder.flight if holder is not None else None
        if holder and flight and flight.engine is None and flight.spent_ns >= flight.limit_ns:
            finished = 0 if flight.verdict else flight.size
            self.pacer.guard(holder.account, self._land, holder, finished, "")

    def _land(
        self, stream: Stream, finished: int, error: str, ends: Sequence[Nanoseconds] = ()
    ) -> None:
        """Ends the stream's flight, and takes the finished commands off its queue."""
        flight, queue, device = stream.flight, stream.queue, self.devices[stream.device]
        assert flight is not None
        device.landed(stream, finished, self.now)
        if self._tracer is not None:
            self._tracer.landed(stream, ends)
        stream.flight = None
        if (error or flight.verdict) and finished < flight.size:
            culprit = queue[finished]
            code = culprit.kernel.fault if type(culprit) is Compute else Code.RT_AICORE_EXCEPTION
            failure = flight.verdict or Failure(code, error)
            queue[finished] = failure._replace(origin=getattr(culprit, "origin", 0))
        self._undecided[device] = None
        for _ in range(finished):
            queue.popleft()
        for listener in flight.listeners:
            listener()
        self._settle(stream)
        if stream.is_ready and not stream.has_device_work:
            self._set_ready(stream, False)  # Its settling has been postponed.

    def _settle(self, stream: Stream) -> None:
        self.pacer.run(stream.account, self._settling(stream))

    def _settling(self, stream: Stream) -> Task:
        """Carries out the commands at the head of the queue that need no device."""
        while stream.queue and stream.awaited is None and not stream.has_device_work:
            self._carry_out(stream, stream.queue[0])
            yield 1
        has_work = stream.has_device_work
        if stream.needs_device:
            self._set_ready(stream, has_work)
        elif has_work and stream.flight is None:
            self.devices[stream.device].take_off(stream, 1)
        stream.progressed()
        yield 2

    def _carry_out(self, stream: Stream, command: Command) -> None:
        if type(command) is Wait:
            self._begin_wait(stream, command)
            return
        stream.queue.popleft()
        if type(command) is Record:
            self._record(stream, command)
        elif type(command) is Clear:
            command.fence.reached_ns = None
        elif type(command) is Action:
            command.run(stream)
        elif type(command) is Failure:
            stream.failed(command)
        elif type(command) is Cancelled:
            _discard_some(stream, command)

    def _record(self, stream: Stream, record: Record) -> None:
        fence = record.fence
        fence.recorders[stream] -= 1
        if not fence.recorders[stream]:
            del fence.recorders[stream]
        fence.source = stream if self._tracer is not None else None
        if stream.is_ready and stream.hints.deadline_ns is not None:
            self._restart_clock(stream)
            self._changed(stream)
        if record.cancellation is None:
            fence.failure = stream.failure
            self.reach(fence)
        else:
            self.cancel(fence, record.cancellation)
        if fence.waiters:
            self._redirect_waiters(fence, stream.account)

    def _begin_wait(self, stream: Stream, wait: Wait) -> None:
        fence = wait.fence
        if fence.reached_ns is not None:
            stream.queue.popleft()
            stream.wait_ended(wait)
            if self._tracer is not None:
                self._tracer.passed(stream, fence, self.now, self.now)
            if wait.clears:
                fence.reached_ns = None
        elif fence.cancellation is not None:
            stream.queue[0] = fence.cancellation
            stream.wait_ended(wait)
        else:
            self._set_ready(stream, False)
            stream.began_at, stream.awaited = self.now, fence
            fence.waiters[stream] = None
            self._borrowers += lend(stream, _needed_for(fence))
            if wait.timeout_ns:
                time_out = partial(self._time_out, stream, wait.timeout_ns)
                stream.alarm = self.call_later(stream.account, wait.timeout_ns, time_out)

    def _time_out(self, stream: Stream, after: Nanoseconds) -> None:
        message = f"a stream waited for {after / 1e9:g} s, and its wait timed out"
        self._end_wait(stream, Failure(Code.RT_TASK_TIMEOUT, message))
        self._settle(stream)

    def _end_wait(self, stream: Stream, failure: Failure | None = None) -> Wait:
        wait = stream.queue.popleft()
        assert type(wait) is Wait
        stream.wait_ended(wait)
        if self._tracer is not None:
            self._tracer.passed(stream, wait.fence, stream.began_at, self.now)
        if failure is not None:
            stream.do_next(failure)
        self._leave_fence(stream, wait.fence)
        return wait

    def _leave_fence(self, stream: Stream, fence: Fence) -> None:
        del fence.waiters[stream]
        self.alarms.cancel(stream.alarm)
        stream.awaited = None
        self._borrowers += lend(stream, ())

    def _announce(self, fence: Fence, released: list[Stream]) -> None:
        listeners, fence.listeners = fence.listeners, []
        for listener in listeners:
            listener()
        for stream in released:
            self._settle(stream)

    def _redirect_waiters(self, fence: Fence, payer: Account) -> None:
        """Has the fence's waiters lend to the stream that will record it first.

        A wait may come before the record that it waits for, or outlast one.
        """
        needed = _needed_for(fence)
        if [*next(iter(fence.waiters)).borrowers] != needed:
            for waiter in fence.waiters:
                self._borrowers += lend(waiter, needed)
            self.pacer.charge(payer, len(fence.waiters) // 4)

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


def _needed_for(fence: Fence) -> list[Stream]:
    """The stream that will record the fence first, or else all that must come before it."""
    return [next(iter(fence.recorders))] if fence.recorders else [*fence.latecomers]


def _discard_some(stream: Stream, cancelled: Cancelled) -> None:
    """Throws away a few cancelled commands. A record among them still has to fail its waiters."""
    commands, kept = cancelled.commands, list[Command]()
    for _ in range(min(len(commands), CHEAP_ITEMS)):
        command = commands.popleft()
        if type(command) is Record:
            kept.append(Record(command.fence, cancelled.cause))
        elif type(command) is Cancelled:
            kept.append(command)
        elif type(command) is Wait:
            stream.wait_ended(command)
    if commands:
        kept.append(cancelled)
    stream.do_next(*kept)
