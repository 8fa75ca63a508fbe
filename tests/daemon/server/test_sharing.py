"""Real processes on one device."""

import numpy as np
import psutil
import pytest

import acl
from rig.processes import eventually
from rig.pyacl import (
    HOUR_US,
    Tensor,
    add_up,
    delay,
    launch,
    ok,
    queue_long_products,
    start,
    sync,
    zeros,
)


def accumulate(pipe):
    """Nothing here may run twice, or out of order, without changing the answer."""
    stream = start()
    random = np.random.default_rng(0)
    x, factor = (random.standard_normal((500, 500), np.float32) / 30 for _ in range(2))
    total, weights, product = Tensor(x), Tensor(factor), zeros(x.shape)
    pipe.recv()
    for _ in range(40):
        ok(launch("MatMul", [total, weights], [product], stream))
        ok(launch("Add", [total, product], [total], stream))
    sync(stream)
    pipe.send(total.read())
    for _ in range(40):
        x = x + x @ factor
    np.testing.assert_allclose(total.read(), x, atol=1e-3 * np.abs(x).max())
    pipe.recv()


def pester(pipe):
    stream = start()
    pipe.send("ready")
    while not pipe.poll(0.001):
        add_up(stream, 3)


@pytest.mark.parametrize(
    ("flags", "priority"),
    [("--preempt 1", 9), ("--preempt 2", 9), ("--preempt 3", 9), ("", 0), ("--threads 2", 9)],
)
def test_preempted_work_gives_the_same_bits(start_daemon, flags, priority):
    daemon = start_daemon(*flags.split())
    alone = daemon.tenant(accumulate)
    alone.send()
    expected = alone.recv()

    urgent, batch = daemon.tenant(pester, priority=priority), daemon.tenant(accumulate)
    batch.send(urgent.recv())
    assert batch.recv().tobytes() == expected.tobytes()
    assert (daemon.row(alone).preemptions, daemon.row(batch).preemptions > 0) == (0, True)
    for tenant in (urgent, batch):
        tenant.send()
        tenant.result()


def test_urgent_work_runs_while_the_batch_engine_is_stopped(daemon):
    def batch(pipe):
        pipe.send(queue_long_products(start()))
        pipe.recv()

    def urgent(pipe):
        stream = start()
        add_up(stream, 100)
        pipe.send(delay(HOUR_US, stream))
        pipe.recv()

    daemon.tenant(batch, priority=-1).recv()
    (engine,) = eventually(daemon.engines)
    intruder = daemon.tenant(urgent)
    intruder.recv()
    eventually(lambda: engine.status() == psutil.STATUS_STOPPED)
    intruder.kill()
    eventually(lambda: engine.status() == psutil.STATUS_RUNNING)


@pytest.mark.parametrize("flags", ["--preempt 2", "--policy none"])
def test_without_level_3_a_running_command_finishes_first(start_daemon, flags):
    def batch(pipe):
        stream, event = start(), ok(acl.rt.create_event())
        delay(500_000, stream)
        ok(acl.rt.record_event(event, stream))
        delay(HOUR_US, stream)
        pipe.send(acl.rt.stream_query(stream))
        pipe.recv()
        return ok(acl.rt.query_event_status(event))

    def urgent(pipe):
        stream = start()
        pipe.send("ready")
        pipe.recv()
        add_up(stream, 1)

    daemon = start_daemon(*flags.split())
    second = daemon.tenant(urgent, priority=9)
    second.recv()
    first = daemon.tenant(batch)
    second.send(first.recv())
    first.send(second.result())
    assert first.result() == 1


@pytest.mark.tenant
def test_an_urgent_stream_lends_to_the_one_that_it_waits_for():
    urgent, event = start(), ok(acl.rt.create_event())
    hog, low = (ok(acl.rt.create_stream_with_config(priority, 0)) for priority in (3, 7))
    delay(HOUR_US, hog)
    delay(1000, low)
    ok(acl.rt.record_event(event, low))
    assert acl.rt.synchronize_event_with_timeout(event, 50) == 507047
    ok(acl.rt.stream_wait_event(urgent, event))
    add_up(urgent, 1)


def test_devices_do_not_wait_for_each_other(daemon):
    def hog(pipe):
        pipe.send(delay(HOUR_US, start(device=0)))
        pipe.recv()

    daemon.tenant(hog, priority=255).recv()
    daemon.tenant(lambda _: add_up(start(device=1), 10), priority=-255).result()
