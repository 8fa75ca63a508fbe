import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import acl
from npumux_protocol.limits import MESSAGE_BYTES
from npumux_protocol.messages import Launch, OpenSegment
from npumux_protocol.wire import CODEC, frame
from rig.processes import NPUMUXD, Tenant, eventually, is_gone, npumux
from rig.pyacl import (
    HOUR_US,
    add_up,
    delay,
    fails,
    floats,
    launch,
    ok,
    queue_long_products,
    start,
    sync,
)
from rig.raw_tenant import RawTenant


def busy(pipe):
    stream = start()
    pipe.send(queue_long_products(stream))
    pipe.send(acl.rt.synchronize_stream(stream))
    pipe.recv()


def steady(pipe):
    stream = start()
    pipe.send("ready")
    while not pipe.poll():
        add_up(stream, 50)


def test_no_daemon(tmp_path):
    def program(_):
        fails(acl.init(), 507033, str(tmp_path), "npumuxd --dir")
        fails(acl.rt.get_device_count(), 507033, str(tmp_path))

    Tenant(program, dir=tmp_path).result(within=5)


def test_a_daemon_of_another_version(start_daemon):
    script = "import npumux_protocol.limits as it; it.NEW = 1; import npumuxd.__main__"
    daemon = start_daemon(command=(sys.executable, "-c", script))
    words = (str(daemon.directory), "protocol", "restart npumuxd")
    daemon.tenant(lambda _: fails(acl.init(), 507033, *words)).result(within=5)
    assert "restart npumuxd" in npumux("ps", NPUMUX_DIR=daemon.directory).stderr


def test_a_daemon_that_does_not_answer(start_daemon):
    daemon = start_daemon()
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        daemon.tenant(lambda _: fails(acl.init(), 507033, "gave no answer")).result()
    finally:
        daemon.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_the_daemon_ends_during_waits(start_daemon, number):
    def waiter(pipe):
        stream = start()
        add_up(stream, 1)
        delay(HOUR_US, stream)
        with ThreadPoolExecutor(1) as pool:
            follower = pool.submit(acl.rt.synchronize_stream, stream)
            pipe.send("waiting")
            fails(acl.rt.synchronize_stream(stream), 507010, str(daemon.directory))
        assert follower.result() == 507010
        fails(launch("Delay", [], [], stream, microseconds=HOUR_US), 507010)

    daemon = start_daemon()
    batch = daemon.tenant(busy)
    batch.recv()
    urgent = daemon.tenant(waiter, priority=1)
    urgent.recv()
    eventually(lambda: psutil.STATUS_STOPPED in [each.status() for each in daemon.engines()])
    family = daemon.family()

    daemon.process.send_signal(number)
    urgent.result(within=2)
    assert batch.recv(within=2) == 507010
    eventually(lambda: all(map(is_gone, family)), within=2)
    is_clean = number != signal.SIGKILL
    assert daemon.process.wait() == (0 if is_clean else -signal.SIGKILL)
    assert (os.listdir(daemon.directory) == ["lock"]) == is_clean


def test_a_crash_blocks_no_start_and_a_tenant_can_begin_again(start_daemon):
    def program(pipe):
        old = start()
        pipe.send("attached")
        pipe.recv()
        fails(acl.rt.synchronize_stream(old), 507010)
        ok(acl.finalize())
        add_up(start(), 5)
        fails(acl.rt.synchronize_stream(old), 107017)

    first = start_daemon()
    tenant = first.tenant(program)
    tenant.recv()
    first.process.kill()
    first.process.wait()
    start_daemon()
    tenant.send()
    tenant.result()


def test_a_second_daemon_refuses_to_start(daemon):
    second = subprocess.run([NPUMUXD, "--dir", daemon.directory], capture_output=True, text=True)
    assert second.returncode == 1
    assert f"already running in {daemon.directory}" in second.stderr
    daemon.tenant(lambda _: add_up(start(), 5)).result()


def test_a_tenant_killed_at_any_moment_leaves_nothing(daemon):
    def victim(pipe):
        pipe.send("about to attach")
        queue_long_products(start(), count=10**6)

    def holdings():
        descriptors = psutil.Process(daemon.process.pid).num_fds()
        return list(daemon.tenants()), len(daemon.engines()), descriptors

    survivor = daemon.tenant(steady)
    survivor.recv()
    eventually(lambda: daemon.row(survivor).device_seconds)
    tenants, engines, descriptors = holdings()
    moments = random.Random(0)
    for _ in range(20):
        tenant = daemon.tenant(victim, priority=moments.choice([-1, 0, 1]))
        tenant.recv()
        tenant.exit_code(within=10 ** moments.uniform(-3.5, -0.7))
        tenant.kill()
        eventually(lambda: holdings()[:2] == (tenants, engines), within=1)
        eventually(lambda: holdings()[2] <= descriptors, within=1)
        assert daemon.devices()[0].memory_used < 1 << 20
    survivor.send()
    survivor.result()


def test_an_engine_that_crashes_fails_only_its_own_stream(daemon):
    def program(pipe):
        stream, sibling = start(), ok(acl.rt.create_stream_with_config(7, 0))
        total = floats(1)
        queue_long_products(stream, count=8)
        ok(launch("Add", [total, total], [total], stream))
        ok(launch("Add", [total, total], [total], sibling))
        pipe.send("queued")
        sync(sibling)
        fails(acl.rt.synchronize_stream(stream), 507015, "engine died")
        assert total.read() == [4]
        add_up(stream, 5)

    def hold_device(pipe):
        stream = start()
        pipe.send(pipe.recv())
        pipe.recv()
        delay(HOUR_US, stream)
        pipe.recv()

    # Stopped under an urgent tenant, the engine is certain to be in mid-batch when it is killed.
    urgent = daemon.tenant(hold_device, priority=1)
    urgent.send()
    urgent.recv()
    tenant = daemon.tenant(program)
    urgent.send(tenant.recv())
    stopped = psutil.STATUS_STOPPED
    (engine,) = eventually(lambda: [each for each in daemon.engines() if each.status() == stopped])
    engine.kill()
    urgent.kill()
    tenant.result()


def test_service_goes_on_after_the_fork_server_dies(start_daemon):
    daemon = start_daemon()
    (fork_server,) = daemon.family()
    fork_server.kill()
    eventually(lambda: not daemon.family())
    daemon.tenant(lambda _: add_up(start(), 5)).result()


def test_a_child_forked_after_attaching_is_refused(daemon):
    def program(_):
        stream = start()

        def child(_):
            fails(acl.init(), 207000, "forked")
            fails(acl.rt.destroy_stream(stream), 207000, "forked")
            fails(acl.finalize(), 207000, "forked")

        Tenant(child).result()
        add_up(stream, 5)

    daemon.tenant(program).result()


def test_a_child_forked_before_attaching_is_a_tenant_of_its_own(daemon):
    def program(_):
        ok(acl.rt.get_device_count())

        def child(pipe):
            add_up(start(), 5)
            pipe.send("done")
            pipe.recv()

        tenant = Tenant(child)
        tenant.recv()
        add_up(start(), 5)
        assert daemon.tenants().keys() == {os.getpid(), tenant.pid}
        tenant.kill()

    daemon.tenant(program).result()


def test_a_child_does_not_hide_its_parents_death(daemon):
    def program(pipe):
        start()
        pipe.send(Tenant(lambda _: signal.pause()).pid)
        pipe.recv()

    parent = daemon.tenant(program)
    child = psutil.Process(parent.recv())
    try:
        parent.kill()
        eventually(lambda: not daemon.tenants(), within=1)
    finally:
        child.kill()


LAUNCH_WITHOUT_FIELDS = CODEC.encode(Launch(1, 1, b"", b"", 0))[:2] + b"\x90"


@pytest.mark.parametrize(
    "garbage",
    [*map(frame, [b"", b"\xc1", LAUNCH_WITHOUT_FIELDS]), frame(bytes(MESSAGE_BYTES + 1))[:4]],
    ids=bytes.hex,
)
def test_a_malformed_command_costs_only_its_sender(daemon, garbage):
    def raw_client(_):
        with RawTenant(daemon.directory) as tenant:
            assert "not this tenant's" in tenant.control.ask(OpenSegment(1 << 52))[0].message
            tenant.write(garbage)
            assert "malformed command" in tenant.last_words()
            assert os.getpid() not in daemon.tenants()

    survivor = daemon.tenant(steady)
    survivor.recv()
    survivor.send(daemon.tenant(raw_client).result())
    survivor.result()
