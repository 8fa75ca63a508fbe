"""A launch on a lane skips the daemon, and still keeps every rule."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import acl
from npumux_protocol.limits import STREAM_CREDITS
from rig.packages import install_extras
from rig.processes import eventually
from rig.pyacl import add_up, fails, floats, launch, ok, start, sync

HELD_SECONDS = 0.1
PACKAGE = """
import pathlib, time

FOLDER = pathlib.Path(__file__).parent

class Count:
    def infer(x):
        return [(x.shape, x.dtype)]

    def compute(x, out):
        out[...] = x + 1
        if (FOLDER / "fail").exists():
            raise ValueError("as ordered")
        while (FOLDER / "hold").exists():
            (FOLDER / "held").touch()
            time.sleep(0.001)
"""


class Counter:
    """A tenant's stream, on which each launch adds 1. Files make a launch fail or wait."""

    def __init__(self, daemon, folder):
        self.daemon, self.folder = psutil.Process(daemon.process.pid), folder
        self.stream, self.total, self.launches = start(), floats(0), 0

    def launch(self):
        self.launches += 1
        ok(launch("Count", [self.total], [self.total], self.stream))

    def step(self, timeout_ms=-1):
        self.launch()
        return acl.rt.synchronize_stream_with_timeout(self.stream, timeout_ms)

    def enter_lane(self):
        """Leaves the daemon stopped, once a launch has run without it."""

        def runs_without_daemon():
            self.daemon.resume()
            sync(self.stream)
            for _ in range(3):
                ok(self.step())
            self.daemon.suspend()
            eventually(lambda: self.daemon.status() == psutil.STATUS_STOPPED)
            return self.step(timeout_ms=200) == 0

        eventually(runs_without_daemon)

    def hold_on_lane(self, resumes=True):
        """Leaves a launch running on a lane. Returns the future of its status and message."""
        context, pool = ok(acl.rt.get_context()), ThreadPoolExecutor(1)

        def step():
            ok(acl.rt.set_context(context))
            return self.step(), acl.get_recent_err_msg()

        def is_held():
            (self.folder / "hold").unlink(missing_ok=True)
            self.enter_lane()
            (self.folder / "hold").touch()
            future, deadline = pool.submit(step), time.monotonic() + 1
            eventually(lambda: (self.folder / "held").exists() or time.monotonic() > deadline)
            was_on_lane = (self.folder / "held").exists()
            if resumes or not was_on_lane:
                self.daemon.resume()
            if was_on_lane:
                return future
            self.release(future)  # The thread was slow to synchronise, so the shim gave up.
            return None

        return eventually(is_held)

    def release(self, future):
        (self.folder / "hold").unlink()
        assert future.result()[0] == 0
        (self.folder / "held").unlink(missing_ok=True)

    def check(self):
        sync(self.stream)
        assert self.total.read() == [self.launches]


@pytest.fixture
def on_lane(start_daemon, tmp_path):
    """Starts `program(counter, daemon, pipe)` as a tenant that asks for a lane at once."""
    install_extras(tmp_path, PACKAGE, "[npumux.operators]\nCount = extras:Count\n")

    def run(program, *flags):
        daemon = start_daemon(*flags, env={**os.environ, "PYTHONPATH": str(tmp_path)})

        def main(pipe):
            counter = Counter(daemon, tmp_path)
            try:
                program(counter, daemon, pipe)
            finally:
                counter.daemon.resume()

        return daemon, daemon.tenant(main, lane_after=1)

    return run


def test_launches_on_a_lane_are_counted_and_charged(on_lane):
    def program(counter, daemon, _):
        for _ in range(STREAM_CREDITS + 1):
            ok(counter.step())
        before = daemon.tenants()[os.getpid()].device_seconds
        future = counter.hold_on_lane(resumes=False)
        time.sleep(HELD_SECONDS)
        counter.release(future)
        counter.daemon.resume()
        row = daemon.tenants()[os.getpid()]
        assert (sum(dict(row.waits).values()), row.queued) == (counter.launches, 0)
        assert row.device_seconds >= before + HELD_SECONDS
        counter.check()

    on_lane(program)[1].result()


def test_a_failure_on_a_lane_is_reported_once(on_lane):
    def program(counter, *_):
        counter.enter_lane()
        (counter.folder / "fail").touch()
        threading.Timer(0.05, counter.daemon.resume).start()
        fails(counter.step(), 507015, "Count failed", "as ordered")
        (counter.folder / "fail").unlink()
        counter.check()

    on_lane(program)[1].result()


@pytest.mark.parametrize("level", [1, 2, 3])
def test_urgent_work_takes_the_device_from_a_lane_as_the_level_allows(on_lane, level):
    def program(counter, _, pipe):
        future = counter.hold_on_lane()
        pipe.send("held")
        pipe.recv()
        counter.release(future)
        counter.check()

    daemon, holder = on_lane(program, "--preempt", str(level))
    assert holder.recv() == "held"
    urgent = daemon.tenant(lambda _: add_up(start(), 1), priority=9)
    if level == 3:
        urgent.result()
        assert daemon.row(holder).preemptions == 1
    else:
        eventually(lambda: daemon.row(urgent).queued)
        assert daemon.row(urgent).device_seconds == 0
    holder.send()
    holder.result()
    assert urgent.exit_code() == 0


def test_a_launch_on_a_lane_fails_if_its_engine_dies(on_lane):
    def program(counter, daemon, _):
        future = counter.hold_on_lane()
        for engine in daemon.engines():
            engine.kill()
        status, message = future.result()
        assert (status, "engine died" in message) == (507015, True)
        (counter.folder / "hold").unlink()
        ok(counter.step())
        counter.check()

    on_lane(program)[1].result()


@pytest.mark.parametrize("harm", ["kill", "suspend"])
def test_a_launch_that_a_lane_cannot_begin_goes_through_the_daemon(on_lane, harm):
    def program(counter, daemon, _):
        counter.enter_lane()
        (engine,) = daemon.engines()
        getattr(engine, harm)()
        if harm == "kill":
            engine.wait()
        threading.Timer(0.05, counter.daemon.resume).start()
        ok(counter.step())
        counter.check()

    on_lane(program)[1].result()


def test_a_suspended_tenant_runs_nothing_on_its_lane(on_lane):
    def program(counter, daemon, _):
        counter.enter_lane()
        counter.daemon.resume()
        tenant = daemon.tenants()[os.getpid()].id
        assert daemon.npumux("suspend", tenant).returncode == 0
        fails(counter.step(timeout_ms=50), 507046)
        assert counter.total.read() == [counter.launches - 1]
        assert daemon.npumux("resume", tenant).returncode == 0
        counter.check()

    on_lane(program)[1].result()


def test_each_launch_runs_once_however_often_the_lane_closes(on_lane):
    def program(counter, _, pipe):
        pipe.send("started")
        while not pipe.poll():
            ok(counter.step())
            assert counter.total.read() == [counter.launches]

    daemon, tenant = on_lane(program)
    assert tenant.recv() == "started"
    while not tenant.has_spoken() and sum(dict(daemon.row(tenant).waits).values()) < 3000:
        pass  # Each question closes the lane.
    everyone = psutil.Process(daemon.process.pid), psutil.Process(tenant.pid), *daemon.engines()
    assert max(each.num_fds() for each in everyone) < 100
    tenant.send()
    tenant.result()


def test_a_lane_runs_the_kernel_that_was_launched(daemon):
    """A tenant numbers its kernels by itself, so a neighbour's make the engine's numbers differ."""

    def program(operators):
        stream, x, y = start(), floats(6), floats(2)
        out, expected = floats(0), {"Add": 8, "Sub": 4, "Mul": 12, "Div": 3}
        for name in operators * 50:
            ok(launch(name, [x, y], [out], stream))
            sync(stream)
            assert out.read() == [expected[name]]

    for operators in (["Div"], ["Add", "Sub", "Mul"], ["Mul", "Div", "Sub", "Add"]):
        daemon.tenant(lambda _, names=operators: program(names), lane_after=1).result()
