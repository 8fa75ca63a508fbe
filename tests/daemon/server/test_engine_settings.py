"""Engines keep to their device's threads and CPUs, and to the limits on scratch and on number."""

import os
from pathlib import Path

import numpy as np
import psutil
import pytest

import acl
import npumux
from npumuxd.engine.fork_server import ENGINE_OOM_SCORE
from npumuxd.server.engines import ENGINES_PER_DEVICE
from rig.packages import install_extras
from rig.processes import eventually
from rig.pyacl import add_up, fails, floats, launch, ok, start, sync, zeros

PACKAGE = """
import ctypes, os, signal, numpy, threadpoolctl

def is_dumpable():
    return ctypes.CDLL(None).prctl(3)

class Placement:
    def infer(x):
        return [((2,), "int64")]

    def compute(x, out):
        (mask,) = {
            sum(1 << cpu for cpu in os.sched_getaffinity(int(thread)))
            for thread in os.listdir("/proc/self/task")
        }
        out[...] = threadpoolctl.threadpool_info()[0]["num_threads"], mask

class Dumpable:
    def infer(x):
        return [((1 + is_dumpable(),), "int64")]

    def compute(x, out):
        out[...] = is_dumpable()

class Endless:
    def infer(x):
        return [(x.shape, x.dtype)]

    def compute(x, out):
        signal.pause()

class Scratch:
    def infer(x, mib=80):
        return [(x.shape, x.dtype)]

    def compute(x, out, mib=80):
        scratch = numpy.empty(mib << 20, "uint8")
        matrix = numpy.ones((256, 256), "float32")
        out[...] = (matrix @ matrix)[0, 0]
"""
ENTRY_POINTS = """
[npumux.operators]
Placement = extras:Placement
Dumpable = extras:Dumpable
Endless = extras:Endless
Scratch = extras:Scratch
"""


@pytest.fixture
def configured(start_daemon, tmp_path):
    def start_with(text):
        install_extras(tmp_path, PACKAGE, ENTRY_POINTS)
        (tmp_path / "config.toml").write_text(f"version = 1\n{text}")
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        flags = () if text is None else ("--config", tmp_path / "config.toml")
        return start_daemon(*flags, env=environment)

    return start_with


def test_one_engine_takes_on_the_threads_and_cpus_of_each_device(configured):
    cpus = os.sched_getaffinity(0)
    first, last, every = 1 << min(cpus), 1 << max(cpus), sum(1 << cpu for cpu in cpus)

    def program(_):
        found = []
        for device in (0, 1, 2, 1, 0):
            npumux.set_device(device)
            found.append(npumux.run("Placement", [np.ones(1)])[0].numpy().tolist())
        assert found == [[1, first], [3, last], [2, every], [3, last], [1, first]]
        assert len(daemon.engines()) == 1

    daemon = configured(
        f"[[devices]]\ncpus = [{min(cpus)}]\n"
        f"[[devices]]\nthreads = 3\ncpus = [{max(cpus)}]\n"
        "[[devices]]\nthreads = 2\n"
    )
    daemon.tenant(program).result()


@pytest.mark.parametrize("threads", [1, 4])
def test_an_operator_has_its_scratch_memory_and_no_more(configured, threads):
    def program(_):
        stream, x = start(), floats(0)
        zeros(100 << 20, np.uint8)  # Device memory does not count.
        for _ in range(2):
            ok(launch("Scratch", [x], [x], stream, mib=80))
            words = ("Scratch ran out of scratch memory", "64.0 MiB", "[limits]")
            fails(acl.rt.synchronize_stream(stream), 507015, *words)
            ok(launch("Scratch", [x], [x], stream, mib=56))
            sync(stream)
            assert x.read() == [256]

    text = f'[devices]\nthreads = {threads}\n[limits]\nscratch = "64M"\n'
    configured(text).tenant(program).result()


def test_a_super_kernel_names_the_scratch_limit_too(configured):
    def program(_):
        graph = npumux.GraphBuilder("g", ["x"], ["y"]).add("Scratch", ["x"], ["t"])
        with pytest.raises(npumux.Error, match=r"scratch memory.*64\.0 MiB"):
            graph.add("Neg", ["t"], ["y"]).build().fuse()([4]).numpy()

    configured('[limits]\nscratch = "64M"\n').tenant(program).result()


@pytest.mark.parametrize(("rules", "answer"), [(None, [1, 1]), ("", [0])])
def test_children_of_a_daemon_that_may_be_shared_are_not_dumpable(configured, rules, answer):
    def program(_):
        return npumux.run("Dumpable", [np.ones(1)])[0].numpy().tolist()

    assert configured(rules).tenant(program).result() == answer


def test_the_host_kills_engines_first(start_daemon):
    daemon = start_daemon()  # The shared one may have a second fork server, for models.

    def score(process):
        return int(Path(f"/proc/{process.pid}/oom_score_adj").read_text())

    def program(_):
        add_up(start(), 1)
        own = score(psutil.Process())
        assert [score(each) for each in daemon.engines()] == [min(own + ENGINE_OOM_SCORE, 1000)]
        assert [score(each) for each in daemon.named("npumux-forks")] == [own]

    daemon.tenant(program).result()


def test_a_tenant_has_only_so_many_engines(configured):
    def program(pipe):
        *holders, last = streams = [npumux.Stream() for _ in range(ENGINES_PER_DEVICE + 1)]
        inputs = [npumux.tensor([1.0]) for _ in streams]
        for place, stream in enumerate(streams):
            stream.set_hints(priority=place - len(streams))
        for stream in holders:  # Each preempts the one before.
            with stream:
                npumux.run("Endless", [inputs.pop()])
            daemon.devices()
        with last, pytest.raises(npumux.Error, match=f"already has {ENGINES_PER_DEVICE} engines"):
            npumux.run("Neg", inputs)[0].numpy()
        pipe.send(None)
        pipe.recv()

    daemon = configured("[devices]\ncount = 1\n")
    daemon.tenant(program).recv()
    eventually(lambda: len(daemon.engines()) == ENGINES_PER_DEVICE)
    daemon.tenant(lambda _: add_up(start(), 5)).result()
