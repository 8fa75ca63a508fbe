import os
import subprocess
import sys
from pathlib import Path

import pytest

SKIPS = {
    "test_marked.py": "@pytest.mark.skip('no root')\ndef test(): pass",
    "test_called.py": "def test(): pytest.skip('no root')",
    "test_imported.py": "pytest.importorskip('nothing_of_the_kind')",
}


@pytest.mark.parametrize(
    ("variables", "summary"),
    [
        ({"CI": ""}, "3 skipped"),
        ({"CI": "true"}, "1 failed, 2 errors"),
        ({"CI": "true", "EXPECTED_SKIPS": "no root"}, "2 skipped, 1 error"),
    ],
)
def test_in_ci_a_skip_fails_unless_it_is_expected(tmp_path, variables, summary):
    for name, text in SKIPS.items():
        (tmp_path / name).write_text(f"import pytest\n{text}\n")
    environment = {"PYTHONPATH": str(Path(__file__).parent), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-prig.skips", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | environment | {"EXPECTED_SKIPS": ""} | variables,
        capture_output=True,
        text=True,
    )
    assert f"= {summary} in " in done.stdout, done.stdout + done.stderr
