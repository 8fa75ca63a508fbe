import os
import subprocess

import psutil
import pytest

from npumux_tools.toolkit import shim_variables
from rig.processes import NPUMUXD, eventually
from rig.pyacl import add_up, start


def test_the_defaults(start_daemon):
    devices = start_daemon().devices()
    assert [row[:5] for row in devices] == [(id, "Ascend910B4", "priority", 3, 0) for id in (0, 1)]
    assert 0 < sum(row.memory_total for row in devices) <= psutil.virtual_memory().total / 2


def test_the_flags(start_daemon):
    flags = ["--devices", "3", "--memory", "1.5 gib", "--policy", "NONE", "--preempt", "1"]
    rows = [(row.policy, row.preempt, row.memory_total) for row in start_daemon(*flags).devices()]
    assert rows == [("none", 1, 3 << 29)] * 3


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--memory lots", "'lots' is not a size"),
        ("--devices 0", "--devices"),
        ("--policy fifo", "priority"),
        ("--dir /dev/null/x", "cannot use /dev/null/x"),
    ],
)
def test_a_bad_flag_is_named(tmp_path, flags, words):
    command = [NPUMUXD, "--dir", tmp_path, *flags.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode != 0, words in done.stderr, "Traceback" in done.stderr) == (
        True,
        True,
        False,
    )


def test_a_directory_too_deep_for_a_socket_address(start_daemon, tmp_path):
    daemon = start_daemon(directory=tmp_path / ("deep folder " * 15))
    daemon.tenant(lambda _: add_up(start(), 5)).result()


def test_the_daemon_and_its_engines_shed_the_shim(start_daemon):
    def program(pipe):
        pipe.send(add_up(start(), 1))
        pipe.recv()

    daemon = start_daemon(env={**os.environ, **shim_variables(os.environ)})
    daemon.tenant(program).recv()
    for process in (psutil.Process(daemon.process.pid), *eventually(daemon.engines)):
        assert not any("libnpumux" in mapping.path for mapping in process.memory_maps())
        assert "ASCEND_HOME_PATH" not in process.environ()
