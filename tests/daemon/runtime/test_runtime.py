"""The core as the server sees it: inputs in, effects out."""

import struct

import pytest

from npumux_protocol import messages as m
from npumux_protocol.c_api.functions import CALLS
from npumux_protocol.limits import CREDIT_BATCH, STREAM_CREDITS
from npumux_protocol.settings import Settings
from npumuxd import effects as e
from npumuxd.runtime.inputs import (
    EngineLost,
    EngineReported,
    Received,
    TenantAttached,
    TenantLeft,
    WordRead,
)
from npumuxd.runtime.machine import Config, DeviceConfig
from npumuxd.runtime.runtime import Runtime

NUMBERS = {name: number for number, name in enumerate(CALLS)}


class Core:
    def __init__(self):
        self.runtime = Runtime(Config((DeviceConfig(1 << 30),) * 2, pinned_bytes=1 << 30), 4096)
        self.step(TenantAttached(1, 100, Settings("one")))
        opened = self.send(m.Call(0, NUMBERS["aclrtSetDevice"], 0, (0,)))[1].notice
        self.context, _, _, self.stream = opened

    def step(self, *inputs):
        effects = self.runtime.step(0, inputs)
        while self.runtime.is_behind:
            effects += self.runtime.step(0, ())
        return effects

    def send(self, *requests):
        return self.step(Received(1, requests))

    def request(self, name, *arguments):
        return m.Call(0, NUMBERS[name], self.context, arguments)

    def call(self, name, *arguments):
        return self.send(self.request(name, *arguments))[-1].notice.results[0]

    def fill(self, address=0):
        return m.Launch(self.stream, m.Builtin.FILL, struct.pack("Q", address), b"")


@pytest.fixture
def core():
    return Core()


def test_the_event_record_follows_the_command(core):
    (batch,) = core.send(core.fill(), m.Follow(7, core.stream))
    assert (batch.engine, len(batch.commands)) == (1, 1)
    assert core.step(EngineReported(1, 1)) == [e.Tell(1, m.EventRecord(7, 0, "", 0))]


def test_waits_that_time_out_leave_nothing_behind(core):
    core.send(core.fill())
    for ticket in range(10_000):
        assert core.send(m.Follow(ticket, core.stream), m.Unfollow(ticket)) == []
    assert core.runtime.status()[-1].queued == 2
    assert core.step(EngineReported(1, 1)) == []


def test_credits_come_back_in_batches(core):
    (batch,) = core.send(*[core.fill()] * STREAM_CREDITS)
    credits = []
    while batch:
        effects = core.step(EngineReported(1, len(batch.commands)))
        credits += [each.notice.commands for each in effects if isinstance(each, e.Tell)]
        batch = next((each for each in effects if isinstance(each, e.RunBatch)), None)
    assert credits == [CREDIT_BATCH] * (STREAM_CREDITS // CREDIT_BATCH)


def test_a_freed_block_waits_for_its_flight_and_fails_what_has_not_begun(core):
    address = core.call("aclrtMalloc", 4 << 20, 0)
    core.send(core.fill(address), core.fill(address + 64), m.Follow(7, core.stream))
    assert e.PauseEngine(1) in core.send(core.request("aclrtFree", address))
    assert core.call("aclrtMalloc", 4 << 20, 0) != address
    (record,) = core.step(EngineReported(1, 1)) + core.step()
    assert record.notice.code == 507015
    assert core.call("aclrtMalloc", 4 << 20, 0) == address


def test_a_command_that_had_begun_is_not_failed_by_a_free(core):
    address = core.call("aclrtMalloc", 64, 0)
    core.send(core.fill(address), m.Follow(7, core.stream))
    core.send(core.request("aclrtFree", address))
    assert core.step(EngineReported(1, 1)) == [e.Tell(1, m.EventRecord(7, 0, "", 0))]


def test_the_event_after_the_last_is_refused(core):
    *_, last, refusal = core.send(*[core.request("aclrtCreateEvent")] * 65537)
    assert (last.notice.code, refusal.notice.code) == (0, 207007)


def test_a_call_that_overfills_a_stream_returns_once_there_is_room(core):
    address = core.call("aclrtMalloc", 64, 0)
    write = core.request("aclrtValueWrite", address, 1, 0, core.stream)
    effects = core.send(*[write] * (STREAM_CREDITS + 1))
    assert sum(isinstance(each, e.Tell) for each in effects) == STREAM_CREDITS
    assert e.Tell(1, m.Reply(0, 0, "", core.context, ())) in core.step(EngineReported(1, 1))


def test_an_abort_returns_only_once_the_engine_is_dead(core):
    core.send(core.fill())
    assert core.send(core.request("aclrtStreamAbort", core.stream)) == [e.KillEngine(1)]
    assert core.step(EngineReported(1, 1)) == []
    assert core.step(EngineLost(1, 1, "killed")) == [e.Tell(1, m.Reply(0, 0, "", core.context, ()))]


def test_a_value_wait_that_is_dropped_is_polled_no_more(core):
    address = core.call("aclrtMalloc", 64, 0)
    read, _ = core.send(core.request("aclrtValueWait", address, 1, 1, core.stream))
    core.step(WordRead(read.token, 0))
    core.send(core.request("aclrtStreamAbort", core.stream))
    assert core.runtime.step(core.runtime.deadline, []) == [read]
    core.step(WordRead(read.token, 0))
    assert core.runtime.deadline is None


def test_a_tenant_that_leaves_takes_its_engines_and_memory(core):
    address = core.call("aclrtMalloc", 64, 0)
    core.send(core.fill(address), m.Follow(7, core.stream))
    effects = [each for each in core.step(TenantLeft(1)) if not isinstance(each, e.Tell)]
    assert effects == [e.KillEngine(1), e.DropSegment(1, address), e.TenantClosed(1)]
    assert [row.memory_used for row in core.runtime.status()] == [0, 0]


@pytest.mark.parametrize(
    "requests",
    [
        lambda core: [core.fill()] * (STREAM_CREDITS + 1),
        lambda core: [m.Launch(core.stream, 99, b"", b"")],
        lambda core: [m.Launch(core.stream, 1, b"odd", b"")],
        lambda core: [m.Call(0, 10_000, 0, ())],
        lambda core: [core.request("aclrtSetDevice", "zero")],
        lambda core: [core.fill(), m.Follow(1, core.stream), m.Follow(1, core.stream)],
        lambda core: [m.Compile(0, b"\xc1")],
        lambda core: [m.Hello("again")],
    ],
)
def test_what_no_shim_sends_costs_the_tenant_its_place(core, requests):
    assert e.Evict in map(type, core.send(*requests(core)))
    assert not any(isinstance(row, m.TenantStatus) for row in core.runtime.status())


def test_a_free_fails_a_command_that_waits_for_the_device_and_sends_no_batch(core):
    block, other = core.call("aclrtMalloc", 8, 0), core.call("aclrtCreateStream")
    core.send(core.fill()._replace(stream=other), core.fill(block), m.Follow(7, core.stream))
    core.send(core.request("aclrtFree", block))
    (told,) = core.step(EngineReported(1, 1)) + core.step()
    assert (told.notice.ticket, told.notice.code) == (7, 507015)
