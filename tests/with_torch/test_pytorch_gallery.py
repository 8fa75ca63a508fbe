"""Each torch_npu bug in examples/bugs is found at its marked lines, and no fix is."""

import sys
from pathlib import Path

from rig.gallery import Checked, marked, sources

SOURCES = sources("pytorch", "*.py")
FORK_EACH = (sys.executable, "-B", Path(__file__).with_name("fork_each.py"))


def test_the_bugs_are_found(tmp_path):
    bugs = Checked(tmp_path, *FORK_EACH, *SOURCES)
    assert bugs.findings == set().union(*map(marked, SOURCES)), bugs.process.stderr


def test_the_fixes_are_not(tmp_path):
    fixes = Checked(tmp_path, *FORK_EACH, "--fixed", *SOURCES)
    assert (fixes.process.returncode, fixes.findings) == (0, set()), fixes.process.stderr
    assert fixes.process.stdout.count(".py 0\n") == len(SOURCES), fixes.process.stderr
