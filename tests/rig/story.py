"""The scheduler in virtual time, with pretend engines that obey its effects."""

from collections import deque
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from math import inf

from npumuxd import effects
from npumuxd.compiler.kernel import Kernel, Recipe
from npumuxd.plugins.policies import find_policy
from npumuxd.scheduler.device import Level
from npumuxd.scheduler.policies import Deadline, Priority
from npumuxd.scheduler.scheduler import Scheduler
from npumuxd.scheduler.stream import Account, Delay, Fence, Hints, Record, Stream, Wait

MS = 1_000_000


@dataclass(eq=False)
class Job:
    stream: "Actor"
    remaining_ns: int
    finished_ms: float | None = None


@dataclass
class Engine:
    batch: deque = field(default_factory=deque)
    finished: int = 0
    is_paused: bool = False
    is_stopped: bool = False


class Actor(Stream):
    story: "Story"

    def submit(self, ms):
        job = Job(self, round(ms * MS))
        kernel = Kernel(next(self.story.ids), "job", Recipe("job"))
        self.story.jobs[kernel] = job
        self.story.scheduler.submit(self, effects.Compute(kernel, b"", b""))
        return job

    def submit_many(self, count, ms):
        return [self.submit(ms) for _ in range(count)]

    def delay(self, ms):
        self.story.scheduler.submit(self, Delay(round(ms * MS)))
        return self

    def loop(self, lengths_ms, pause_ms):
        """Runs as a program that synchronises after each group of commands, for ever.

        It hears that a group is done, and launches the next, only after the pause.
        """
        scheduler = self.story.scheduler
        for ms in lengths_ms:
            self.delay(ms)
        again = partial(self.loop, lengths_ms, pause_ms)
        wake = partial(scheduler.call_later, self.account, round(pause_ms * MS), again)
        scheduler.end_of(self).listeners.append(wake)
        return self

    def record(self, fence=None):
        fence = fence or Fence()
        self.story.scheduler.submit(self, Record(fence))
        return fence

    def wait(self, fence):
        self.story.scheduler.submit(self, Wait(fence))
        return self

    def hint(self, **hints):
        """As `npumux set` does."""
        self.story.charge()
        vars(self.hints).update(hints)
        self.story.scheduler.reconsider(self.story.streams)

    def suspend(self, is_suspended=True):
        self.account.is_suspended = is_suspended
        self.story.scheduler.reconsider(self.story.streams)

    @property
    def is_gated(self):
        return bool(self.account.is_suspended or self.hints.cap or self.account.hints.cap)

    @property
    def nearest_due(self):
        return min((each.due for each in self.backers() if each.due is not None), default=inf)

    @property
    def device_ms(self):
        return self.account.device_ns / MS


class Story:
    def __init__(self, policy="priority", level=3, devices=2, floor=None):
        self._effects = []
        self.scheduler = Scheduler(devices, find_policy(policy, floor), Level(level), self._effects)
        self.ids = count(1)
        self.jobs = {}
        self.streams = []
        self.engines = {}
        self.finished = []
        self.stops = 0
        self.now = 0

    def stream(self, priority=0, device=0, sibling=None, stream_priority=0, **hints):
        account = sibling.account if sibling else Account(next(self.ids), Hints(priority, **hints))
        self.streams.append(Actor(account, device, stream_priority, len(self.streams)))
        self.streams[-1].story = self
        return self.streams[-1]

    def advance(self, ms):
        self._run(self.now + round(ms * MS))
        self.charge()

    def drain(self):
        self._run(None)

    def charge(self):
        for device in self.scheduler.devices:
            device.charge(self.now)

    def crash(self, stream):
        engine = stream.flight.engine
        self.scheduler.engine_lost(engine, self.engines.pop(engine).finished, "it crashed")

    def _running(self):
        return {id: each for id, each in self.engines.items() if each.batch and not each.is_stopped}

    def _run(self, until):
        while True:
            self._obey()
            running = self._running()
            times = [self.now + engine.batch[0].remaining_ns for engine in running.values()]
            times += [each for each in (self.scheduler.deadline, until) if each is not None]
            if not times or (self.now == until and times.count(until) == 1):
                return
            elapsed, self.now = min(times) - self.now, min(times)
            for engine in running.values():
                engine.batch[0].remaining_ns -= elapsed
            self.scheduler.advance(self.now)
            for id, engine in running.items():
                if engine.batch[0].remaining_ns == 0:
                    self._finish(id, engine)

    def _finish(self, id, engine):
        job = engine.batch.popleft()
        assert job.finished_ms is None, "a command ran twice"
        job.finished_ms = self.now / MS
        self.finished.append(job)
        engine.finished += 1
        if engine.is_paused or not engine.batch:
            engine.batch.clear()
            self.scheduler.engine_reported(id, engine.finished, "")

    def _obey(self):
        self.scheduler.decide()
        while self._effects:
            match effect := self._effects.pop(0):
                case effects.StartEngine():
                    self.engines[effect.engine] = Engine()
                case effects.RunBatch():
                    assert not self.engines[effect.engine].batch
                    jobs = (self.jobs[command.kernel] for command in effect.commands)
                    self.engines[effect.engine] = Engine(deque(jobs))
                case effects.PauseEngine():
                    self.engines[effect.engine].is_paused = True
                case effects.StopEngine():
                    self.engines[effect.engine].is_stopped = True
                    self.stops += 1
                case effects.ContinueEngine():
                    self.engines[effect.engine].is_stopped = False
                case effects.KillEngine():
                    killed = self.engines.pop(effect.engine)
                    self.scheduler.engine_lost(effect.engine, killed.finished, "killed")
                    self.scheduler.decide()
        self._check()

    def _check(self):
        computing = [engine.batch[0].stream for engine in self._running().values()]
        for index, device in enumerate(self.scheduler.devices):
            ready = [each for each in self.streams if each.device == index and each.is_ready]
            eligible = [each for each in ready if not each.is_gated]
            holder = device.holder
            assert holder is None or (holder in ready and holder.flight is not None)
            assert holder is not None or not eligible, "the device idles beside work"
            on_engine = [holder] if holder and holder.flight.engine is not None else []
            assert [each for each in computing if each.device == index] == on_engine
            if holder and device.level is Level.MIDWAY:
                assert not holder.account.is_suspended
                if type(device.policy) is Priority:
                    assert all(holder.urgency >= each.urgency for each in eligible)
                if type(device.policy) is Deadline:
                    assert all(holder.nearest_due <= each.nearest_due for each in eligible)
        accounts = {stream.account for stream in self.streams}
        busy_ns = sum(device.busy_ns for device in self.scheduler.devices)
        assert sum(account.device_ns for account in accounts) == busy_ns
