"""The host stops, kills or refuses the daemon's processes. Only those affected see an error."""

import os
import time
from struct import pack

import psutil
import pytest
from msgpack import packb

import acl
from npumuxd.compiler.kernel import Kernel, Recipe
from npumuxd.effects import Compute, KillEngine, RunBatch
from npumuxd.engine.settings import EngineSettings, Placement
from npumuxd.server.engines import NUDGE_NS, Engines
from npumuxd.server.poller import Poller
from npumuxd.server.segments import Segments, Shredder
from npumuxd.system.linux import sealed_memfd
from rig.faults import idle_descriptors, limited, stop, with_spare_descriptors
from rig.processes import Tenant, eventually, is_gone
from rig.pyacl import (
    D2H,
    HOUR_US,
    add_up,
    delay,
    fails,
    floats,
    launch,
    ok,
    queue_long_products,
    start,
)

NUDGE_SECONDS = NUDGE_NS / 1e9


class Driven:
    """A tenant with a warm engine, which does one named step at a time."""

    def __init__(self, daemon, **settings):
        others = daemon.engines()
        self.tenant = daemon.tenant(self._obey, **settings)
        assert self.do("add") == "done"
        (self.engine,) = (each for each in daemon.engines() if each not in others)

    def do(self, step):
        self.tenant.send(step)
        return self.tenant.recv()

    @staticmethod
    def _obey(pipe):
        stream, one, out = start(), floats(1), floats(0)

        def told(status):
            return acl.get_recent_err_msg() if status else "done"

        def add():
            ok(launch("Add", [one, one], [out], stream))
            return told(acl.rt.synchronize_stream(stream))

        steps = {
            "add": add,
            "allocate": lambda: told(acl.rt.malloc(64 << 20, 0)[1]),
            "ask": lambda: told(acl.rt.get_mem_info(0)[-1]),
            "compile": lambda: told(launch("Nothing", [], [])),
            "hog": lambda: delay(HOUR_US, stream),
            "queue": lambda: queue_long_products(stream),
        }
        while True:
            pipe.send(steps[pipe.recv()]())

    def lose_engine(self, daemon):
        self.engine.kill()
        eventually(lambda: is_gone(self.engine))
        daemon.devices()  # By its answer, the daemon has seen the death.


def await_progress(engine):
    before = engine.cpu_times().user
    eventually(lambda: engine.cpu_times().user > before + 0.05)


def test_an_engine_stopped_while_idle_is_continued_for_its_next_batch(daemon):
    driven = Driven(daemon)
    stop(driven.engine)
    assert driven.do("add") == "done"


def test_an_engine_stopped_in_mid_command_is_continued(daemon):
    driven = Driven(daemon)
    driven.do("queue")
    for _ in range(2):
        driven.engine.suspend()
        await_progress(driven.engine)


def test_an_engine_that_dies_idle_claims_no_finished_command():
    """The core may have leased it again by then, and would skip that many of the new batch."""

    def program(_):
        poller, news = Poller(), []
        engines = Engines(poller, EngineSettings((Placement(),), 1 << 20, False), news.append)

        def next_news():
            while not news:
                poller.poll(None, may_sleep=True)
            return news.pop()

        segments = Segments(Shredder())
        segments.add(4096, 4096)
        segments.open(4096)
        fill = Compute(Kernel(1, "fill", Recipe("fill")), pack("Q", 4096), packb((8, 0, 1)))
        engines.start(1, segments, frozenset())
        engines.apply(RunBatch(1, 0, [fill] * 3))
        assert next_news().finished == 3
        engines.apply(KillEngine(1))
        assert next_news().finished == 0
        engines.close()

    Tenant(program).result()


def test_a_stopped_fork_server_is_continued_for_the_next_engine(start_daemon):
    daemon = start_daemon()
    stop(*daemon.family())
    daemon.tenant(lambda _: add_up(start(), 5)).result()


def test_a_preempted_engine_stays_stopped_while_another_is_nudged(daemon):
    batch, urgent = Driven(daemon), Driven(daemon, priority=1)
    batch.do("queue")
    urgent.do("queue")
    eventually(lambda: batch.engine.status() == psutil.STATUS_STOPPED)
    urgent.engine.suspend()
    await_progress(urgent.engine)
    assert batch.engine.status() == psutil.STATUS_STOPPED


def test_a_daemon_with_no_engine_to_wait_for_does_not_wake(start_daemon):
    def sleeps_through_two_nudges():
        before = process.num_ctx_switches()
        time.sleep(2 * NUDGE_SECONDS)
        return process.num_ctx_switches() == before

    daemon = start_daemon()
    process = psutil.Process(daemon.process.pid)
    batch, urgent = Driven(daemon), Driven(daemon, priority=1)
    batch.do("queue")
    urgent.do("hog")
    eventually(sleeps_through_two_nudges)


def test_a_command_that_dies_with_the_fork_server_says_so(start_daemon):
    def program(pipe):
        stream = start()
        add_up(stream, 1)
        pipe.send(queue_long_products(stream, count=12))
        fails(acl.rt.synchronize_stream(stream), 507015, "engine died", "fork server")
        add_up(stream, 5)

    daemon = start_daemon()
    idle, urgent = Driven(daemon), Driven(daemon, priority=1)
    tenant = daemon.tenant(program)
    tenant.recv()
    urgent.do("hog")
    eventually(lambda: psutil.STATUS_STOPPED in [each.status() for each in daemon.engines()])
    family = daemon.family()
    daemon.named("npumux-forks")[0].kill()
    eventually(lambda: all(map(is_gone, family)))
    urgent.tenant.kill()
    tenant.result()
    assert idle.do("add") == "done"


@pytest.mark.parametrize("spare", range(5))
def test_a_daemon_short_of_descriptors_for_an_engine(start_daemon, spare):
    daemon = start_daemon()
    needy, bystander = Driven(daemon), Driven(daemon)
    descriptors = idle_descriptors(daemon)
    needy.lose_engine(daemon)
    assert bystander.do("add") == "done"
    assert bystander.do("ask") == "done"  # This closes any lane, which holds a descriptor.
    with with_spare_descriptors(psutil.Process(daemon.process.pid), spare):
        answer = needy.do("add")
        assert bystander.do("add") == "done"
    if spare < 4:
        assert "507015" in answer
        assert "cannot start an engine: [Errno 24] Too many open files" in answer
    else:
        assert answer == "done"
    assert needy.do("add") == "done"
    assert idle_descriptors(daemon) == descriptors


def test_a_daemon_with_no_descriptor_left(start_daemon):
    daemon = start_daemon()
    driven = Driven(daemon)
    assert driven.do("ask") == "done"
    with with_spare_descriptors(psutil.Process(daemon.process.pid), 0):
        assert "Too many open files" in driven.do("allocate")
        assert "cannot start its compile process" in driven.do("compile")
        daemon.tenant(lambda _: fails(acl.init(), 207001, "Too many open files")).result()
        assert driven.do("add") == "done"
    assert driven.do("allocate") == "done"
    assert "no operator" in driven.do("compile")
    daemon.tenant(lambda _: add_up(start(), 5)).result()


@pytest.mark.parametrize(
    ("resource", "words"),
    [(psutil.RLIMIT_NOFILE, "Too many open files"), (psutil.RLIMIT_AS, "Cannot allocate memory")],
)
def test_an_engine_that_cannot_map_a_segment(daemon, resource, words):
    needy, bystander = Driven(daemon), Driven(daemon)
    with limited(needy.engine, resource, 0):
        assert needy.do("allocate") == "done"
        answer = needy.do("add")
    assert "507015" in answer
    assert f"host refused the stream's engine: {words}" in answer
    assert (bystander.do("add"), needy.do("add")) == ("done", "done")


def test_a_host_that_refuses_a_new_engine_its_memory(start_daemon):
    daemon = start_daemon()
    needy, bystander = Driven(daemon), Driven(daemon)
    needy.lose_engine(daemon)
    with limited(*daemon.named("npumux-forks"), psutil.RLIMIT_AS, 0):
        assert "host refused the stream's engine: Cannot allocate memory" in needy.do("add")
        assert bystander.do("add") == "done"
    assert needy.do("add") == "done"


def test_a_host_that_refuses_device_memory(start_daemon):
    daemon = start_daemon()
    driven = Driven(daemon)
    used = daemon.devices()[0].memory_used
    with limited(psutil.Process(daemon.process.pid), psutil.RLIMIT_FSIZE, 32 << 20):
        answer = driven.do("allocate")
        assert ("207001" in answer, "host refused" in answer) == (True, True), answer
        assert driven.do("add") == "done"
        assert daemon.devices()[0].memory_used == used
    assert driven.do("allocate") == "done"


def test_a_restart_refuses_all_that_the_old_daemon_gave_out(start_daemon):
    def program(pipe):
        stream, event, old = start(), ok(acl.rt.create_event()), floats(7)
        add_up(stream, 1)
        pipe.send("attached")
        pipe.recv()
        fails(acl.rt.synchronize_stream(stream), 507010, str(first.directory))
        ok(acl.finalize())
        fresh, new = start(), floats(1)
        fails(acl.rt.synchronize_stream(stream), 107017)
        fails(acl.rt.record_event(event, fresh), 107017)
        assert new.address != old.address
        out = new.read()
        assert acl.rt.memcpy(out.ctypes.data, 4, old.address, 4, D2H) != 0
        assert launch("Add", [old, old], [new], fresh) != 0
        assert acl.rt.free(old.address) != 0
        assert new.read() == [1]
        add_up(fresh, 5)

    first = start_daemon()
    tenant = first.tenant(program)
    tenant.recv()
    first.process.kill()
    first.process.wait()
    start_daemon()
    tenant.send()
    tenant.result()


def test_the_shredder_goes_on_after_a_file_that_it_cannot_shred(daemon):
    def program(_):
        shredder, (unshreddable, _) = Shredder(), os.pipe()
        fd = sealed_memfd("test", 4096)
        os.write(fd, b"resident")
        shredder.shred(unshreddable, 4096)
        shredder.shred(os.dup(fd), 4096)
        eventually(lambda: not os.fstat(fd).st_blocks)
        assert not os.path.exists(f"/proc/self/fd/{unshreddable}")

    daemon.tenant(program).result()
