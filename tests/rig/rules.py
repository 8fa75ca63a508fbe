"""Reads the conformance table, in which each rule is a title and then indented steps.

    @ NAME=value            an environment variable
    a, b = call(1, x)       a call by its name under `acl.rt.` or `acl.`, which must succeed
    call(1) -> 107000       a call that must fail with this code
    check a == 1            a condition
    elsewhere STEP; STEP    in a new thread
    5 times STEP; STEP

Other names are helpers, which `rule_steps.py` and `rule_steps.hpp` both define.
"""

import ast
import re
from pathlib import Path
from typing import NamedTuple

from npumux_protocol.c_api.functions import FUNCTIONS

HAVE_STATUS = {"delay", "copy_two"}
"""The helpers that return one."""

_BY_PYTHON_NAME = {each.python: each for each in FUNCTIONS}
_LINE = re.compile(r"(elsewhere )?(?:(\d+) times )?(.*)")
_STEP = re.compile(r"(?:([\w, ]+) = )?(.*?)(?: -> (\d+))?")


class Check(NamedTuple):
    condition: str


class Call(NamedTuple):
    targets: list[str]
    name: str
    arguments: list[ast.expr]
    code: int

    @property
    def function(self):
        """None for a helper."""
        return _BY_PYTHON_NAME.get(f"rt.{self.name}") or _BY_PYTHON_NAME.get(self.name)


class Line(NamedTuple):
    place: str
    is_elsewhere: bool
    repeats: int
    steps: list[Check | Call]


class Rule(NamedTuple):
    title: str
    environment: dict[str, str]
    lines: list[Line]


def _step(text):
    if text.startswith("check "):
        return Check(text.removeprefix("check "))
    targets, call, code = _STEP.fullmatch(text).groups("")
    call = ast.parse(call, mode="eval").body
    return Call(re.findall(r"\w+", targets), ast.unparse(call.func), call.args, int(code or 0))


def _read(path):
    rules = []
    for number, text in enumerate(path.read_text().splitlines(), 1):
        if text.startswith("    @ "):
            rules[-1].environment.update([text.removeprefix("    @ ").split("=")])
        elif text.startswith(" "):
            elsewhere, repeats, steps = _LINE.fullmatch(text.strip()).groups()
            steps = [*map(_step, steps.split("; "))]
            rules[-1].lines.append(
                Line(f"{path.name}:{number}", bool(elsewhere), int(repeats or 1), steps)
            )
        elif text:
            rules.append(Rule(text, {}, []))
    return rules


RULES = [
    rule
    for path in sorted((Path(__file__).parents[1] / "conformance" / "rules").iterdir())
    for rule in _read(path)
]
