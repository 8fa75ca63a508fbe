"""The compile process, and the operators that installed packages add."""

import json
import os

import numpy as np
import pytest

import npumux
from rig import processes, pyacl
from rig.packages import install_extras
from rig.processes import eventually

PACKAGE = """
import os

class Repeat:
    def infer(x, times=2):
        if times < 1:
            raise ValueError("times must be positive")
        return [((times, *x.shape), x.dtype)]

    def compute(x, out, times=2):
        out[...] = x

class Crash:
    def infer(x):
        os._exit(1)
"""
ENTRY_POINTS = """
[npumux.operators]
Repeat = extras:Repeat
Crash = extras:Crash
Neg = extras:Crash
Broken = extras:Missing
"""


@pytest.fixture
def extended(start_daemon, tmp_path):
    install_extras(tmp_path, PACKAGE, ENTRY_POINTS)
    return start_daemon(env={**os.environ, "PYTHONPATH": str(tmp_path)})


def fused_negations(_=None):
    builder = npumux.GraphBuilder("g", ["x"], ["y"]).add("Neg", ["x"], ["t"])
    graph = builder.add("Neg", ["t"], ["y"]).build().fuse()
    return graph.compile([5]).name, graph([5]).numpy().tolist()


def test_an_installed_operator_is_called_by_name(extended):
    def program(_):
        pyacl.start()
        out = pyacl.zeros((3, 2))
        pyacl.ok(pyacl.launch("Repeat", [pyacl.floats(1, 2)], [out], times=3))
        pyacl.sync()
        assert out.read().tolist() == [[1, 2]] * 3
        pyacl.fails(pyacl.launch("Repeat", [pyacl.floats(1, 2)], [out]), 100000, "shape [2, 2]")
        builder = npumux.GraphBuilder("g", ["x"], ["y"]).add("Repeat", ["x"], ["t"])
        assert builder.add("Neg", ["t"], ["y"]).build().fuse()([4]).numpy().tolist() == [[-4], [-4]]
        for name, attributes, words in [
            ("Repeat", {"times": 0}, "times must be positive"),
            ("Repeat", {"colour": 1}, "'colour'"),
            ("Broken", {}, "Broken cannot be compiled: AttributeError"),
            ("Crash", {}, "the compile process died"),
            ("repeat", {}, "the nearest: Repeat"),
            ("extras:Repeat", {}, "no operator"),
            ("installed:Repeat", {}, "no operator"),
        ]:
            with pytest.raises(npumux.Error, match=words):
                npumux.run(name, [np.ones(1)], **attributes)

    extended.tenant(program).result()


def test_work_goes_on_while_tenants_wait_for_one_compilation(start_daemon, tmp_path):
    # The compile process does not get past its start until somebody opens the pipe.
    os.mkfifo(gate := tmp_path / "gate")
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        f"if 'npumuxd.engine.compile_process' in sys.orig_argv: open({str(gate)!r}).close()"
    )
    daemon = start_daemon(env={**os.environ, "PYTHONPATH": str(tmp_path)})
    first = daemon.tenant(fused_negations)
    eventually(lambda: daemon.cache().compiling)
    others = [daemon.tenant(fused_negations) for _ in range(2)]
    eventually(lambda: daemon.cache().joins == 2)
    first.kill()
    daemon.tenant(lambda _: pyacl.add_up(pyacl.start(), 100)).result()
    gate.write_text("")
    one, other = (each.result() for each in others)
    assert (one, one[1]) == (other, [5])
    report = json.loads(processes.npumux("ps", "--json", NPUMUX_DIR=daemon.directory).stdout)
    assert report["cache"] == {"kernels": 3, "compiling": 0, "hits": 2, "misses": 3, "joins": 2}


def test_urgent_work_stops_a_super_kernel_midway(daemon):
    def batch(pipe):
        x = npumux.zeros((1500, 1500))
        with npumux.super_kernel():
            for _ in range(2000):
                npumux.run("MatMul", [x, x], [x])
        pipe.send(None)
        pipe.recv()

    long = daemon.tenant(batch)
    long.recv()
    eventually(lambda: daemon.row(long).device_seconds > 0.05)
    daemon.tenant(lambda _: pyacl.add_up(pyacl.start(), 10), priority=9).result()
    assert daemon.row(long).queued == 1
    assert daemon.row(long).preemptions >= 1
