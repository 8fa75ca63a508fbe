"""`npumux check`, from a program to its report and exit status."""

import json
import subprocess
import sys

import pytest

from npumux_tools.toolkit import toolkit_folder
from rig.processes import npumux

RACE = """\
import os, acl
acl.rt.set_device(0)
first, second = acl.rt.create_stream()[0], acl.rt.create_stream()[0]
block = acl.rt.malloc(64, 0)[0]
for _ in range(3):
    acl.rt.memset_async(block, 64, 1, 64, first)
    acl.rt.memset_async(block, 64, 2, 64, second)  # \x1b[2J
    acl.rt.synchronize_device()
"""
RACE_IN_C = """\
#include <acl/acl.h>
#include <algorithm>
int main() {
  void* block;
  aclrtStream streams[2];
  aclrtSetDevice(0);
  aclrtMalloc(&block, 64, ACL_MEM_MALLOC_HUGE_FIRST);
  std::for_each_n(streams, 2, [](aclrtStream& each) { aclrtCreateStream(&each); });
  aclrtMemsetAsync(block, 64, 1, 64, streams[0]);
  aclrtMemsetAsync(block, 64, 2, 64, streams[1]);
  return 0;
}
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Runs the command in a folder with race.py. Returns its outcome and the report's findings."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "race.py").write_text(RACE)

    def run(*arguments):
        done = npumux("check", "--report", "report.json", *arguments)
        report = (tmp_path / "report.json").read_text()
        return done, json.loads(report)["findings"] if report else None

    return run


def test_a_finding_is_listed_once_with_its_lines_even_from_an_orphan(check, tmp_path):
    done, findings = check("sh", "-c", f"{sys.executable} race.py > /dev/null 2>&1 &")
    places = [{"file": str(tmp_path / "race.py"), "line": line} for line in (6, 7)]
    message = findings[0]["message"]
    assert findings == [{"kind": "race", "message": message, "count": 3, "places": places}]
    assert done.returncode == 1
    for text in (f"race: {message} (seen 3 times)", "--> race.py:6", "second)  # \\x1b[2J"):
        assert text in done.stderr
    assert "\x1b" not in done.stderr


def test_the_last_launch_before_a_sudden_exit_is_checked_and_the_status_kept(check, tmp_path):
    (tmp_path / "race.py").write_text(RACE.replace("acl.rt.synchronize_device()", "os._exit(7)"))
    done, findings = check(sys.executable, "race.py")
    assert (done.returncode, [each["kind"] for each in findings]) == (7, ["race"])


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_native_code_is_placed_by_its_debug_information(check, tmp_path, debug):
    (tmp_path / "race.cpp").write_text(RACE_IN_C)
    paths = [f"-I{toolkit_folder()}/include", f"-L{toolkit_folder()}/lib64"]
    subprocess.run(
        ["c++", "-std=c++17", "-O2", debug, "race.cpp", *paths, "-lascendcl"], check=True
    )
    done, [finding] = check("./a.out")
    places = [("race.cpp", 9), ("race.cpp", 10)] if debug == "-g" else [("a.out", 0)] * 2
    assert finding["places"] == [{"file": str(tmp_path / f), "line": n} for f, n in places]
    assert ("build with -g" in done.stderr) == (debug == "-g0")


def test_suppressed_findings_pass_and_unused_entries_are_named(check, tmp_path):
    (tmp_path / "known").write_text("race race.py:7\nfreed race.py\n")
    done, findings = check("--suppress", "known", sys.executable, "race.py")
    assert (done.returncode, findings) == (0, [])
    assert "matched nothing: known:2: freed race.py" in done.stderr
    assert "no findings (1 suppressed)" in done.stderr


def test_a_program_that_uses_no_npu_is_not_said_to_be_clean(check):
    done, _ = check("true")
    assert done.returncode == 0
    assert "nothing was checked" in done.stderr
    assert "no findings" not in done.stderr


def test_a_daemon_that_died_is_no_pass_and_leaves_no_report(check, tmp_path):
    (tmp_path / "report.json").write_text('{"findings": []}')
    program = (
        "import psutil; me = psutil.Process(); "
        "[each.kill() for each in me.parent().children() if each != me]"
    )
    done, findings = check(sys.executable, "-c", program)
    assert (done.returncode, findings) == (1, None)
    assert "the daemon was lost" in done.stderr


def test_the_chip_and_strictness_reach_the_program(check):
    program = "import acl, os; print(acl.get_soc_name(), os.environ['NPUMUX_STRICT'])"
    done, _ = check("--chip", "ascend310p3", "--strict", sys.executable, "-c", program)
    assert done.stdout == "Ascend310P3 1\n"
    assert "--chip needs --private" in npumux("run", "--chip", "Ascend310P3", "true").stderr
    assert "Ascend910B4" in npumux("run", "--private", "--chip", "H100", "true").stderr


def test_the_fixture_fails_a_test_for_its_own_findings_alone(npumux_daemon, tmp_path):
    (tmp_path / "race.py").write_text(RACE)
    for _ in range(2):
        with pytest.raises(pytest.fail.Exception, match=r"(?s)seen 3 times.*race\.py:7"):
            npumux_daemon.check(sys.executable, tmp_path / "race.py")
    clean = "import acl; acl.rt.set_device(0); print('ok')"
    assert npumux_daemon.check(sys.executable, "-c", clean).stdout == "ok\n"
    with pytest.raises(pytest.fail.Exception, match="exit status was 3"):
        npumux_daemon.check(sys.executable, "-c", f"{clean}; exit(3)")
    with pytest.raises(pytest.fail.Exception, match="nothing was checked"):
        npumux_daemon.check("true")
