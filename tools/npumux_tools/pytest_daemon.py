"""The daemon that the pytest fixtures give to a test."""

import subprocess
from pathlib import Path
from typing import Any

import click
import pytest

from .check.command import checking_variables
from .check.report import as_text
from .check.suppressions import read_suppressions
from .check.verdict import Watch
from .client import Client
from .launch.tenancy import Daemon


class FixtureDaemon(Daemon):
    """A private daemon, which can also check tenants and inject faults."""

    def inject(
        self,
        fault: str,
        tenant: subprocess.Popen[Any] | int | str = "",
        *,
        device: int | None = None,
        at: int | None = None,
    ) -> None:
        """Do as `npumux inject`. A tenant is an id, a name, or what `start` returned."""
        if isinstance(tenant, subprocess.Popen):
            row = self.tenants().get(tenant.pid)
            if row is None:
                raise ValueError(f"process {tenant.pid} has not attached yet, or has ended")
            tenant = row.id
        with Client(self.directory) as client:
            client.order("inject", str(tenant), fault=fault, device=device, at=at)

    def check(
        self,
        *command: str | Path,
        overflow: bool = False,
        suppress: str | Path | None = None,
        **options: Any,
    ) -> subprocess.CompletedProcess[Any]:
        """Run a tenant as `run` does, but under the checker.

        The test fails if there is a finding, if the tenant fails, or if it never uses an NPU.
        """
        __tracebackhide__ = True
        suppressions = read_suppressions(Path(suppress)) if suppress else []
        watch = Watch(self.directory)
        variables = options.pop("env", {})
        variables = {**variables, **checking_variables(self.environment() | variables, overflow)}
        done = self.run(*command, env=variables, **options)
        verdict = watch.verdict(suppressions)
        text = click.unstyle(as_text(verdict))
        if done.returncode:
            text += f"\n\nThe program's exit status was {done.returncode}.\n{done.stderr or ''}"
        if done.returncode or not verdict.is_pass or not verdict.has_had_tenant:
            pytest.fail(text, pytrace=False)
        return done
