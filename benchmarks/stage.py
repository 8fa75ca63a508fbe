"""A private daemon, and the programs that are measured on it."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from npumux_tools.launch.daemons import private_daemon
from npumux_tools.launch.tenancy import Daemon
from npumux_tools.toolkit import toolkit_folder
from npumux_tools.workloads.live import ONE_THREAD

EXAMPLES = Path(__file__).parents[1] / "examples"


def line_from(process: subprocess.Popen[str]) -> str:
    if not process.stdout or not (line := process.stdout.readline()):
        raise click.ClickException(f"{process.args!r} failed, as it says above")
    return str(line)


class Program:
    """A module of `programs`, whose functions are called from here."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.hear()

    def ask(self, *call: object) -> Any:
        print(json.dumps(call), file=self.process.stdin, flush=True)
        return self.hear()

    def trial(self, *call: object) -> Callable[[], Any]:
        return partial(self.ask, *call)

    @contextmanager
    def running(self, *call: object) -> Iterator[list[float]]:
        """For a function that runs until it is told to stop. Gives the times when steps ended."""
        ends: list[float] = []
        self.ask(*call)
        yield ends
        ends += self.ask()

    def hear(self) -> Any:
        return json.loads(line_from(self.process))


class Stage(Daemon):
    def python(self, *arguments: str | Path, **options: Any) -> subprocess.Popen[str]:
        command = sys.executable, "-B", *arguments
        variables = {**ONE_THREAD, **options.pop("env", {})}
        return self.start(*command, env=variables, stderr=None, **options)

    def program(self, module: str, *arguments: object, **options: Any) -> Program:
        name = f"benchmarks.programs.{module}"
        return Program(self.python("-m", name, *map(str, arguments), **options))

    def build(self, name: str) -> Path:
        """One of the C programs."""
        program, toolkit = self.directory / name, toolkit_folder()
        source = Path(__file__).with_name("programs") / f"{name}.c"
        flags = [f"-I{toolkit}/include", f"-L{toolkit}/lib64", "-lascendcl"]
        subprocess.run(["cc", "-O2", source, "-o", program, *flags], check=True)
        return program

    def number(self, *command: str | Path) -> float:
        """What a program prints."""
        return float(subprocess.check_output(command, env=self.environment(), timeout=60))


@contextmanager
def staged(*flags: str) -> Iterator[Stage]:
    with private_daemon(["--devices", "1", *flags]) as directory, Stage(directory) as stage:
        yield stage
