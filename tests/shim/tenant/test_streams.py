import ctypes
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

import acl
from rig.processes import eventually
from rig.pyacl import D2H, add_up, delay, fails, floats, gate, launch, ok, start, sync

pytestmark = pytest.mark.tenant


@pytest.mark.parametrize(("asked", "given"), [(0, 0), (3, 3), (8, 7), (-1, 0)])
def test_priorities_are_clamped(asked, given):
    start()
    stream = ok(acl.rt.create_stream_with_config(asked, 1))
    assert acl.rt.stream_get_priority(stream) == (given, 0)
    assert acl.rt.device_get_stream_priority_range() == (7, 0, 0)


@pytest.mark.parametrize("timeout", [0, -2])
def test_bad_timeouts(timeout):
    fails(acl.rt.synchronize_stream_with_timeout(start(), timeout), 107000)


def test_stale_and_wrong_handles_are_refused():
    stream = start()
    event = ok(acl.rt.create_event())
    ok(acl.rt.destroy_stream(stream))
    for handle in (stream, event, 0xDEAD, 2**64 - 1):
        fails(acl.rt.destroy_stream(handle), 107017, f"{handle:#x}")
        fails(acl.rt.synchronize_stream(handle), 107017, f"{handle:#x}")
        fails(launch("Delay", [], [], handle, microseconds=1), 107017, "not a live stream")
    fails(acl.rt.destroy_stream(0), 100000)


def test_one_threads_wait_holds_up_no_other():
    stream = start()
    open_gate = gate(stream)
    with ThreadPoolExecutor(3) as pool:
        waits = [pool.submit(acl.rt.synchronize_stream, stream) for _ in range(3)]
        for _ in range(20):
            add_up(0, 5)
        assert not any(wait.done() for wait in waits)
        open_gate()
    assert [wait.result() for wait in waits] == [0, 0, 0]


def test_a_full_stream_holds_back_its_launcher_and_nobody_else(daemon):
    stream = start()
    open_gate = gate(stream)

    def flood():
        ok(acl.rt.set_device(0))
        add_up(stream, 10_000)

    def queued():
        (row,) = daemon.tenants().values()
        return row.queued

    with ThreadPoolExecutor(1) as pool:
        flooder = pool.submit(flood)
        eventually(lambda: queued() == 4096)
        add_up(0, 100)
        assert (queued(), flooder.done()) == (4096, False)
        open_gate()
        flooder.result()


def test_a_delay_holds_the_device_without_using_a_cpu(daemon):
    stream = start()
    add_up(stream, 1)
    (engine,) = daemon.engines()
    before = engine.num_ctx_switches()
    delay(200_000, stream)
    sync(stream)
    (row,) = daemon.tenants().values()
    assert row.device_seconds >= 0.2
    assert sum(engine.num_ctx_switches()) - sum(before) <= 2


def test_a_burst_runs_whole_though_no_call_follows_it():
    stream, count = start(), 1000
    words = ok(acl.rt.malloc_host(4 * count))
    source = floats(7)
    for index in range(count):
        ok(acl.rt.memcpy_async(words + 4 * index, 4, source.address, 4, D2H, stream))
    eventually(lambda: ctypes.string_at(words, 4 * count) == struct.pack("f", 7) * count)
