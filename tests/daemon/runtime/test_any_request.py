"""Whatever well-typed requests two tenants send, the core stands, and a third notices nothing.

NPUMUX_FUZZ_SEEDS=500 runs the long form.
"""

import gc
import json
import os
import struct
from collections import Counter, defaultdict
from contextlib import contextmanager
from random import Random

import msgpack
import pytest

from npumux_protocol import messages as m
from npumux_protocol.c_api.functions import CALLS
from npumux_protocol.c_api.layouts import layout
from npumux_protocol.enums import EventFlag
from npumux_protocol.fusion import Outline
from npumux_protocol.wire import CODEC
from npumuxd.compiler.operator import SIGNATURES
from npumuxd.runtime.access.rules import Identity
from npumuxd.runtime.calls.dispatch import parameter_types
from npumuxd.runtime.faults.kinds import Fault
from npumuxd.runtime.tenant import Tenant
from rig.core import NUMBERS, Core, fill, floats, together

SEEDS = int(os.environ.get("NPUMUX_FUZZ_SEEDS", "4"))
REQUESTS = 5000
CORE = "npumuxd.runtime", "npumuxd.scheduler", "npumuxd.checker", "npumuxd.effects"
SECOND = 1_000_000_000

PLAIN = {
    "zero": [0],
    "small": [0, 0, 1, 1, 2, 3, 4],
    "flag": [*map(int, EventFlag), 9, 11, 101, 21],
    "size": [8, 64, 65, 4096, 1 << 20, 3 << 20, 1 << 27],
    "wild": [-1, -2, 255, 1 << 31, 1 << 32, 1 << 52, (1 << 63) - 1, -(1 << 63), (1 << 64) - 1],
}
TEXTS = [b"", b"a", b"b", b"\xff" * 300, b"Ascend910B1", b"[" * 5000, b"1" * 5000, bytes(16)]
TEXTS.append(b'{"defaultDevice": {"default_device": "1"}}')
ODD_VALUES = [0, 1, -1, 1 << 62, (1 << 64) - 1, 0.5, "x", None, True, (), (1, 0), ((1,),), {}]
MADE_BY = {
    "HcclGetRootInfo": "key",
    "HcclCommInitRootInfoConfig": "comm",
    "HcclCommInitClusterInfoConfig": "comm",
    "HcclCreateSubCommConfig": "comm",
    "aclrtCreateNotify": "notify",
    "aclrtNotifyImportByKey": "notify",
    "aclmdlRICaptureEnd": "replay",
    "aclrtIpcMemGetExportKey": "key",
    "aclrtIpcGetEventHandle": "key",
    "aclrtNotifyGetExportKey": "key",
    "aclrtReserveMemAddress": "reservation",
    "aclrtMallocPhysical": "physical",
    "aclrtMemImportFromShareableHandle": "physical",
    "aclrtMemExportToShareableHandle": "shareable",
}
RANKS = [{"rank_id": each, "device_id": each} for each in "01"]
STRUCTS = {
    "none": b"",
    "table": json.dumps({"server_list": [{"device": RANKS}]}).encode(),
    "item": struct.pack("iQQiI", 0, 0, 0, 4, 1),
    "prop": layout("aclrtPhysicalMemProp").pack({"memAttr": 4, "location": {"type": 1}}),
    "access": layout("aclrtMemAccessDesc").pack({"flags": 3, "location": {"type": 1}}),
}
OPENED_BY = {
    m.ContextOpened: "context",
    m.StreamOpened: "stream",
    m.EventOpened: "event",
    m.BlockOpened: "address",
}
KINDS = [*PLAIN, *OPENED_BY.values(), "notify", "replay", "comm", "stream", "zero", "small"]
KINDS += ["reservation", "physical"]
STORIES = """
aclrtCreateStream; aclmdlRICaptureBegin stream 2; ~; ~; ~; ~; aclmdlRICaptureEnd stream
aclrtCreateStream; aclmdlRICaptureBegin stream 2; aclskScopeBegin 0 0 stream; ~; ~; \
    aclskScopeEnd 0 0 stream; aclmdlRICaptureEnd stream; aclskOptimize replay 0 0
aclmdlRIExecuteAsync replay stream; aclmdlRIDebugJsonPrint replay 0; aclmdlRIDestroy replay
aclmdlRIExecuteAsync replay stream; ~; aclmdlRIExecuteAsync replay stream
aclrtCreateEventExWithFlag 1; aclrtRecordEventWithFlag event stream small; aclrtCreateStream; \
    aclrtStreamWaitEventWithFlag stream event small small
aclrtCreateEventWithFlag flag; ~; aclrtResetEvent event stream
aclrtCreateEvent; aclrtRecordEvent event stream; aclrtEventElapsedTime event event
aclrtCreateEventExWithFlag 64; aclrtIpcGetEventHandle event; aclrtIpcOpenEventHandle key
aclrtCreateEventWithFlag 8; aclrtRecordEvent event stream; ~; ~; ~; aclrtEventGetTimestamp event
aclrtCreateEvent; aclrtRecordEvent event stream; aclrtStreamWaitEventWithTimeout stream event 1
aclrtGetDeviceInfo 0 101; aclrtGetDeviceCapability 0 1; aclrtSetStreamOverflowSwitch stream 1
aclrtCreateNotify 0; aclrtNotifyGetExportKey notify 65 2; aclrtNotifySetImportPid notify pid
aclrtNotifyImportByKey key 0; aclrtWaitAndResetNotify notify stream small; \
    aclrtRecordNotify notify stream
aclrtMalloc size 0; aclrtIpcMemGetExportKey address 8 65 small; aclrtIpcMemSetImportPid key pid
aclrtIpcMemImportByKey key small; ~; aclrtIpcMemClose key
aclrtMalloc size 0; aclrtValueWait address small small stream; aclrtValueWrite address 1 0 stream
aclrtReserveMemAddress 8388608 0 0 0; aclrtMallocPhysical 8 prop 0; \
    aclrtMapMem reservation 2097152 0 physical 0; aclrtMapMem granule 2097152 0 physical 0; ~; ~
aclrtMapMem granule 2097152 0 physical 0; aclrtMemSetAccess address 2097152 access; ~; \
    aclrtUnmapMem address; aclrtFreePhysical physical; aclrtReleaseMemAddress reservation
aclrtMemGetAllocationGranularity prop 0; aclrtMallocPhysical 8 prop 0; \
    aclrtMemExportToShareableHandle physical 0 1; aclrtMemSetPidToShareableHandle shareable pid
aclrtMemImportFromShareableHandle shareable 0; aclrtReserveMemAddress 8388608 0 0 0; \
    aclrtMapMem reservation 2097152 0 physical 0; ~
aclrtMallocHost size; ~; aclrtFreeHost address; aclrtCreateNotify 0; aclrtDestroyNotify notify
aclrtCreateContext 0; aclrtCreateStream; ~; aclrtDestroyStreamForce stream; \
    aclrtDestroyContext context; aclrtSetDevice 0
aclrtSubscribeReport 0 stream; aclrtLaunchCallback 1 1 small stream; aclrtProcessReport 1
aclrtSubscribeHostFunc 0 stream; aclrtLaunchHostFunc stream 1 1; aclrtProcessHostFunc 1
HcclGetRootInfo; HcclCommInitRootInfoConfig 2 key 0 none none none; HcclBarrier comm stream
aclrtSetDevice 1; HcclCommInitRootInfoConfig 2 key 1 none none none; HcclBarrier comm stream; \
    aclrtMalloc size 0; HcclRecv address 2 4 0 comm stream; aclrtSetDevice 0
HcclCommInitClusterInfoConfig table 0 none none none; aclrtMalloc 4194304 0; \
    HcclAllReduce address address size 0 small comm stream; HcclSend address 2 4 1 comm stream; \
    HcclGetRankSize comm; HcclGetRankId comm; HcclGetCommName comm; HcclGetCommAsyncError comm
aclrtSetDevice 1; HcclCommInitClusterInfoConfig table 1 none none none; aclrtMalloc 4194304 0; \
    HcclAllReduce address address size 0 small comm stream; HcclRecv address 2 4 0 comm stream; \
    HcclCommDestroy comm; aclrtResetDeviceForce 1; aclrtSetDevice 0
HcclCommInitAll 0,1 none none none; aclrtMalloc 4096 0; HcclGroupStart; \
    HcclBroadcast address 2 4 small comm stream; HcclScatter address address 2 4 0 comm stream; \
    HcclAllGather address address 2 4 comm stream; HcclBatchSendRecv item comm stream; HcclGroupEnd
HcclCommInitAll 0, none none none; HcclCreateSubCommConfig comm 0, 0 0 none none none; \
    aclrtMalloc 4096 0; HcclAllGatherV address 2 address 2,1 4 comm stream; \
    HcclReduceScatterV address 2,1 address 2 4 0 comm stream; HcclGetConfig 0; \
    HcclAlltoAllV address address 2,1,2,0 4 4 comm stream; HcclSetConfig 0 none; \
    HcclAlltoAllVC address address 2, 4 4 comm stream; HcclCommDestroy comm
HcclCommInitAll 0,1 none none none; aclrtMalloc 4096 0; aclrtCreateStream; \
    aclmdlRICaptureBegin stream 2; HcclReduce address address 2 4 0 0 comm stream; \
    HcclReduceScatter address address 2 4 0 comm stream; \
    HcclAlltoAll address 2 4 address 2 4 comm stream; aclmdlRICaptureEnd stream; \
    aclmdlRIExecuteAsync replay stream
"""
"""Calls that reach states which chance alone would not. A tilde is any command."""


class Bystander:
    """It has one of everything, and work that waits behind a notify."""

    def __init__(self, core):
        self.peer = peer = core.attach()
        peer.call("aclrtSetDevice", 0)
        self.stream, self.notify = peer.call("aclrtCreateStream"), peer.call("aclrtCreateNotify", 0)
        self.address, event = peer.call("aclrtMalloc", 4096, 0), peer.call("aclrtCreateEvent")
        peer.call("aclmdlRICaptureBegin", self.stream, 0)
        peer.send(fill(self.stream, self.address + 8))
        replay = peer.call("aclmdlRICaptureEnd", self.stream)
        peer.call("aclrtWaitAndResetNotify", self.notify, self.stream, 0)
        peer.call("aclmdlRIExecuteAsync", replay, self.stream)
        self.wait = peer.follow(event)
        peer.send(fill(self.stream, self.address), m.RecordEvent(self.stream, event), self.wait)
        self.handles = [peer.context, peer.stream, self.stream, self.notify, event, replay]
        self.handles.append(self.address)
        self.keys = [
            peer.call("aclrtIpcMemGetExportKey", self.address, 4096, 65, 0),
            peer.call("aclrtNotifyGetExportKey", self.notify, 65, 0),
        ]
        self._before = peer.status(), len(peer.notices)

    def check(self):
        peer = self.peer
        assert ((peer.status(), len(peer.notices)), peer.ran) == (self._before, [])
        peer.call("aclrtRecordNotify", self.notify, 0)
        peer.core.run()
        expected = [struct.pack("Q", self.address + offset) for offset in (8, 0)]
        assert [each.addresses for each in peer.ran] == expected
        assert peer.answers[self.wait.ticket].code == 0


class Fuzzer:
    """It learns which kinds of argument each function takes, and so gets past the first checks."""

    def __init__(self, core, random, bystander, learned):
        self.core, self.random, self.learned = core, random, learned
        self.foreign, self.keys = [*bystander.handles], [*bystander.keys]
        self.shareables = [0]
        self.attach()

    def attach(self):
        self.peer = self.core.attach(
            self.random.choice([1000, 1000, 1001]), self.random.random() < 0.6
        )
        self.own, self.asked, self.kernels = defaultdict(list), {}, {1: 2, 2: 1}
        self.story = []
        self.peer.call("aclrtSetDevice", 0)

    def act(self):
        self.read_notices()
        if self.peer.eviction or self.random.random() < 0.001:
            self.peer.leave()
            self.attach()
        if self.random.random() < 0.01:
            self.inject()
        kinds = [self.any_call, self.command, self.compile, self.tell_story]
        (make,) = self.random.choices(kinds, [10, 4, 2, 40 if self.story else 3])
        self.peer.send(CODEC.decode(CODEC.encode(make())))

    def inject(self):
        """Resets are many, since a tenant whose device is lost can do little else."""
        fault = self.random.choice([*Fault, *["reset"] * 15])
        values = [m.Variable("fault", fault.encode())]
        if fault != "reset" and self.random.random() < 0.5:
            values.append(m.Variable("at", b"2"))
        self.core.runtime.obey(m.Order("inject", str(self.peer.id), values), Identity(0), None)
        self.core.step()

    def tell_story(self):
        self.story = self.story or self.random.choice(STORIES.strip().splitlines()).split(";")
        name, *kinds = self.story.pop(0).split()
        return self.command() if name == "~" else self.call(name, kinds)

    def read_notices(self):
        for notice in self.peer.notices:
            if type(notice) in OPENED_BY:
                self.own[OPENED_BY[type(notice)]].append(notice[0])
            elif isinstance(notice, m.HandleClosed | m.BlockClosed):
                self.foreign.append(notice[0])
                for handles in self.own.values():
                    handles[:] = [each for each in handles if each != notice[0]]
            elif isinstance(notice, m.Reply) and notice.code == 0:
                self.succeeded(*self.asked.get(notice.ticket, ("", ())), notice.results)
        self.peer.notices.clear()

    def succeeded(self, name, kinds, results):
        if name == "compile":
            self.kernels[results[0]] = len(results[2])
        elif name:
            self.learned[name].append(kinds)
        if name == "HcclCommInitAll":
            self.own["comm"] += reversed(results[0])
        elif MADE_BY.get(name) == "shareable":
            self.shareables.append(results[0])
        elif name in MADE_BY:
            (self.keys if MADE_BY[name] == "key" else self.own[MADE_BY[name]]).append(results[0])

    def number(self, kind):
        random = self.random
        if random.random() < 0.06:
            return random.choice(random.choice([self.foreign[:7], self.foreign, PLAIN["wild"]]))
        if kind.isdigit():
            return int(kind)
        if kind == "granule":
            return (self.own["reservation"] or [0])[-1] + (random.randrange(5) << 21)
        if kind == "shareable":
            return random.choice(self.shareables[-3:])
        if kind == "pid":
            return 100 + random.choice([*self.core.peers][-2:])
        return random.choice(
            PLAIN.get(kind) or self.own[kind][-random.choice([1, 1, 1, 4]) :] or [0]
        )

    def value(self, annotation, kind):
        random = self.random
        if "," in kind:
            return tuple(self.number(each) for each in kind.split(",") if each)
        if kind in STRUCTS:
            return STRUCTS[kind] if annotation is bytes else (STRUCTS[kind],)
        if annotation is bytes and kind in ("0", "key"):
            return b"a" if kind == "0" else random.choice([*self.keys[-2:], *self.keys[-1:] * 3])
        if annotation is bytes:
            return random.choice(random.choice([TEXTS, self.keys[:2], self.keys[-3:]]))
        if annotation is bool:
            return random.random() < 0.7
        if annotation is int:
            return self.number(kind)
        return tuple(self.number(kind) for _ in range(random.randrange(3)))

    def any_call(self):
        random, name = self.random, self.random.choice(CALLS)
        kinds = random.choices(KINDS, k=len(parameter_types(NUMBERS[name])))
        if self.learned[name] and random.random() < 0.8:
            known = random.choice(self.learned[name])
            kinds = [
                random.choice([old] * 9 + [new]) for old, new in zip(known, kinds, strict=True)
            ]
        return self.call(name, kinds)

    def call(self, name, kinds):
        ticket, types = next(self.peer.tickets), parameter_types(NUMBERS[name])
        arguments = tuple(self.value(*each) for each in zip(types, kinds, strict=True))
        if name == "run_at_once":
            arguments = self.launch()[1:4]
        self.asked[ticket] = name, kinds
        return m.Call(ticket, NUMBERS[name], self.number("context"), arguments, self.number("0"))

    def launch(self):
        random = self.random
        kernel = random.choice([*self.kernels][-4:])
        words = [self.number("address") % (1 << 64) for _ in range(self.kernels[kernel])]
        events = [self.number("event") % (1 << 64) for _ in range(random.choice([0, 2, 40]))]
        addresses, scalars = (struct.pack(f"{len(each)}Q", *each) for each in (words, events))
        if kernel in (*m.Builtin,) and random.random() < 0.8:
            sizes = [self.number(random.choice(["small", "size"])) for _ in range(4)]
            scalars = msgpack.packb(sizes)
        return m.Launch(self.number("stream"), kernel, addresses, scalars, self.number("wild"))

    def command(self):
        random, number = self.random, self.number
        ticket = next(self.peer.tickets)
        target = number(random.choice([*OPENED_BY.values()]))
        requests = {
            self.launch(): 9,
            together([self.launch() for _ in range(random.randint(1, 3))]): 3,
            m.RecordEvent(number("stream"), number("event")): 5,
            m.WaitEvent(number("stream"), number("event")): 5,
            m.Follow(ticket, target): 3,
            m.Unfollow(ticket - random.randrange(30)): 2,
            m.Discard(target, (number("stream"), number("stream"))): 1,
            m.CallbackReturned(number("stream"), random.randrange(20)): 3,
            m.PlainTransfer(m.Builtin.FILL.value, bytes(8), random.choice(TEXTS)): 1,
            m.HostAccess(number("address"), number("small"), random.random() < 0.5): 1,
            m.Site(number("small"), ()): 1,
            m.Release(random.choice([*self.kernels][:-4] or [1])): 1,
        }
        if (launch := self.launch()).kernel in (*m.Builtin,):
            requests[m.PlainTransfer(*launch[1:4])] = 2
        return random.choices([*requests], [*requests.values()])[0]

    def compile(self):
        request = self.random.choice([self.known_operator, self.any_operator, self.fusion])()
        self.asked[request.ticket] = "compile", ()
        return request

    def known_operator(self):
        if self.random.random() < 0.3:
            return self.peer.operator("Delay", [], [["microseconds", [self.number("size")]]])
        return self.peer.operator("Neg", [floats(self.number("size"))])

    def any_operator(self):
        random = self.random
        interface = random.choice([*SIGNATURES])
        name, signature = random.choice([*SIGNATURES[interface].items()])
        dims = [self.number("small") for _ in range(random.randrange(4))]
        strides = random.choice([[], [], [self.number("small") for _ in dims]])
        tensor = random.choice([0, 0, 3, 9, -1]), 2, dims, strides, random.choice([None, *TEXTS])
        attributes = [
            (each.name, [random.choice(ODD_VALUES)])
            for each in signature.parameters
            if hasattr(each, "default") and random.random() < 0.5
        ]
        name = random.choice([name] * 20 + ["Unknown"])
        tensors = [tensor] * random.randrange(4), [tensor] * random.randrange(2)
        spec = interface, name, *tensors, attributes, random.random() < 0.5
        return m.Compile(next(self.peer.tickets), msgpack.packb(spec))

    def fusion(self):
        random, outline = self.random, Outline()
        for kernel in random.choices([*self.kernels][-4:], k=random.randrange(4)):
            kinds = random.choices([outline.tensor, outline.internal], k=self.kernels[kernel])
            operands = [kind(random.randrange(3)) for kind in kinds]
            outline.add(kernel, operands, receives=random.sample(range(3), random.randrange(2)))
            if random.random() < 0.3:
                outline.send(random.randrange(3))
        request = self.peer.fusion(outline, random.random() < 0.2)
        return request._replace(spec=random.choice([request.spec] * 50 + TEXTS))


def let_the_machine_act(core, random, bystander):
    chance = random.random()
    engines = [each for each, tenant in core.engines.items() if tenant != bystander.peer.id]
    if chance < 0.1 and core.killed:
        core.lose_engine(core.killed[0])
    elif chance < 0.2 and core.batches:
        engine = random.choice([*core.batches])
        finished = random.randint(0, len(core.batches[engine]))
        core.finish_batch(engine, finished, random.choice(["", "", "it failed"]))
    elif chance < 0.3 and core.job:
        core.finish_job()
    elif chance < 0.35:
        core.answer_reads(random.randrange(3))
    elif chance < 0.4:
        core.advance(random.choice([1000, 1_000_000, SECOND]))
    elif chance > 0.998 and engines:
        core.lose_engine(random.choice(engines))
    assert (core.runtime.deadline or 0) < 1 << 63


def tenants_in_memory():
    gc.collect()
    return [each for each in gc.get_objects() if type(each) is Tenant]


def counts_of(tenant):
    """One that drifted would in time refuse a tenant that holds nothing."""
    waits = tenant.contexts.event_waits
    spent = tenant.kernels.budget.spent_bytes
    return tenant.contexts.queued, tenant.captures.size, tenant.discards.count, spent, len(waits)


@contextmanager
def leaving_no_cycles():
    """The daemon seldom collects old objects, so the core's must go by reference counting."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        yield
        gc.collect()
        ours = [each for each in gc.garbage if type(each).__module__.startswith(CORE)]
        assert Counter(map(type, ours)) == {}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def fuzz(core, seed, learned):
    random, before = Random(seed), tenants_in_memory()
    bystander = Bystander(core)
    fuzzers = [Fuzzer(core, random, bystander, learned) for _ in range(2)]
    fuzzers[1].keys, fuzzers[1].shareables = fuzzers[0].keys, fuzzers[0].shareables
    for _ in range(REQUESTS):
        random.choice(fuzzers).act()
        let_the_machine_act(core, random, bystander)
    tenants = [each for each in tenants_in_memory() if each not in before]
    for each in fuzzers:
        each.peer.leave()
    bystander.check()
    bystander.peer.leave()
    for _ in range(3):
        core.run()
        core.answer_reads()
        core.advance(3600 * SECOND)

    assert [row.memory_used for row in core.runtime.status()] == [0, 0]
    assert (core.engines, any(core.segments.values()), core.runtime.deadline) == ({}, False, None)
    assert core.runtime.cache_status().compiling == 0
    gc.collect()
    assert set(map(counts_of, tenants)) == {(0, 0, 0, 0, 0)}
    tenants.clear()
    assert all(each in before for each in tenants_in_memory())


@pytest.mark.timeout(60 + 5 * SEEDS)
def test_any_request():
    learned = defaultdict(list)
    for seed in range(SEEDS):
        try:
            core = Core()
            with leaving_no_cycles():
                fuzz(core, seed, learned)
        except Exception as error:
            error.add_note(f"with seed {seed}")
            raise
    never_succeeded = [name for name in CALLS if not learned[name]]
    assert len(never_succeeded) < len(CALLS) // 10, " ".join(never_succeeded)
