import os
import re

from rig.processes import npumux


def test_the_demo_reports_every_scenario_and_cleans_up(tmp_path):
    done = npumux("demo", TMPDIR=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"(alone|none|priority\S*) .*%", done.stdout)
    assert rows == 2 * ["alone", "none", "priority/1", "priority/2", "priority"]
    assert os.listdir(tmp_path) == []
