"""Runs workload files as the command does."""

import json
from pathlib import Path

from click.testing import CliRunner

from npumux_tools import cli

EXAMPLES = Path(__file__).parents[2] / "examples" / "workloads"


def invoke(path, *flags):
    arguments = ["workload", str(path), *map(str, flags)]
    return CliRunner().invoke(cli.npumux, arguments, catch_exceptions=False)


def tenants_of(output):
    """For each run, its tenants by name."""
    runs = json.loads(output)["runs"]
    return [{each["name"]: each for each in run["tenants"]} for run in runs]


def simulate(path, *flags):
    return tenants_of(invoke(path, "--simulate", "--json", *flags).output)
