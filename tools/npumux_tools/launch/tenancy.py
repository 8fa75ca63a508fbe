"""Starts tenants on a running daemon. The pytest fixtures and live workloads use this."""

import os
import subprocess
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from signal import SIGKILL
from typing import Any, Self

from npumux_protocol import locations, settings
from npumux_protocol.messages import DeviceStatus, TenantStatus
from npumuxd.system.linux import die_with_parent

from ..client import Client
from ..toolkit import shim_variables

_VARIABLES = {
    "name": settings.NAME,
    "job": settings.JOB,
    "memory": settings.MEMORY,
    "strict": settings.STRICT,
    "devices": settings.VISIBLE_DEVICES,
    **{name: hint.variable for name, hint in settings.HINTS.items()},
}


class Daemon:
    """A running daemon. Leaving the `with` block kills its started tenants and their children."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._started = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._started.close()

    def environment(self, **options: object) -> dict[str, str]:
        """A tenant's environment. It takes `npumux run`'s options, and a list of `devices`."""
        for name in options.keys() - _VARIABLES.keys():
            raise TypeError(f"a tenant has no option {name!r} (it has {', '.join(_VARIABLES)})")
        given = {
            _VARIABLES[name]: _text(each) for name, each in options.items() if each is not None
        }
        settings.read_settings(given, "")
        inherited = {
            name: each for name, each in os.environ.items() if name not in settings.VARIABLES
        }
        directory = {locations.DIRECTORY_VARIABLE: str(self.directory)}
        return {**inherited, **shim_variables(os.environ), **directory, **given}

    def start(self, *command: str | Path, **options: Any) -> subprocess.Popen[Any]:
        """Start a tenant. Options that `environment` lacks go to `Popen`. Pipes carry text."""
        environment = self.environment(**{name: options.pop(name, None) for name in _VARIABLES})
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            command,
            env={**environment, **options.pop("env", {})},
            process_group=0,
            preexec_fn=partial(die_with_parent, os.getpid()),
            **{**pipes, "text": True, **options},
        )
        self._started.callback(_end, process)
        return process

    def run(
        self, *command: str | Path, timeout: float = 60, **options: Any
    ) -> subprocess.CompletedProcess[Any]:
        process = self.start(*command, **options)
        output = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def devices(self) -> list[DeviceStatus]:
        with Client(self.directory) as client:
            return client.status()[0]

    def tenants(self) -> dict[int, TenantStatus]:
        """The attached tenants, by process id."""
        with Client(self.directory) as client:
            return {row.pid: row for row in client.status()[1]}


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(int(value))
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _end(process: subprocess.Popen[Any]) -> None:
    with suppress(BrokenPipeError), process:
        # Once the process has been reaped, its id may belong to another.
        if process.returncode is None:
            os.killpg(process.pid, SIGKILL)
