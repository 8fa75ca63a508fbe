import pytest

from rig.processes import npumux


def test_all_is_well(daemon):
    done = npumux("doctor", NPUMUX_DIR=daemon.directory)
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["ok"] * 4
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"NPUMUX_DIR": "/nonexistent"}, "start one with npumuxd --dir /nonexistent"),
        ({"NPUMUX_PRIORITY": "high"}, "NPUMUX_PRIORITY: 'high' is not a whole number"),
        ({"ASCEND_RT_VISIBLE_DEVICES": "1,0"}, "in rising order"),
        ({"ASCEND_HOME_PATH": "/opt/cann"}, 'eval "$(npumux env)"'),
        ({"NPUMUX_MEMORY": "1K"}, "npumux run --memory"),
    ],
)
def test_a_problem_comes_with_its_remedy(daemon, variables, words):
    done = npumux("doctor", **{"NPUMUX_DIR": daemon.directory, **variables})
    (problem,) = (line for line in done.stdout.splitlines() if line.startswith("PROBLEM"))
    assert (done.returncode, words in problem) == (1, True)


NO_PIDFDS = """
import npumuxd.system.linux
npumuxd.system.linux._SYS_PIDFD_OPEN = 9999  # The kernel answers as Linux 4.19 would.
"""
NO_NUMPY = "import sys; sys.modules['numpy'] = None"
WRONG_SUMS = """
import sys
if 'npumuxd.engine.fork_server' in sys.orig_argv:
    import numpy
    numpy.add = numpy.subtract
"""


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (NO_PIDFDS, "needs Linux 5.3 or later"),
        (NO_NUMPY, "the engines cannot start: import of numpy halted"),
        (WRONG_SUMS, "wrong result"),
    ],
    ids=["old kernel", "cannot start", "cannot compute"],
)
def test_a_broken_installation_is_found_even_beside_a_sound_daemon(daemon, tmp_path, fault, words):
    (tmp_path / "sitecustomize.py").write_text(fault)
    done = daemon.npumux("doctor", PYTHONPATH=tmp_path)
    (problem,) = (line for line in done.stdout.splitlines() if line.startswith("PROBLEM"))
    assert (done.returncode, words in problem) == (1, True), problem


def test_a_python_without_wrappers_for_memfds_and_pidfds_will_do(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import fcntl, os, signal\n"
        "for module in fcntl, os, signal:\n"
        "    for name in dir(module):\n"
        "        if any(word in name.upper() for word in ('MEMFD', 'MFD_', 'PIDFD', '_SEAL')):\n"
        "            delattr(module, name)\n"
    )
    done = npumux("doctor", PYTHONPATH=tmp_path, XDG_RUNTIME_DIR=tmp_path)
    assert done.returncode == 0, done.stdout
