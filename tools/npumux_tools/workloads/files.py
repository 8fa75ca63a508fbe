"""Reads a workload file, and defines the error for whatever is wrong with one or its inputs."""

from pathlib import Path

import click

from npumuxd.config.toml import read_toml

from ..text import printable
from .spec import Workload

WORKLOAD_BYTES = 4 << 20


class WorkloadError(click.ClickException):
    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__("\n".join(map(printable, message.splitlines())))


def read_workload(path: Path) -> Workload:
    try:
        return read_toml(path, Workload, WORKLOAD_BYTES)
    except ValueError as error:
        raise WorkloadError(str(error)) from None
