"""As a user's own suite sees it."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from rig.processes import eventually, is_gone

MANUAL = Path(__file__).parents[2] / "docs" / "guides" / "testing.md"
EXAMPLE = MANUAL.read_text().split("```")[1].removeprefix("python")
SUITE = """
import sys, pytest

@pytest.mark.parametrize("number", range(4))
def test_each_has_a_daemon_to_itself(npumux_daemon, number):
    program = "import acl, time; acl.rt.set_device(0); print(flush=True); time.sleep(600)"
    tenant = npumux_daemon.start(sys.executable, "-c", program, priority=number)
    tenant.stdout.readline()
    assert [each.priority for each in npumux_daemon.tenants().values()] == [number]
"""
SILENT = """
import sys

def test_nothing_is_loaded():
    ours = {name for name in sys.modules if name.startswith(("npumux", "zmq", "numpy"))}
    assert ours == {"npumux_tools", "npumux_tools.pytest_plugin"}
"""


@pytest.mark.parametrize(
    ("suite", "flags", "outcome"),
    [(SUITE, ["-n", "2"], "4 passed"), (SILENT, [], "1 passed"), (EXAMPLE, [], "1 passed")],
    ids=["xdist", "silent", "manual"],
)
def test_a_suite_passes_and_leaves_nothing(tmp_path, suite, flags, outcome):
    (tmp_path / "test_theirs.py").write_text(suite)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", *flags],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert outcome in done.stdout, done.stdout
    assert not [*tmp_path.glob("npumux-*")]


def test_flags_and_options_reach_daemon_and_tenant(start_npumux):
    daemon = start_npumux("--devices", 4, "--policy", "share")
    assert [each.policy for each in daemon.devices()] == ["share"] * 4
    program = "import npumux; print(npumux.device_count())"
    assert daemon.run(sys.executable, "-c", program, devices=[1, 3]).stdout == "2\n"
    with pytest.raises(ValueError, match="NPUMUX_CAP: '0' is not a percentage"):
        daemon.start("true", cap=0)


def test_a_tenants_children_go_with_it(npumux_daemon):
    with npumux_daemon:
        shell = npumux_daemon.start("sh", "-c", "sleep 600 & echo $!; wait")
        child = psutil.Process(int(shell.stdout.readline()))
    eventually(lambda: is_gone(child))
