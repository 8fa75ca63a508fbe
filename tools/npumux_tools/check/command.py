"""Runs a program and its children to their end on a private daemon, and then reports."""

import os
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click
import psutil

from npumux_protocol import settings
from npumuxd.system.linux import adopt_orphans

from ..client import Client
from ..launch.devices import Choice
from ..launch.run_private import exit_as, private_launcher
from ..outputs import check_writable
from ..text import printable
from ..toolkit import shim_variables
from .report import as_json, as_text
from .suppressions import read_suppressions
from .verdict import Watch

ATTACH_SECONDS = 30
"""How long processes that outlive the program are waited for, while none of them is a tenant."""

_QUIET_SECONDS = 2
_POLL_SECONDS = 0.05
_INTERRUPTS = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}


def checking_variables(environment: Mapping[str, str], overflow: bool) -> dict[str, str]:
    """The variables to add to a tenant's environment to have it checked."""
    # Without its task queue, torch_npu launches from the thread that has the user's frames.
    variables = {settings.CHECK: "overflow" if overflow else "1", "TASK_QUEUE_ENABLE": "0"}
    return variables | {"LD_PRELOAD": shim_variables({**environment, **variables})["LD_PRELOAD"]}


def check(
    command: Sequence[str],
    environment: dict[str, str],
    devices: Choice | None,
    daemon_flags: Sequence[str],
    report: Path | None,
    suppress_file: Path | None,
) -> NoReturn:
    suppressions = read_suppressions(suppress_file) if suppress_file else []
    if report:
        check_writable(report, but_not=suppress_file)
        if report.is_file():
            report.write_text("")  # An earlier run's report must not pass for this one's.
    adopt_orphans()
    with private_launcher(daemon_flags) as launcher:
        directory = launcher.directory
        watch, daemons = Watch(directory), psutil.Process().children()
        status = launcher.run(command, environment, devices)
        left_running = _await_orphans(directory, daemons, is_patient=not os.WIFSIGNALED(status))
        verdict = watch.verdict(suppressions)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS - signal.sigpending())
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        _say(f"warning: the program was ended by signal {number} ({signal.strsignal(number)})")
    if left_running:
        _say(f"warning: what these processes do from now on is not checked: {left_running}")
    click.echo("\n" * bool(verdict.diagnostics) + as_text(verdict), err=True)
    if report and (verdict.diagnostics or not verdict.gaps):
        report.write_text(as_json(verdict))
    if status == 0 and not verdict.is_pass:
        sys.exit(1)
    exit_as(status)


def _await_orphans(directory: Path, daemons: list[psutil.Process], is_patient: bool) -> str:
    """Wait for the processes that outlive the program, and name those that were given up on.

    A tenant is waited for until it ends or we are interrupted. Any other process may be a server
    that never ends, so it has only a while in which to become a tenant.
    """
    began = last_tenant = time.monotonic()
    has_told = False
    while orphans := _name_orphans(daemons):
        now = time.monotonic()
        if _has_tenants(directory):
            last_tenant = now
        if now - began > _QUIET_SECONDS and not has_told:
            if not is_patient:
                break
            _say(f"waiting for what the program left running (Ctrl-C stops waiting): {orphans}")
            has_told = True
        if now - last_tenant > ATTACH_SECONDS or signal.sigtimedwait(_INTERRUPTS, _POLL_SECONDS):
            break
    return orphans


def _name_orphans(daemons: list[psutil.Process]) -> str:
    """A child that has just ended is named once more, as its own children may have been missed."""
    names = []
    for child in psutil.Process().children():
        if child not in daemons:
            with suppress(psutil.Error):
                names.append(f"{child.name()} (pid {child.pid})")
            os.waitpid(child.pid, os.WNOHANG)
    return ", ".join(names)


def _has_tenants(directory: Path) -> bool:
    try:
        with Client(directory) as client:
            return bool(client.status()[1])
    except click.ClickException:
        return False


def _say(text: str) -> None:
    click.echo(f"npumux check: {printable(text)}", err=True)
