"""Waits that are cancelled, interrupted by signals, or time out."""

import signal
from pathlib import Path

import pytest

import acl
import npumux
from rig.native import Native
from rig.pyacl import HOUR_US, add_up, delay, fails, gate, ok, start

SOURCE = Path(__file__).parents[1] / "programs" / "interruptions.c"
TIMED_OUT = 507046


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The sanitizers' own handling of cancellation and signals would be all that was tested."""
    return Native(tmp_path_factory.mktemp("interruptions"), sanitizer=None)


@pytest.mark.parametrize(
    "scenario", ["stream", "device", "polling", "full", "report", "async", "thread_exit", "exit"]
)
def test_a_thread_that_leaves_a_wait_strands_nobody(daemon, plain, scenario):
    assert plain.run(daemon, plain.build(SOURCE), scenario) == "survived\n"


def interrupted(wait):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        wait()


def queue_a_fault(stream):
    """Returns the function that lets the stream come to it."""
    open_gate, address = gate(stream), ok(acl.rt.malloc(8, 0))
    ok(acl.rt.memset_async(address, 8, 0, 8, stream))
    ok(acl.rt.free(address))
    return open_gate


def assert_one_fault(stream):
    assert acl.rt.synchronize_stream(stream) not in (0, TIMED_OUT)
    ok(acl.rt.synchronize_stream(stream))


@pytest.mark.tenant
def test_ctrl_c_ends_the_waits_of_the_python_api():
    x = npumux.tensor([1.0])
    npumux.run("Delay", [], microseconds=HOUR_US)
    y, event = x + x, npumux.Event().record()

    def fill_the_stream():
        while True:
            npumux.run("Add", [x, x], [y])

    for wait in (npumux.synchronize, y.numpy, event.synchronize, fill_the_stream):
        interrupted(wait)
    assert npumux.tensor([2.0]).numpy() == [2]


@pytest.mark.tenant
def test_ctrl_c_ends_the_waits_of_pyacl():
    stream = start()
    open_gate = queue_a_fault(stream)
    interrupted(lambda: acl.rt.synchronize_stream(stream))
    open_gate()
    assert_one_fault(stream)
    delay(HOUR_US, stream)
    interrupted(lambda: acl.rt.destroy_stream(stream))


@pytest.mark.tenant
def test_a_handler_that_does_not_raise_leaves_the_wait_going():
    stream = start()
    open_gate = gate(stream)
    signal.signal(signal.SIGALRM, lambda *_: open_gate())
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    add_up(stream, 3)


@pytest.mark.tenant
def test_a_fault_outlives_a_timeout():
    stream = start()
    open_gate = queue_a_fault(stream)
    fails(acl.rt.synchronize_stream_with_timeout(stream, 1), TIMED_OUT)
    open_gate()
    assert_one_fault(stream)
