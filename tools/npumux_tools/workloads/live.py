"""Runs a workload as real processes, on a private daemon."""

import os
import pickle
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from select import select
from typing import Any

import numpy as np

from npumux_protocol.limits import TRACE_SPANS
from npumuxd.server.children import thread_variables

from ..client import Client
from ..launch.daemons import private_daemon
from ..launch.tenancy import Daemon
from ..monitor.trace import Recording
from ..monitor.usage import Usage
from .files import WorkloadError
from .instructions import Instructions
from .latencies import Histogram, Latencies
from .mix import Mix
from .placement import Member
from .results import Progress, Run
from .spec import Devices, Workload
from .values import Varying

ONE_THREAD = thread_variables(1)
MOST_PROCESSES = 128
LONGEST_PRODUCT_NS = 1_000_000_000
ANSWER_SECONDS = 120
_TICK_NS = 500_000_000
_TICK_WITH_COMMANDS_NS = 50_000_000
"""Commands are polled more often, since a tenant's counters vanish when its process exits."""


def check_runnable(mix: Mix) -> None:
    workload = mix.workload
    if len(mix.members) > MOST_PROCESSES:
        raise WorkloadError(f"tenants: over {MOST_PROCESSES} of them need --simulate")
    for index, tenant in enumerate(workload.tenants):
        if tenant.balance == "shortest-queue" and tenant.replicas != 1:
            raise WorkloadError(f"tenants[{index}].balance: shortest-queue needs --simulate")
        is_varying = any(isinstance(step.duration, Varying) for step in tenant.steps)
        if workload.compute and is_varying:
            raise WorkloadError(f"compute: the durations of {tenant.name} must then be fixed")
    if max(_computed(workload), default=0) > LONGEST_PRODUCT_NS:
        raise WorkloadError("compute: a duration may then be at most 1 s (use repeat)")


def sizes_for(seconds: Sequence[float]) -> list[int]:
    """The sides of square matrices whose products take about that long on this CPU."""
    command = [sys.executable, "-P", "-m", f"{__package__}.calibration", *map(str, seconds)]
    return [*map(int, subprocess.check_output(command, env={**os.environ, **ONE_THREAD}).split())]


class Live:
    """Runs a workload live. It calibrates once, so that all its runs compute the same sizes."""

    def __init__(self, workload: Workload, folder: Path) -> None:
        durations = _computed(workload)
        sizes = sizes_for([each / 1e9 for each in durations]) if durations else []
        self._sizes = dict(zip(durations, sizes, strict=True))
        self._folder = folder

    def __call__(self, mix: Mix, is_traced: bool, progress: Progress) -> Run:
        workload, members, folder = mix.workload, mix.members, self._folder.absolute()
        with ExitStack() as stack:
            directory = stack.enter_context(private_daemon(_flags(workload.devices)))
            daemon, client = (
                stack.enter_context(Daemon(directory)),
                stack.enter_context(Client(directory)),
            )
            programs = [_Program(daemon, each) for each in members if each.tenant.command is None]
            commands = [
                _Command(daemon, each, self._folder) for each in members if each.tenant.command
            ]
            for program in programs:
                program.tell(Instructions(program.member, workload, self._sizes, folder))
            for program in programs:
                program.hear()
            watch = _Watch(client, programs, commands, workload.duration, progress)
            before = watch.until(workload.warmup)
            began, recording = watch.now, Recording(client, TRACE_SPANS) if is_traced else None
            after = watch.until(workload.duration)
            run = Run.of(mix, (watch.now - began) / 1e9)
            for device in daemon.devices():
                run.check_policy(device.policy)
            if recording is not None:
                recording.finish()
                run.origin_ns = watch.origin
                run.spans, run.is_trace_cut = recording.spans, bool(recording.dropped)
            for command in commands:
                run.outcomes[command.member.tenant.name].statuses += command.statuses
            tenants: list[_Command | _Program] = [*commands, *programs]
            for each in tenants:
                usage = after.get(each.member.name, Usage()) - before.get(each.member.name, Usage())
                run.outcomes[each.member.tenant.name].add(usage, each.latencies(watch.now))
            return run


class _Program:
    """A tenant process that runs `program.py`, and exchanges pickles with us over its pipes."""

    def __init__(self, daemon: Daemon, member: Member) -> None:
        self.member = member
        command = sys.executable, "-P", "-m", f"{__package__}.program"
        self.process = daemon.start(*command, env=ONE_THREAD, text=False, **_options(member))

    def tell(self, message: object) -> None:
        assert self.process.stdin is not None
        with suppress(BrokenPipeError):  # Its next answer says why.
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()

    def hear(self) -> Any:
        assert self.process.stdout is not None
        if not select([self.process.stdout], [], [], ANSWER_SECONDS)[0]:
            raise WorkloadError(f"{self.member.name}: it gave no answer in {ANSWER_SECONDS} s")
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            assert self.process.stderr is not None
            cause = self.process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise WorkloadError(f"{self.member.name}: {cause or 'its process died'}") from None

    def latencies(self, _: int) -> Latencies:
        latencies: Latencies = self.hear()
        return latencies


@dataclass
class _Command:
    """A tenant that runs the user's own command. That is one request, and it prints to stderr."""

    daemon: Daemon
    member: Member
    folder: Path
    process: subprocess.Popen[Any] | None = None
    ended_at: int | None = None
    statuses: list[int] = field(default_factory=list)

    def poll(self, now: int) -> None:
        tenant = self.member.tenant
        if self.process is None and now >= tenant.start:
            streams = {"stdin": subprocess.DEVNULL, "stdout": 2, "stderr": 2}
            try:
                self.process = self.daemon.start(
                    *tenant.command or (), cwd=self.folder, **streams, **_options(self.member)
                )
            except (OSError, ValueError) as error:
                raise WorkloadError(f"{tenant.name}: cannot run its command: {error}") from None
        elif self.process and self.ended_at is None:
            # The process is not reaped, so that its group's id stays ours to kill later.
            ended = os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            if ended is not None:
                self.ended_at = now
                self.statuses.append(ended.si_status + 128 * (ended.si_code != os.CLD_EXITED))

    def latencies(self, now: int) -> Latencies:
        took = Histogram.of(np.array([(self.ended_at or now) - self.member.tenant.start]))
        return Latencies(finished=took) if self.ended_at else Latencies(unfinished=took)


class _Watch:
    """Starts the run and follows it. It polls the daemon seldom, so as not to disturb it."""

    def __init__(
        self,
        client: Client,
        programs: list[_Program],
        commands: list[_Command],
        duration: int,
        progress: Progress,
    ) -> None:
        self.now = 0
        self._client = client
        self._programs = programs
        self._commands = commands
        self._duration = duration
        self._progress = progress
        self._latest: dict[int, tuple[str, Usage]] = {}
        self.origin = time.monotonic_ns() + 20_000_000
        for program in programs:
            program.tell(self.origin)

    def until(self, end: int) -> dict[str, Usage]:
        """Wait until `end`, or until all tenants have exited, and return each name's usage."""
        tick = _TICK_WITH_COMMANDS_NS if self._commands else _TICK_NS
        while True:
            time.sleep(max(min(end - (time.monotonic_ns() - self.origin), tick), 0) / 1e9)
            self.now = time.monotonic_ns() - self.origin
            if self._commands or self.now >= end:
                self._latest |= {
                    each.id: (each.name, Usage.of(each)) for each in self._client.status()[1]
                }
            for command in self._commands:
                command.poll(self.now)
            for program in self._programs:
                if program.process.poll():
                    program.hear()
            self._progress(self.now / self._duration)
            if self.now >= end or not (
                self._programs or any(each.ended_at is None for each in self._commands)
            ):
                break
        totals = defaultdict[str, Usage](Usage)
        for name, usage in self._latest.values():
            totals[name] += usage
        return totals


def _computed(workload: Workload) -> list[int]:
    steps = (step for tenant in workload.tenants for step in tenant.steps if not step.names_work)
    durations = {step.duration for step in steps if isinstance(step.duration, int)}
    return sorted(durations) if workload.compute else []


def _flags(devices: Devices) -> list[str]:
    floor = devices.floor and devices.floor * 100
    flags = {
        "devices": devices.count,
        "policy": devices.policy,
        "preempt": devices.preempt,
        "floor": floor,
        "memory": devices.memory,
    }
    return [f"--{name}={value}" for name, value in flags.items() if value is not None]


def _options(member: Member) -> dict[str, Any]:
    tenant = member.tenant
    return {
        "name": member.name,
        "devices": member.devices,
        "memory": tenant.memory,
        "priority": tenant.priority,
        "weight": tenant.weight,
        "cap": tenant.cap and tenant.cap * 100,
        "deadline": tenant.deadline and f"{tenant.deadline}ns",
    }
