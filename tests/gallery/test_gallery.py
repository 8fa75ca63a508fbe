"""Each C and pyACL bug in examples/bugs is found at its marked lines, and no fix is."""

import sys
from pathlib import Path

import pytest

from npumux_protocol.findings import FindingKind
from rig.gallery import Checked, marked, one_after_another, sources
from rig.native import Native

SOURCES = [*sources("c", "*.c"), *sources("pyacl", "*.py")]
PYTHON = (sys.executable, "-B")


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    native = Native(tmp_path_factory.mktemp("gallery"), sanitizer=None)
    return [
        (native.build(each, flags=["-g"]),) if each.suffix == ".c" else (*PYTHON, each)
        for each in SOURCES
    ]


def test_bugs_are_found_and_fixes_are_not_whether_the_device_is_idle_or_busy(commands, tmp_path):
    expected = set().union(*map(marked, SOURCES))
    assert len(expected) == len(SOURCES) >= 20
    assert {kind for kind, _ in expected} == set(FindingKind)

    for load in ((), (*PYTHON, Path(__file__).with_name("busy.py"))):
        bugs = Checked(tmp_path, *load, *one_after_another(commands))
        assert (bugs.process.returncode, bugs.findings) == (1, expected), bugs.process.stderr
        fixes = Checked(
            tmp_path, *load, *one_after_another((*each, "--fixed") for each in commands)
        )
        assert (fixes.process.returncode, fixes.findings) == (0, set()), fixes.process.stderr
