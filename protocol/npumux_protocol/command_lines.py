"""Tells from a command line what a Python interpreter is running."""

import re
from collections.abc import Sequence
from getopt import GetoptError, getopt
from pathlib import PurePath

_INTERPRETER = re.compile(r"python[\d.]*[dmt]?")
_SHORT_OPTIONS = "bBdEhiIOPqRsSuvVxc:m:W:X:"
_LONG_OPTIONS = ["check-hash-based-pycs="]


def python_program(command_lines: Sequence[bytes]) -> str:
    """The script or module that a process runs, or "" if it is not Python or has none.

    The first command line is the process's own, as `/proc` gives it. The second is its parent's,
    after which a worker of `multiprocessing` is named.
    """
    for line in command_lines:
        interpreter, *words = line.decode(errors="replace").removesuffix("\0").split("\0")
        if not _INTERPRETER.fullmatch(PurePath(interpreter).name):
            break
        option, value = _program(words)
        if option != "-c":
            return value
        if not value.startswith("from multiprocessing."):
            break
    return ""


def _program(words: list[str]) -> tuple[str, str]:
    """Python's own options end at `-c` or `-m`, so each longer prefix is tried in turn."""
    for end in range(1, min(len(words), 32) + 1):
        try:
            options, rest = getopt(words[:end], _SHORT_OPTIONS, _LONG_OPTIONS)
        except GetoptError:
            continue
        if options and options[-1][0] in ("-c", "-m"):
            return options[-1]
        if rest:
            return "", "" if rest[0] == "-" else PurePath(rest[0]).name
    return "", ""
