"""Ranks on the pure core, in virtual time, with pretend engines that really move their data."""

from collections import deque
from dataclasses import dataclass, field

import msgpack
import numpy as np

from npumux_protocol import messages as m
from npumuxd import effects as e
from npumuxd.compiler.kernel import Recipe
from npumuxd.engine.binding import bind
from npumuxd.plugins.policies import find_policy
from npumuxd.runtime.inputs import EngineReported
from npumuxd.runtime.machine import DeviceConfig
from npumuxd.scheduler.device import Level

from .core import Core, fill

MS, SECOND = 1_000_000, 1_000_000_000
FP32, SUM = 4, 0


class Memory(dict):
    """One tenant's segments by address, as an engine's address space."""

    def rows_at(self, address, size):
        start = max(each for each in self if each <= address)
        rows = self[start][None, address - start :][:, :size]
        assert rows.size == size
        return rows


@dataclass
class Batch:
    commands: deque
    left_ns: int
    finished: int = 0
    is_paused: bool = False
    is_stopped: bool = False


@dataclass
class Cluster(Core):
    """A fill takes as many milliseconds as its scalar says, and writes nothing."""

    count: int = 2
    policy: str = "priority"
    level: int = 3
    transfer_ns: object = lambda: 1000
    memories: dict = field(default_factory=dict)
    running: dict = field(default_factory=dict)

    def __post_init__(self):
        device = DeviceConfig(1 << 28, find_policy(self.policy, None), Level(self.level))
        super().__init__(devices=(device,) * self.count)

    def ranks(self, devices=None, config=b"", timeout=b"", **settings):
        """Ranks that have joined one communicator. A setting is a list if they differ in it."""
        devices, ranks = devices or range(self.count), []
        for number, device in enumerate(devices):
            own = {key: it[number] if type(it) is list else it for key, it in settings.items()}
            ranks.append(Rank(self.attach(**own), number, device))
        for rank, comm in zip(ranks, connect(ranks, config, timeout), strict=True):
            rank.comm = comm
        return ranks

    def pass_time(self, nanoseconds, until=lambda: False):
        end = self.now + nanoseconds
        while self.now < end and not until():
            while self.killed:
                self.running.pop(self.killed[0], None)
                self.lose_engine(self.killed[0])
            live = {key: it for key, it in self.running.items() if not it.is_stopped}
            times = [end, self.runtime.deadline, *(self.now + it.left_ns for it in live.values())]
            then = max(min(each for each in times if each is not None), self.now)
            for batch in live.values():
                batch.left_ns -= then - self.now
            self.now = then
            ended = [self._end_command(key) for key, it in live.items() if not it.left_ns]
            self.step(*filter(None, ended))

    def _end_command(self, engine):
        batch = self.running[engine]
        command = batch.commands.popleft()
        if command.kernel.name.startswith("Hccl"):
            addresses = memoryview(command.addresses).cast("Q")
            memory = self.memories[self.engines[engine]]
            bind(Recipe("combine"), addresses, memory)(*msgpack.unpackb(command.scalars))
        batch.finished += 1
        if batch.commands and not batch.is_paused:
            batch.left_ns = self._duration(batch.commands[0])
            return None
        del self.running[engine], self.batches[engine]
        return EngineReported(engine, batch.finished)

    def _duration(self, command):
        is_transfer = command.kernel.name.startswith("Hccl")
        return self.transfer_ns() if is_transfer else round(msgpack.unpackb(command.scalars) * MS)

    def _apply(self, effect):
        super()._apply(effect)
        match effect:
            case e.RunBatch(engine=engine, commands=commands):
                self.running[engine] = Batch(deque(commands), self._duration(commands[0]))
            case e.PauseEngine(engine) if engine in self.running:
                self.running[engine].is_paused = True
            case e.StopEngine(engine) | e.ContinueEngine(engine) if engine in self.running:
                self.running[engine].is_stopped = isinstance(effect, e.StopEngine)
            case e.AddSegment(tenant, address, size):
                self.memories.setdefault(tenant, Memory())[address] = np.zeros(size, np.uint8)
            case e.LendSegment(tenant, address, size, lender, segment, offset):
                self.memories[tenant][address] = self.memories[lender][segment][offset:][:size]


def connect(ranks, config=b"", timeout=b""):
    """Makes a communicator of these ranks, and returns each one's handle."""
    info = ranks[0].peer.call("HcclGetRootInfo")
    requests = [
        each.peer.request(
            "HcclCommInitRootInfoConfig", len(ranks), info, number, config, b"", timeout
        )
        for number, each in enumerate(ranks)
    ]
    for rank, request in zip(ranks, requests, strict=True):
        rank.peer.send(request)
    return [
        rank.peer.answers[request.ticket].results[0]
        for rank, request in zip(ranks, requests, strict=True)
    ]


class Rank:
    def __init__(self, peer, number, device):
        self.peer, self.core, self.number = peer, peer.core, number
        self.comm = 0
        peer.call("aclrtSetDevice", device)
        self.stream = peer.stream

    def tensor(self, values):
        values = np.float32(values)
        address = self.peer.call("aclrtMalloc", values.nbytes, 0)
        self.view(address, values.size)[:] = values
        return address

    def view(self, address, count):
        return self.core.memories[self.peer.id].rows_at(address, 4 * count)[0].view(np.float32)

    def attempt(self, name, *arguments, comm=None, stream=None):
        tail = comm or self.comm, stream or self.stream
        return self.peer.ask(self.peer.request(f"Hccl{name}", *arguments, *tail))

    def call(self, name, *arguments, **where):
        reply = self.attempt(name, *arguments, **where)
        assert reply.code == 0, reply

    def all_reduce(self, values=(1,), **where):
        address = self.tensor(values)
        self.call("AllReduce", address, address, len(values), FP32, SUM, **where)
        return self.view(address, len(values))

    def work(self, ms, stream=None):
        self.peer.send(fill(stream or self.stream, 0, msgpack.packb(ms)))

    def follow(self, stream=None):
        """Begins a synchronisation. The function returned gives its answer, once there is one."""
        self.peer.send(request := self.peer.follow(stream or self.stream))
        return lambda: self.peer.answers.get(request.ticket)

    def synchronize(self, stream=None, within=SECOND):
        answer = self.follow(stream)
        self.core.pass_time(within, until=answer)
        assert isinstance(answer(), m.EventRecord), f"it still waits after {within / SECOND} s"
        return answer()
