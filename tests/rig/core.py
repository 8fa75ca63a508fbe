"""The pure core inside a stand-in for the server, whose engines and compiler answer on cue."""

import json
import struct
from collections import defaultdict
from itertools import count

from npumux_protocol import messages as m
from npumux_protocol.c_api.functions import CALLS
from npumux_protocol.settings import Settings
from npumux_protocol.wire import CODEC
from npumuxd import effects as e
from npumuxd.compiler.jobs import JOBS, OUTCOMES
from npumuxd.engine import messages
from npumuxd.engine.compile_process import _answer
from npumuxd.plugins.policies import find_policy
from npumuxd.runtime.access.rules import Identity, Rule, Rules
from npumuxd.runtime.inputs import (
    Compiled,
    EngineLost,
    EngineReported,
    LibrariesLoaded,
    Received,
    TenantAttached,
    TenantLeft,
    WordRead,
)
from npumuxd.runtime.machine import Config, DeviceConfig
from npumuxd.runtime.runtime import Runtime

NUMBERS = {name: number for number, name in enumerate(CALLS)}
TWO_DEVICES = (DeviceConfig(1 << 28),) * 2


class Core:
    """It encodes what the server would, and fails on an effect that the server could not apply."""

    def __init__(self, rule=None, devices=TWO_DEVICES, **config):
        """The rule is that of user 1000."""
        rules = Rules(by_user={1000: rule or Rule(), 1001: Rule()})
        self.config = Config(devices, 1 << 28, rules=rules, **config)
        self.runtime = Runtime(self.config, 1 << 44)
        self.now = 0
        self.peers = {}
        self.engines = {}
        """The tenant of each."""
        self.batches = {}
        self.killed = []
        self.segments = defaultdict(set)
        self.reads = []
        self.lanes = []
        self.job = None
        self.is_patient = True
        """Whether a step is followed by as many as it takes to finish what it put off."""
        self.bugs = None
        """A test that expects exceptions in the core makes this a list."""
        self._ids = count(1)

    def attach(self, uid=1000, is_checked=False, **settings):
        peer = Peer(self, next(self._ids))
        self.peers[peer.id] = peer
        settings = Settings(**{"name": str(peer.id), "is_checked": is_checked, **settings})
        self.step(TenantAttached(peer.id, 100 + peer.id, settings, Identity(uid)))
        return peer

    def order(self, verb, tenant="", uid=0, stream=0, **values):
        given = tuple(m.Variable(name, str(each).encode()) for name, each in values.items())
        self.runtime.obey(m.Order(verb, str(tenant), given, stream), Identity(uid), find_policy)
        self.step()

    def step(self, *inputs):
        for effect in self.runtime.step(self.now, inputs):
            self._apply(effect)
        while self.is_patient and self.runtime.is_behind:
            for effect in self.runtime.step(self.now, ()):
                self._apply(effect)

    def finish_batch(self, engine, finished=None, error=""):
        commands = self.batches.pop(engine)
        finished = len(commands) if finished is None else finished
        self.peers[self.engines[engine]].ran += commands[:finished]
        self.step(EngineReported(engine, finished, error))

    def lose_engine(self, engine):
        del self.engines[engine]
        self.batches.pop(engine, None)
        self.killed = [each for each in self.killed if each != engine]
        self.step(EngineLost(engine, 0, "it died"))

    def finish_job(self):
        job, self.job = self.job, None
        self.step(Compiled(job.serial, OUTCOMES.decode(_answer(JOBS.decode(JOBS.encode(job.job))))))

    def answer_reads(self, word=0):
        reads, self.reads = self.reads, []
        self.step(*(WordRead(each.token, word) for each in reads))

    def run(self):
        """Until nothing is left to do but wait."""
        while self.killed or self.batches or self.job:
            if self.killed:
                self.lose_engine(self.killed[0])
            elif self.batches:
                self.finish_batch(next(iter(self.batches)))
            else:
                self.finish_job()

    def advance(self, nanoseconds):
        self.now += nanoseconds
        self.step()

    def _apply(self, effect):
        match effect:
            case e.Tell(tenant, notice):
                CODEC.encode(notice)
                self.peers[tenant].hear(notice)
            case e.Evict(tenant, reason, bug):
                if bug is not None and self.bugs is None:
                    raise bug
                if bug is not None:
                    self.bugs.append(bug)
                self.peers[tenant].eviction = reason
            case e.StartEngine(engine, tenant):
                self.engines[engine] = tenant
            case e.LoadLibraries(libraries):
                self.step(LibrariesLoaded(libraries))
            case e.RunBatch(engine=engine, commands=commands):
                assert engine not in self.batches
                self.batches[engine] = [
                    each._replace(kernel=_define(each.kernel)) for each in commands
                ]
            case e.OfferLane():
                self.lanes.append(effect)
            case e.KillEngine(engine) if engine in self.engines:
                self.killed.append(engine)
            case e.AddSegment(tenant, address):
                self.segments[tenant].add(address)
            case e.OpenFile(tenant, address):
                assert address in self.segments[tenant]
            case e.LendSegment():
                assert effect.segment in self.segments[effect.lender]
                self.segments[effect.tenant].add(effect.address)
            case e.MapSegment():
                assert effect.segment in self.segments[effect.tenant]
                self.segments[effect.tenant].add(effect.window)
            case e.DropSegment(tenant, address):
                self.segments[tenant].remove(address)
            case e.ReadWord():
                assert effect.segment in self.segments[effect.tenant]
                self.reads.append(effect)
            case e.StartCompiling():
                assert self.job is None
                self.job = effect
            case e.KillCompiler():
                self.job = None


def _define(kernel):
    messages.CODEC.encode(messages.Define(kernel.id, kernel.name, kernel.recipe))
    return kernel.name


class Peer:
    """A tenant with no shim to keep it within the rules."""

    def __init__(self, core, tenant):
        self.core = core
        self.id = tenant
        self.context = self.stream = 0
        self.notices = []
        self.answers = {}
        self.ran = []
        """Its commands, each with its kernel's name."""
        self.eviction = None
        self.tickets = count(1)

    def hear(self, notice):
        self.notices.append(notice)
        if isinstance(notice, m.Reply | m.EventRecord):
            assert notice.ticket not in self.answers
            self.answers[notice.ticket] = notice
        elif isinstance(notice, m.ContextOpened):
            self.context, self.stream = notice.context, notice.default_stream

    def send(self, *requests):
        self.core.step(Received(self.id, requests))

    def leave(self):
        self.core.step(TenantLeft(self.id))

    def request(self, name, *arguments):
        return m.Call(next(self.tickets), NUMBERS[name], self.context, arguments)

    def ask(self, request):
        """Its answer, if that comes at once."""
        self.send(request)
        return self.answers.get(request.ticket)

    def code(self, name, *arguments):
        return self.ask(self.request(name, *arguments)).code

    def call(self, name, *arguments):
        reply = self.ask(self.request(name, *arguments))
        assert reply.code == 0, reply
        return reply.results[0] if reply.results else None

    def follow(self, target):
        return m.Follow(next(self.tickets), target)

    def operator(self, name, inputs=(), attributes=()):
        spec = [m.Interface.PYTHON, name, inputs, [], attributes, True]
        return m.Compile(next(self.tickets), json.dumps(spec).encode(), m.Form.JSON.value)

    def fusion(self, outline, syncs_all=False):
        text, kernels = outline.encode(syncs_all), tuple(outline.kernels)
        return m.Compile(next(self.tickets), text, m.Form.OUTLINE.value, kernels)

    def status(self):
        rows = self.core.runtime.status()
        return next(row for row in rows if isinstance(row, m.TenantStatus) and row.id == self.id)


def floats(*dims):
    return [0, 2, dims, [], None]


def fill(stream, address=0, scalars=b""):
    return m.Launch(stream, m.Builtin.FILL.value, struct.pack("Q", address), scalars)


def together(launches):
    streams, *columns, origins = zip(*launches, strict=True)
    return m.Launches(streams[0], *columns, origins[0])
