"""Checks a command's output files before the work that fills them is done."""

import os
from pathlib import Path

import click


def check_writable(path: Path, but_not: Path | None = None) -> None:
    """Raise a usage error if `path` cannot be written or is `but_not`. It changes no file."""
    if but_not is not None and path.exists() and path.samefile(but_not):
        raise click.UsageError(f"{path} is the input, and would be overwritten")
    if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise click.UsageError(f"cannot write {path}: its folder is missing, or is not yours")
