import json
import os
import signal
import subprocess
from contextlib import contextmanager
from itertools import pairwise

import pytest

from rig.processes import NPUMUX, npumux
from rig.tenants import Delayer, python

PROGRAM = """
import npumux
x = npumux.zeros((64, 64), "float32")
with npumux.Stream(), npumux.Event() as done:
    npumux.run("Delay", [], microseconds=20_000)
npumux.current_stream().wait(done)
npumux.run("Relu", [x @ x])
npumux.synchronize()
"""


@contextmanager
def tracing(daemon, path, *flags):
    command = [NPUMUX, "trace", path, "--duration", "1min", *flags]
    env = {**os.environ, "NPUMUX_DIR": str(daemon.directory)}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline() == "Recording.\n"
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0


def events_of(path, phase):
    return [each for each in json.loads(path.read_text())["traceEvents"] if each["ph"] == phase]


def test_tracks_slices_and_arrows(npumux_daemon, tmp_path):
    path, name = tmp_path / "trace.json", 'a "name"'
    Delayer(npumux_daemon, name="hog").hog()
    with tracing(npumux_daemon, path):
        python(npumux_daemon, PROGRAM, name=name, priority=1)
    pids = {each["args"]["name"]: each["pid"] for each in events_of(path, "M")}
    runs = sorted((each for each in events_of(path, "X") if each["cat"] == "run"), key=start)
    own = {each["name"]: each for each in runs if each["pid"] == pids[name]}
    assert [*own][-3:] == ["Delay", "aclnnMatmul", "Relu"]
    assert own["Delay"]["dur"] == 20_000
    assert own["Delay"]["tid"] != own["aclnnMatmul"]["tid"] == own["Relu"]["tid"]
    assert sum(each["pid"] == pids["hog"] for each in runs) > 1
    assert all(end(one) <= start(other) + 0.01 for one, other in pairwise(runs))
    (tail,), (head,) = events_of(path, "s"), events_of(path, "f")
    assert (tail["id"], tail["tid"]) == (head["id"], own["Delay"]["tid"])
    assert (head["tid"], tail["ts"]) == (own["Relu"]["tid"], pytest.approx(end(own["Delay"])))


def test_it_ends_at_its_limit(npumux_daemon, tmp_path):
    tenant = Delayer(npumux_daemon)
    with tracing(npumux_daemon, tmp_path / "trace.json", "--limit", "100") as process:
        tenant.hold(*[1] * 500)
        assert "Wrote 100 slices" in process.communicate()[1]
    assert len(events_of(tmp_path / "trace.json", "X")) == 100


def test_a_second_trace_is_refused_until_the_first_has_gone(daemon, tmp_path):
    second = "trace", tmp_path / "second.json", "--duration", "1ms"
    with tracing(daemon, tmp_path / "first.json"):
        assert "another trace is being recorded" in daemon.npumux(*second).stderr
    assert daemon.npumux(*second).returncode == 0


def test_a_file_that_cannot_be_written_is_refused_at_once(tmp_path):
    done = npumux("trace", tmp_path / "missing" / "trace.json", NPUMUX_DIR=tmp_path)
    assert "its folder is missing" in done.stderr


def start(event):
    return event["ts"]


def end(event):
    return event["ts"] + event["dur"]
