"""Streams, events, threads and devices, and when an error shows."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import npumux
from rig.processes import eventually
from rig.python_api import hold, memory_used

pytestmark = pytest.mark.tenant


def in_a_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def fault():
    return npumux.run("Gather", [[1.0], [5]])[0]


def test_a_block_makes_a_stream_current():
    default, outer, inner = npumux.current_stream(), npumux.Stream(), npumux.Stream(priority=7)
    with outer:
        with inner:
            assert npumux.current_stream() is inner
        assert npumux.current_stream() is outer
        assert in_a_new_thread(npumux.current_stream) not in (default, outer)
    assert npumux.current_stream() is default


def test_an_event_orders_two_streams():
    x, producer = npumux.zeros(1), npumux.Stream()
    release = hold(producer)
    with producer, npumux.Event() as written:
        npumux.run("Fills", [x], [x], value=21)
    npumux.current_stream().wait(written)
    doubled = x + x
    assert not any(each.is_done() for each in (written, producer, npumux.current_stream()))
    release()
    assert doubled.numpy() == [42]
    assert written.is_done()


def test_events_time_the_work_between_them():
    start = npumux.Event().record()
    with npumux.Event() as end:
        npumux.run("Delay", [], microseconds=20_000)
    assert end.seconds_since(start) >= 0.02


def test_a_fault_shows_at_the_next_wait_and_only_in_its_thread():
    result = fault()
    in_a_new_thread(lambda: [(npumux.zeros(1) + 1).numpy(), npumux.synchronize()])
    with pytest.raises(npumux.Error, match="index 5 is outside") as caught:
        result.numpy()
    assert caught.value.code == 507015
    npumux.synchronize()


@pytest.mark.parametrize(
    ("name", "value"), [("ASCEND_LAUNCH_BLOCKING", "2"), ("TASK_QUEUE_ENABLE", "0")]
)
def test_a_fault_can_show_at_its_call(name, value):
    os.environ[name] = value
    with pytest.raises(npumux.Error, match="index 5 is outside"):
        fault()
    npumux.synchronize()


def test_other_values_leave_launches_asynchronous():
    os.environ.update(ASCEND_LAUNCH_BLOCKING="0", TASK_QUEUE_ENABLE="2")
    fault()
    with pytest.raises(npumux.Error):
        npumux.synchronize()


def test_a_tensor_passes_between_threads_in_order():
    x = npumux.zeros(1)
    release = hold(npumux.current_stream())
    npumux.run("Fills", [x], [x], value=3)
    read = in_a_new_thread(lambda: x * 2)
    in_a_new_thread(lambda: npumux.run("Fills", [x], [x], value=5))
    release()
    assert (read.numpy(), x.numpy()) == ([6], [5])


def test_threads_that_end_leave_nothing_behind(daemon):
    weight = npumux.tensor(np.float32([2]))
    for number in range(40):
        assert in_a_new_thread(lambda n=number: (weight * n).numpy()) == [2 * number]
    eventually(lambda: daemon.tenants()[os.getpid()].streams <= 2 + 2 * 8)
    weight = None
    eventually(lambda: (daemon.tenants()[os.getpid()].streams, memory_used(daemon)) == (2, 0))


def test_each_thread_has_its_device():
    assert npumux.device_count() == 2
    npumux.set_device(1)
    here, there = npumux.zeros(1), in_a_new_thread(lambda: npumux.zeros(1))
    assert (here.device, there.device) == (1, 0)
    with pytest.raises(npumux.ArgumentError, match="memory of device 0"):
        here + there
    with pytest.raises(npumux.ArgumentError, match="no device 2"):
        npumux.set_device(2)
