"""The Python in the docs runs, and prints what its last comment says."""

import re
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
PROGRAMS = [
    pytest.param(program, id=page.name)
    for page in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md")))
    for program in re.findall(r"```python\n(import .*?)```", page.read_text(), re.DOTALL)
    if "import npumux" in program
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_it_prints_what_it_says(daemon, program):
    done = daemon.run(sys.executable, "-c", program)
    assert done.stdout.split() == program.rpartition("# ")[2].split(), done.stderr
