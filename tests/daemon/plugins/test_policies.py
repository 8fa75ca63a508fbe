import re
from pathlib import Path

import pytest

from rig.packages import install_extras
from rig.processes import npumux
from rig.tenants import Delayer

MANUAL = Path(__file__).parents[3] / "docs" / "guides" / "scheduling.md"
FAULTY = """
class Faulty(Newest):
    def place(self, stream, now):
        raise KeyError("oops")

class Idle(Newest):
    def choose(self):
        return None
"""
ENTRY_POINTS = """
[npumux.policies]
newest = extras:Newest
faulty = extras:Faulty
idle = extras:Idle
missing = extras:Missing
wrong = builtins:dict
"""


@pytest.fixture(autouse=True)
def _installed(tmp_path, monkeypatch):
    example = re.search(r"```python\n(from npumuxd.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    install_extras(tmp_path, example + FAULTY, ENTRY_POINTS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def test_the_manuals_policy_schedules_a_device(start_npumux):
    daemon = start_npumux("--policy", "newest")
    hog = Delayer(daemon, priority=9).hog()
    Delayer(daemon)
    assert (daemon.devices()[0].policy, hog.row.preemptions) == ("newest", 1)


@pytest.mark.parametrize("name", ["faulty", "idle"])
def test_a_device_whose_policy_fails_goes_back_to_priority(start_npumux, name):
    daemon = start_npumux("--policy", name)
    Delayer(daemon).hog()
    Delayer(daemon, priority=1)
    assert [each.policy for each in daemon.devices()] == [f"priority ({name} failed)", name]


@pytest.mark.parametrize(("name", "cause"), [("missing", "AttributeError"), ("wrong", "not a")])
def test_one_that_cannot_be_loaded_is_refused(npumux_daemon, name, cause):
    done = npumux("policy", name, NPUMUX_DIR=npumux_daemon.directory)
    assert re.search(f"the policy '{name}' cannot be loaded: .*{cause}", done.stderr)
    assert npumux_daemon.devices()[0].policy == "priority"


@pytest.mark.parametrize("flags", [["--simulate"], []])
def test_a_workload_whose_policy_fails_gives_no_figures(tmp_path, flags):
    tenants = '[[tenants]]\nname = "a"\nrequest = { duration = "1ms" }'
    (tmp_path / "w.toml").write_text(f'duration = "200ms"\n{tenants}')
    done = npumux("workload", tmp_path / "w.toml", "--policy", "idle", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert "priority (idle failed)" in done.stderr
