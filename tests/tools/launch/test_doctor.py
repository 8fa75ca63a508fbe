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
