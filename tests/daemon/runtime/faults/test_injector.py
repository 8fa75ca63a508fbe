"""Injected faults, as real programs meet them. The codes are the vendor's."""

import ctypes
import os
import sys
import threading

import numpy as np
import pytest

import acl
import npumux
from npumux_tools.launch.daemons import read_log
from npumux_tools.toolkit import toolkit_folder
from rig.processes import eventually
from rig.pyacl import (
    D2H,
    HOUR_US,
    add_up,
    delay,
    fails,
    floats,
    gate,
    launch,
    ok,
    queue_long_products,
    start,
    sync,
)

KERNEL, ECC, LOST, OOM = 507015, 507054, 507010, 207001
TIMED_OUT, SYNC_TIMED_OUT, TASKS_ABORTED, STREAM_ABORTED = 507014, 507046, 107022, 107023


@pytest.fixture
def daemon(daemon):
    yield daemon
    for device in daemon.devices():
        if device.fault:
            daemon.npumux("inject", "reset", "--device", device.id).check_returncode()


def count(stream, commands):
    """Queues additions of 1, which a gate makes one batch. Returns their sum's tensor."""
    total, one, release = floats(0), floats(1), gate(stream)
    for _ in range(commands):
        assert launch("Add", [total, one], [total], stream) in (0, LOST)
    release()
    return total


def exceptions():
    """The task id and code of each exception callback."""
    seen = []
    getters = acl.rt.get_task_id_from_exception_info, acl.rt.get_error_code_from_exception_info
    ok(acl.rt.set_exception_info_callback(lambda info: seen.append([g(info) for g in getters])))
    return seen


def faults(daemon):
    return [device.fault for device in daemon.devices()]


def reset_and_work(daemon):
    ok(acl.rt.reset_device(0))
    assert faults(daemon) == ["", ""]
    ok(acl.rt.set_device(0))
    assert ok(acl.rt.query_device_status(0)) == 0
    add_up(0, 3)


@pytest.mark.tenant
def test_a_kernel_fault_fails_exactly_the_nth_command_of_a_batch(daemon):
    stream, seen = start(), exceptions()
    for _ in range(200):
        delay(1, stream)
    npumux.inject("kernel", at=37)
    total = count(stream, 100)
    fails(acl.rt.synchronize_stream(stream), KERNEL, "aicore exception")
    assert (total.read(), seen) == ([99], [[237, KERNEL]])
    assert (ok(acl.rt.query_device_status(0)), faults(daemon)) == (1, ["kernel", ""])
    reset_and_work(daemon)


@pytest.mark.tenant
def test_the_commands_of_replays_are_counted():
    stream, total, one = start(), floats(0), floats(1)
    npumux.inject("ecc", at=8)
    ok(acl.mdl_ri.capture_begin(stream, 0))
    for _ in range(5):
        ok(launch("Add", [total, one], [total], stream))
    model = ok(acl.mdl_ri.capture_end(stream))
    ok(acl.mdl_ri.execute_async(model, stream))
    sync(stream)
    ok(acl.mdl_ri.execute_async(model, stream))
    fails(acl.rt.synchronize_stream(stream), ECC)
    assert total.read() == [7]


@pytest.mark.tenant
@pytest.mark.parametrize(("fault", "code"), [("kernel", KERNEL), ("ecc", ECC), ("lost", LOST)])
@pytest.mark.parametrize("work", [queue_long_products, lambda stream: delay(HOUR_US, stream)])
def test_a_fault_now_ends_the_running_command(daemon, fault, code, work):
    stream, seen = start(), exceptions()
    work(stream)
    ok(acl.rt.stream_query(stream))
    npumux.inject(fault)
    fails(acl.rt.synchronize_stream(stream), code)
    assert [code for _, code in seen] == [code]
    assert faults(daemon) == [fault, ""]
    reset_and_work(daemon)


@pytest.mark.tenant
def test_a_memory_error_lasts_until_the_tasks_are_aborted(daemon):
    stream, other = start(), ok(acl.rt.create_stream())
    gate(other)
    npumux.inject("ecc", at=4)
    total = count(stream, 10)
    for each in (stream, stream, other):
        fails(acl.rt.synchronize_stream(each), ECC, "reason=[hbm Multi-bit ECC error]")
    assert total.read() == [3]

    library = ctypes.CDLL(str(toolkit_folder() / "lib64" / "libascendcl.so"))
    ranges, found, one = (ctypes.c_size_t * 16)(), ctypes.c_size_t(), ctypes.c_size_t(1)
    assert library.aclrtGetMemUceInfo(0, ranges, one, ctypes.byref(found)) == 0
    assert (found.value, ranges[1]) == (1, 64)
    ok(acl.rt.device_task_abort(0, 0))
    assert library.aclrtMemUceRepair(0, ranges, one) == 0
    assert library.aclrtMemUceRepair(0, ranges, one) == 107000
    assert faults(daemon) == ["", ""]
    add_up(stream, 3)


@pytest.mark.tenant
def test_work_that_a_stopped_device_dropped_is_reported_after_it_heals():
    stream, total = start(), floats(1)
    npumux.inject("ecc")
    ok(launch("Add", [total, total], [total], stream))
    ok(acl.rt.stream_query(stream))
    npumux.inject("reset")
    fails(acl.rt.synchronize_stream(stream), ECC)
    add_up(stream, 3)


@pytest.mark.tenant
def test_a_lost_device_refuses_launches_copies_and_allocations():
    stream, tensor, host = start(), floats(1), np.zeros(1, np.float32)
    npumux.inject("lost", device=0)
    fails(acl.rt.synchronize_stream(stream), LOST, "lost heartbeat")
    fails(launch("Relu", [tensor], [tensor], stream), LOST)
    fails(acl.rt.memcpy(host.ctypes.data, 4, tensor.address, 4, D2H), LOST)
    fails(acl.rt.malloc(64, 0), LOST)
    fails(acl.rt.device_task_abort(0, 0), LOST)
    npumux.inject("reset", device=0)
    add_up(stream, 3)
    ok(acl.rt.set_device(1))
    add_up(0, 3)


@pytest.mark.tenant
def test_memory_runs_out_at_the_nth_command_until_a_reset(daemon):
    start()
    npumux.inject("oom", at=2)
    delay(1)
    ok(acl.rt.malloc(64, 0))
    delay(1)
    fails(acl.rt.malloc(64, 0), OOM)
    assert ok(acl.rt.get_mem_info(1))[0] == 0
    ok(acl.rt.malloc_host(64))
    sync()
    reset_and_work(daemon)


@pytest.mark.tenant
@pytest.mark.parametrize("ending", ["timeout", "stream abort", "task abort", "reset"])
def test_a_hang_ends_in_each_of_the_vendors_ways(daemon, ending):
    stream = start()
    add_up(stream, 1)
    if ending == "timeout":
        ok(acl.rt.set_op_execute_time_out(1))
    npumux.inject("hang", at=3)
    total = count(stream, 5)
    if ending == "timeout":
        fails(acl.rt.synchronize_stream(stream), TIMED_OUT)
        assert total.read() == [4]
        return
    eventually(lambda: faults(daemon) == ["hang", ""])
    fails(acl.rt.synchronize_stream_with_timeout(stream, 20), SYNC_TIMED_OUT)
    assert total.read() == [2]
    add_up(0, 3)
    if ending == "reset":
        reset_and_work(daemon)
        return
    ok(acl.rt.stream_abort(stream) if ending == "stream abort" else acl.rt.device_task_abort(0, 0))
    add_up(stream, 3)


@pytest.mark.tenant
@pytest.mark.parametrize(("fault", "code"), [("kernel", KERNEL), ("hang", STREAM_ABORTED)])
def test_a_reset_heals_a_context_that_stops_on_failure(daemon, fault, code):
    stream = start()
    ok(acl.rt.set_stream_failure_mode(stream, 1))
    npumux.inject(fault, at=1)
    delay(1, stream)
    eventually(lambda: faults(daemon) == [fault, ""])
    npumux.inject("reset")
    fails(acl.rt.synchronize_stream(stream), code)
    assert ok(acl.rt.query_device_status(0)) == 0
    add_up(stream, 3)


@pytest.mark.tenant
@pytest.mark.parametrize("is_reset", [False, True])
def test_a_hang_now_holds_queued_work_unless_a_reset_comes_first(daemon, is_reset):
    stream, total, one = start(), floats(0), floats(1)
    add_up(stream, 1)
    tenant = daemon.tenants()[os.getpid()].id
    npumux.suspend(tenant)
    for _ in range(3):
        ok(launch("Add", [total, one], [total], stream))
    ok(acl.rt.stream_query(stream))
    npumux.inject("hang")
    if is_reset:
        npumux.inject("reset")
    npumux.resume(tenant)
    expected = (0, [3]) if is_reset else (SYNC_TIMED_OUT, [1])
    eventually(lambda: total.read() == expected[1])
    status = acl.rt.synchronize_stream_with_timeout(stream, 60_000 if is_reset else 20)
    assert (status, total.read()) == expected


@pytest.mark.tenant
def test_aborting_the_tasks_wakes_a_thread_that_waits(daemon):
    stream, statuses = start(), []
    delay(HOUR_US, stream)
    ok(acl.rt.stream_query(stream))
    thread = threading.Thread(target=lambda: statuses.append(acl.rt.synchronize_stream(stream)))
    thread.start()
    eventually(lambda: sum(row.queued for row in daemon.tenants().values()) == 2)
    ok(acl.rt.device_task_abort(0, 0))
    thread.join()
    assert statuses == [TASKS_ABORTED]


def serve_syncs(pipe):
    """Answers each message with the status of one command, or resets the device if asked to."""
    stream = start()
    pipe.send(0)
    while request := pipe.recv():
        if request == "reset":
            pipe.send(acl.rt.reset_device(0))
        else:
            launch("Delay", [], [], stream, microseconds=1)
            pipe.send(acl.rt.synchronize_stream_with_timeout(stream, request))


def ask(tenant, request=60_000):
    tenant.send(request)
    return tenant.recv()


def two_tenants(daemon):
    tenants = daemon.tenant(serve_syncs, name="victim", priority=9), daemon.tenant(serve_syncs)
    assert [each.recv() for each in tenants] == [0, 0]
    return tenants


@pytest.mark.parametrize(("fault", "code"), [("hang", SYNC_TIMED_OUT), ("lost", LOST)])
def test_a_tenants_fault_spares_the_others_and_leaves_with_it(daemon, fault, code):
    victim, bystander = two_tenants(daemon)
    daemon.npumux("inject", fault, "victim").check_returncode()
    assert (ask(victim, 50), ask(bystander)) == (code, 0)
    victim.kill()
    eventually(lambda: faults(daemon) == ["", ""])


def test_a_devices_fault_strikes_all_until_the_last_has_reset(daemon):
    first, second = two_tenants(daemon)
    daemon.npumux("inject", "lost", "--device", 0, "--at", 2).check_returncode()
    assert (ask(first), ask(second), ask(first)) == (0, LOST, LOST)
    newcomer = daemon.tenant(lambda _: (acl.rt.set_device(0), ok(acl.rt.query_device_status(0))))
    assert newcomer.result() == (LOST, 1)
    health = daemon.npumux("run", "npu-smi", "info").stdout
    assert (health.count("| Critical"), health.count("| OK")) == (1, 1)
    assert (ask(first, "reset"), faults(daemon)) == (0, ["lost", ""])
    assert (ask(second, "reset"), faults(daemon)) == (0, ["", ""])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["melt", "--device", 0], "there is no fault 'melt' (there are oom, kernel,"),
        (["ecc"], "name a tenant, a device, or both"),
        (["ecc", "nobody"], "there is no tenant 'nobody'"),
        (["ecc", "--device", 2], "there is no device 2"),
        (["reset", "--device", 0, "--at", 1], "a reset is done at once"),
    ],
)
def test_bad_input_names_its_cause(daemon, arguments, cause):
    done = daemon.npumux("inject", *arguments)
    assert (done.returncode, faults(daemon)) == (1, ["", ""])
    assert cause in done.stderr


@pytest.mark.tenant
def test_waiting_faults_are_bounded_and_a_reset_forgets_them():
    start()
    for _ in range(16):
        npumux.inject("kernel", at=1)
    with pytest.raises(npumux.Error, match="16 faults are waiting"):
        npumux.inject("kernel", at=1)
    npumux.inject("reset")
    add_up(0, 3)


@pytest.mark.tenant
def test_a_fault_waits_for_its_tenant_to_open_a_device():
    for _ in range(2):
        npumux.inject("oom")
        ok(acl.rt.set_device(1))
        fails(acl.rt.malloc(64, 0), OOM)
        ok(acl.rt.reset_device(1))


def test_the_fixture_injects_and_the_daemon_logs_it(npumux_daemon):
    program = "import acl; acl.rt.set_device(0); print(flush=True); input()"
    tenant = npumux_daemon.start(sys.executable, "-c", program, name="a")
    tenant.stdout.readline()
    npumux_daemon.inject("hang", tenant, device=0, at=5)
    line = f"{os.getpid()}, injected hang: tenant 1 ('a') of user {os.getuid()}, device 0, at 5"
    eventually(lambda: line in read_log(npumux_daemon.directory))
