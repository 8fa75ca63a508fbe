"""Runs a workload under each policy that is asked for, and each tenant's baseline alone."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from npumux_protocol.settings import split_policy
from npumuxd.plugins.policies import find_policy

from ..text import printable
from . import results
from .arrivals import Member
from .files import WorkloadError, read_times
from .live import Live, check_runnable
from .simulation import check_simulable, simulate
from .spec import Devices, Workload

Backend = Callable[[Workload, list[Member], bool, results.Progress], results.Run]


def run_workload(
    workload: Workload, folder: Path, policies: str | None, is_simulated: bool, is_traced: bool
) -> list[results.Run]:
    variants = _variants(workload.devices, policies) if policies else [workload.devices]
    (check_simulable if is_simulated else check_runnable)(workload)
    members = _members(workload, folder)
    backend: Backend = simulate if is_simulated else Live(workload, folder)
    baselines = [tenant for tenant in workload.tenants if tenant.needs_baseline]
    columns = (
        TextColumn("{task.description:24.24}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
    )
    console, stages = Console(stderr=True), count()
    # A bar that redraws by itself would take a core from what is measured.
    with Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=len(baselines) + len(variants))

        def stage(name: str, devices: Devices, who: list[Member], traces: bool) -> results.Run:
            done = next(stages)

            def progress(fraction: float) -> None:
                bar.update(
                    task, completed=done + fraction, description=printable(name), refresh=True
                )

            progress(0)
            return backend(workload.model_copy(update={"devices": devices}), who, traces, progress)

        alone: dict[str, results.Outcome] = {}
        for tenant in baselines:
            own = [each for each in members if each.tenant is tenant]
            alone |= stage(f"{tenant.name} alone", workload.devices, own, False).outcomes
        runs = [stage(each.policy, each, members, is_traced) for each in variants]
    for run in runs:
        for name, outcome in run.outcomes.items():
            outcome.alone = alone.get(name)
    return runs


def _variants(devices: Devices, policies: str) -> list[Devices]:
    variants: list[Devices] = []
    for text in policies.split(","):
        try:
            name, level = split_policy(text)
            find_policy(name)
        except ValueError as error:
            raise WorkloadError(f"--policy: {error}") from None
        floor = devices.floor if name == devices.policy else None
        variant = devices.model_copy(
            update={"policy": name, "floor": floor, "preempt": level or devices.preempt}
        )
        if dict(variant) not in map(dict, variants):
            variants.append(variant)
    return variants


def _members(workload: Workload, folder: Path) -> list[Member]:
    """Expand each tenant into its copies. Without a `device`, they take the devices in turn."""
    members = []
    for tenant in workload.tenants:
        times = read_times(tenant.arrivals, folder) if tenant.arrivals.csv is not None else []
        for copy in range(tenant.count):
            device = copy % workload.devices.count if tenant.device is None else tenant.device
            members.append(Member(tenant, copy, device, times))
    return members
