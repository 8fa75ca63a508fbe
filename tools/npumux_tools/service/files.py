"""The contents of the service's files: the shipped ones, adapted to this installation."""

import re
from collections.abc import Sequence

import click

from ..toolkit import toolkit_folder

_SHIPPED_COMMAND = "=/usr/bin/env npumuxd "


def shipped(name: str) -> str:
    path = toolkit_folder() / "share" / "systemd" / name
    try:
        return path.read_text()
    except FileNotFoundError:
        raise click.ClickException(f"{path} is missing (install npumux again)") from None


def unit(text: str, python: str) -> str:
    """Make a shipped unit start the daemon with this Python.

    The command still begins with `env`, because systemd allows fewer characters in a program's path
    than in an argument.
    """
    if "=" in python or not python.isprintable():
        raise click.ClickException(
            f"a unit cannot start {python!r}, whose path holds = or an unprintable character "
            "(install npumux under another path)"
        )
    command = _command_line([python, "-P", "-m", "npumuxd"])
    return text.replace(_SHIPPED_COMMAND, f"=/usr/bin/env {command} ")


def without_rules(config: str) -> str:
    """The config with its `[[users]]` tables commented out, so that it admits no other user."""
    lines, is_rule = [], False
    for line in config.splitlines(keepends=True):
        if line.startswith("["):
            is_rule = line.startswith("[[users]]")
        lines.append(f"# {line}" if is_rule and line.strip()[:1] not in ("", "#") else line)
    return "".join(lines)


def _command_line(words: Sequence[str]) -> str:
    return " ".join(word if re.fullmatch(r"[\w/.+-]+", word) else _quoted(word) for word in words)


def _quoted(word: str) -> str:
    """Quote a word as "Command lines" in systemd.service(5) describes."""
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"}
    return f'"{word.translate(str.maketrans(escapes))}"'
