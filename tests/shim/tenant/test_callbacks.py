import os
import threading

import pytest

import acl
from rig.processes import eventually
from rig.pyacl import add_up, delay, fails, floats, gate, launch, ok, start, sync

pytestmark = pytest.mark.tenant


def test_a_report_thread_as_pyacl_programs_write_it():
    stream, seen, is_done = start(), [], threading.Event()

    def report(_):
        while not is_done.is_set():
            acl.rt.process_report(50)

    thread = ok(acl.util.start_thread(report, []))
    ok(acl.rt.subscribe_report(thread, stream))
    for turn in range(100):
        ok(
            acl.rt.launch_callback(
                lambda items: seen.append((items, threading.get_ident())), [turn], 1, stream
            )
        )
    sync(stream)
    is_done.set()
    ok(acl.util.stop_thread(thread))
    assert seen == [([turn], thread) for turn in range(100)]


def test_a_thread_that_waits_for_ever_is_let_go_with_its_last_stream():
    stream, statuses, has_begun = start(), [], threading.Event()

    def report(_):
        has_begun.wait()
        statuses.append(acl.rt.process_report(-1))

    thread = ok(acl.util.start_thread(report, []))
    ok(acl.rt.subscribe_report(thread, stream))
    has_begun.set()
    delay(20_000, stream)
    ok(acl.rt.destroy_stream(stream))
    assert eventually(lambda: statuses) == [107012]


def test_a_host_function_may_wait_for_another_streams():
    first, second, barrier = start(), ok(acl.rt.create_stream()), threading.Barrier(2, timeout=30)
    arrived = []
    for stream in (first, second):
        ok(acl.rt.launch_host_func(stream, lambda _: arrived.append(barrier.wait()), []))
    ok(acl.rt.synchronize_device())
    assert sorted(arrived) == [0, 1]


def test_a_callback_that_waits_for_its_own_stream_is_refused():
    stream, statuses = start(), []
    ok(
        acl.rt.launch_host_func(
            stream, lambda _: statuses.append(acl.rt.synchronize_stream(stream)), []
        )
    )
    sync(stream)
    assert statuses == [107000]


def test_an_abort_ends_a_wait_for_a_callback_that_is_running():
    stream, has_begun, may_return = start(), threading.Event(), threading.Event()
    ok(acl.rt.launch_host_func(stream, lambda _: (has_begun.set(), may_return.wait()), []))
    has_begun.wait()
    ok(acl.rt.stream_abort(stream))
    release = gate(stream)
    may_return.set()
    fails(acl.rt.synchronize_stream_with_timeout(stream, 20), 507046)
    release()
    add_up(stream, 3)


def test_the_exception_names_the_task_the_stream_and_the_thread():
    stream, facts = start(1), []
    getters = [
        getattr(acl.rt, f"get_{name}_from_exception_info")
        for name in ("task_id", "stream_id", "thread_id", "device_id", "error_code")
    ]
    ok(
        acl.rt.set_exception_info_callback(
            lambda info: facts.extend([info, *(get(info) for get in getters)])
        )
    )
    release, good, freed = gate(stream), floats(1), floats(1)
    ok(launch("Relu", [good], [good], stream))
    ok(launch("Relu", [freed], [freed], stream))
    task = ok(acl.rt.get_thread_last_task_id())
    ok(acl.rt.free(freed.address))
    release()
    fails(acl.rt.synchronize_stream(stream), 507015, "Relu")
    number = ok(acl.rt.stream_get_id(stream))
    assert (task, facts[1:]) == (2, [2, number, threading.get_native_id(), 1, 507015])
    assert getters[0](facts[0]) == 0xFFFFFFFF


def test_the_internal_threads_end_at_finalize():
    before = len(os.listdir("/proc/self/task"))
    stream, seen = start(), []
    ok(acl.rt.launch_host_func(stream, seen.append, ["ran"]))
    ok(acl.rt.reset_device(0))
    ok(acl.finalize())
    assert seen == [["ran"]]
    eventually(lambda: len(os.listdir("/proc/self/task")) == before)
