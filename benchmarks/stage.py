"""Puts the two tenants on a private daemon, and measures them."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click

from npumux_tools.daemons import private_daemon
from npumux_tools.tenancy import Daemon
from npumux_tools.workloads.live import ONE_THREAD, sizes_for


class Sizes(NamedTuple):
    service: int
    batch: int


class Program:
    def __init__(self, process: subprocess.Popen[str], role: str) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        self._input, self._output = process.stdin, process.stdout
        self._role = role

    def tell(self, order: object) -> None:
        print(json.dumps(order), file=self._input, flush=True)

    def hear(self) -> Any:
        line = self._output.readline()
        if not line:
            raise click.ClickException(f"the {self._role} program failed, as it says above")
        return json.loads(line)


class Stage(NamedTuple):
    service: Program
    batch: Program
    directory: Path

    def latencies(self, seconds: float, period: float) -> list[float]:
        self.service.tell([seconds, period])
        return list(self.service.hear())

    def throughput(self, seconds: float, queued: int) -> float:
        """Products a second."""
        self._start_batch(queued)
        time.sleep(seconds)
        return self._stop_batch()

    def together(self, seconds: float, period: float, queued: int) -> tuple[list[float], float]:
        self._start_batch(queued)
        return self.latencies(seconds, period), self._stop_batch()

    def _start_batch(self, queued: int) -> None:
        self.batch.tell(queued)
        self.batch.hear()

    def _stop_batch(self) -> float:
        stopped = time.monotonic()
        self.batch.tell("stop")
        ends: list[float] = [end for end in self.batch.hear() if end <= stopped]
        if len(ends) < 2:
            raise click.ClickException("this machine is too busy to time the batch job")
        return (len(ends) - 1) / (ends[-1] - ends[0])


def calibrate(command_seconds: float, product_seconds: float) -> Sizes:
    return Sizes(*sizes_for([command_seconds, product_seconds]))


@contextmanager
def staged(sizes: Sizes) -> Iterator[Stage]:
    with private_daemon(["--devices", "1"]) as directory, Daemon(directory) as daemon:

        def start(role: str, size: int, priority: int) -> Program:
            command = sys.executable, "-B", "-m", "benchmarks.programs", role, str(size)
            return Program(
                daemon.start(*command, name=role, priority=priority, env=ONE_THREAD, stderr=None),
                role,
            )

        service, batch = start("service", sizes.service, 10), start("batch", sizes.batch, 0)
        service.hear()
        batch.hear()
        yield Stage(service, batch, directory)
