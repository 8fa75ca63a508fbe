import subprocess
import sys
from pathlib import Path

from rig.processes import NPUMUX


def test_correct_pytorch_code_has_no_findings():
    program = Path(__file__).with_name("correct_habits.py")
    command = NPUMUX, "check", "--", sys.executable, "-B", program
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "no findings" in done.stderr
