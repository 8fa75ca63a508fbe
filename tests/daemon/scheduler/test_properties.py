"""Any program finishes, in order and exactly once, whatever an operator does meanwhile.

Its waits name only earlier records, so it would finish under `none`. At every step the story checks
that no device idles beside eligible work, and that the accounts add up to the devices' busy time.
"""

from collections import Counter, defaultdict
from dataclasses import replace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from npumuxd.plugins.policies import find_policy
from npumuxd.scheduler.device import Level
from npumuxd.scheduler.policies import POLICIES
from rig.story import MS, Story

POLICY = st.sampled_from([*((name, None) for name in POLICIES), ("priority", 0.2)])
LEVEL = st.sampled_from([3, 3, 2, 1])
HINTS = st.fixed_dictionaries(
    {
        "priority": st.integers(-1, 1),
        "weight": st.sampled_from([1, 0.1, 5]),
        "cap": st.sampled_from([None, None, None, 0.3]),
        "deadline_ns": st.sampled_from([None, 2 * MS, 30 * MS]),
    }
)
STREAM = st.tuples(st.integers(0, 2), st.sampled_from([0, 0, 1]), st.sampled_from([0, 0, 7]))
ANY = st.integers(0, 59)
LENGTH = st.sampled_from([0.25, 1, 3, 20])


class Programs(RuleBasedStateMachine):
    story = None

    @initialize(
        policy=POLICY,
        level=LEVEL,
        hints=st.lists(HINTS, min_size=3, max_size=3),
        layout=st.lists(STREAM, min_size=3, max_size=6),
    )
    def start(self, policy, level, hints, layout):
        self.story = Story(policy[0], level, floor=policy[1])
        tenants = [self.story.stream(**each) for each in hints]
        self.streams = [self.story.stream(0, on, tenants[who], rank) for who, on, rank in layout]
        self.jobs, self.awaited = defaultdict(list), defaultdict(list)
        self.owed_ns = Counter()
        self.records, self.after = [], []

    def stream(self, number):
        return self.streams[number % len(self.streams)]

    @rule(number=ANY, count=st.sampled_from([1, 1, 12]), ms=LENGTH, pause=st.sampled_from([0, 0.5]))
    def submit(self, number, count, ms, pause):
        stream = self.stream(number)
        jobs = stream.submit_many(count, ms)
        self.jobs[stream] += jobs
        self.owed_ns[stream.account] += count * ms * MS
        self.after += [(fence, jobs[0], ms) for fence in self.awaited[stream]]
        self.advance(pause)

    @rule(number=ANY, count=st.sampled_from([1, 12]), ms=LENGTH)
    def delay(self, number, count, ms):
        for _ in range(count):
            self.owed_ns[self.stream(number).delay(ms).account] += ms * MS

    @rule(number=ANY, waiter=ANY, ms=LENGTH)
    def hand_over(self, number, waiter, ms):
        self.submit(number, 1, ms, 0)
        self.records.append((self.stream(number).record(), [*self.jobs[self.stream(number)]]))
        self.wait(waiter, len(self.records) - 1)
        self.submit(waiter, 1, ms, 0)

    @precondition(lambda self: self.records)
    @rule(number=ANY, record=ANY)
    def wait(self, number, record):
        fence, _ = self.records[record % len(self.records)]
        self.awaited[self.stream(number).wait(fence)].append(fence)

    @rule(ms=LENGTH)
    def advance(self, ms):
        self.story.advance(ms)

    @rule(number=ANY, hints=HINTS, is_its_own=st.booleans())
    def set_hints(self, number, hints, is_its_own):
        stream = self.stream(number)
        if is_its_own:
            self.story.charge()
            stream.hints = replace(stream.hints)
        stream.hint(**hints)

    @rule(number=ANY, is_suspended=st.booleans())
    def suspend(self, number, is_suspended):
        self.stream(number).suspend(is_suspended)

    @rule(policy=POLICY, level=LEVEL, device=st.integers(0, 1))
    def set_policy(self, policy, level, device):
        scheduler = self.story.scheduler
        scheduler.adopt(scheduler.devices[device], find_policy(*policy)(), Level(level))

    def teardown(self):
        if self.story is None:
            return
        for stream in self.streams:
            stream.suspend(False)
        self.story.drain()
        for stream in self.streams:
            assert [job for job in self.story.finished if job.stream is stream] == self.jobs[stream]
            assert (len(stream.queue), stream.backers()) == (0, [stream])
            assert stream.account.device_ns == self.owed_ns[stream.account]
        for fence, before in self.records:
            assert all(job.finished_ms <= fence.reached_ns / MS for job in before)
        for fence, job, ms in self.after:
            assert round((job.finished_ms - ms) * MS) >= fence.reached_ns
        assert self.story.scheduler.deadline is None, "an idle device keeps a timer"


TestPrograms = Programs.TestCase
TestPrograms.settings = settings(max_examples=300, stateful_step_count=40)
