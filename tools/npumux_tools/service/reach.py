"""Checks that the system service, with its own account and sandbox, can read an installation."""

import stat
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import click

from ..toolkit import toolkit_folder

# The folders that the unit's ProtectHome and PrivateTmp hide.
HIDDEN = tuple(map(Path, ("/home", "/root", "/run/user", "/tmp", "/var/tmp")))
_PACKAGES = ("npumuxd", "npumux_protocol", "numpy", "zmq")


def installation_paths() -> list[Path]:
    """The interpreter, its library, the packages and the toolkit folder."""
    origins = (spec.origin for spec in map(find_spec, _PACKAGES) if spec and spec.origin)
    return [*map(Path, (sys.executable, sys.base_prefix, *origins)), toolkit_folder()]


def check_reach(paths: Iterable[Path], hidden: Iterable[Path] = HIDDEN) -> None:
    needed = [each for path in paths for each in (path, path.resolve())]
    for folder in hidden:
        for path in needed:
            if path.is_relative_to(folder):
                raise click.ClickException(
                    f"the service needs {path}, and its sandbox hides {folder} (run "
                    "/usr/bin/python3 -m venv /opt/npumux and install npumux there, or use --user)"
                )
    for path in needed:
        for folder in reversed(path.parents):
            _check_open(path, folder, stat.S_IXOTH, "o+x")
        is_entered = path.stat().st_mode & stat.S_IXUSR
        _check_open(path, path, stat.S_IROTH | (stat.S_IXOTH if is_entered else 0), "-R o+rX")


def _check_open(path: Path, step: Path, bits: int, change: str) -> None:
    if step.stat().st_mode & bits != bits:
        raise click.ClickException(
            f"the service needs {path}, and {step} is closed to its account "
            f"(open it with chmod {change}, or install npumux again under umask 022)"
        )
