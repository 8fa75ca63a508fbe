"""Runs a workload under each policy that is asked for, and each tenant's baseline alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from ..text import printable
from . import results
from .files import WorkloadError
from .live import Live, check_runnable
from .mix import Mix
from .simulator.simulation import check_simulable, simulate
from .spec import Devices, Workload

Backend = Callable[[Mix, bool, results.Progress], results.Run]
Bar = Callable[[str, float], None]
"""It is told what is being done, and what fraction of all the work is."""


def run_workload(
    workload: Workload, folder: Path, policies: str | None, is_simulated: bool, is_traced: bool
) -> list[results.Run]:
    try:
        variants = distinct([*map(workload.devices.under, policies.split(","))] if policies else [])
    except ValueError as error:
        raise WorkloadError(f"--policy: {error}") from None
    mix = Mix.read(workload, folder)
    (check_simulable if is_simulated else check_runnable)(mix)
    backend: Backend = simulate if is_simulated else Live(workload, folder)
    with progress_bar() as bar:
        return run_mix(mix, variants or [workload.devices], backend, is_traced, bar)


def run_mix(
    mix: Mix, variants: Sequence[Devices], backend: Backend, is_traced: bool, bar: Bar
) -> list[results.Run]:
    baselines = [each.tenant for each in mix.demands if each.tenant.needs_baseline]
    stages = count()

    def stage(name: str, part: Mix, traces: bool) -> results.Run:
        done, total = next(stages), len(baselines) + len(variants)
        bar(name, done / total)
        return backend(part, traces, lambda fraction: bar(name, (done + fraction) / total))

    alone: dict[str, results.Outcome] = {}
    for tenant in baselines:
        own = [each for each in mix.members if each.tenant is tenant]
        alone |= stage(f"{tenant.name} alone", replace(mix, members=own), False).outcomes
    runs = []
    for devices in variants:
        workload = mix.workload.model_copy(update={"devices": devices})
        runs.append(stage(devices.policy, replace(mix, workload=workload), is_traced))
        for name, outcome in runs[-1].outcomes.items():
            outcome.alone = alone.get(name)
    return runs


def distinct(variants: Sequence[Devices]) -> list[Devices]:
    return [*{each.label: each for each in variants}.values()]


@contextmanager
def progress_bar() -> Iterator[Bar]:
    """A bar on a terminal's stderr. One that redrew by itself would disturb what is measured."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description:36.36}", markup=False), BarColumn()
    with Progress(
        *columns,
        TaskProgressColumn(),
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda name, fraction: bar.update(
            task, completed=fraction, description=printable(name), refresh=True
        )
