"""What the service's files hold: the shipped ones, fitted to this installation."""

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
    """`env` stays in front, since systemd takes fewer characters in a program than in a word."""
    if "=" in python or not python.isprintable():
        raise click.ClickException(
            f"a unit cannot start {python!r}, whose path holds = or an unprintable character "
            "(install npumux under another path)"
        )
    command = _command_line([python, "-P", "-m", "npumuxd"])
    return text.replace(_SHIPPED_COMMAND, f"=/usr/bin/env {command} ")


def without_rules(config: str) -> str:
    """With its `[[users]]` tables commented out, so that the daemon admits nobody else."""
    lines, is_rule = [], False
    for line in config.splitlines(keepends=True):
        if line.startswith("["):
            is_rule = line.startswith("[[users]]")
        lines.append(f"# {line}" if is_rule and line.strip()[:1] not in ("", "#") else line)
    return "".join(lines)


def _command_line(words: Sequence[str]) -> str:
    return " ".join(word if re.fullmatch(r"[\w/.+-]+", word) else _quoted(word) for word in words)


def _quoted(word: str) -> str:
    """See "Command lines" in systemd.service(5)."""
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"}
    return f'"{word.translate(str.maketrans(escapes))}"'
