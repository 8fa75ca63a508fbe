"""Runs workload files as the command does."""

import json
from pathlib import Path

from click.testing import CliRunner

from npumux_tools import cli

EXAMPLES = Path(__file__).parents[2] / "examples" / "workloads"


def invoke(path, *flags, command="workload"):
    arguments = [command, str(path), *map(str, flags)]
    return CliRunner().invoke(cli.npumux, arguments, catch_exceptions=False)


def tenants_of(output):
    """For each run, its tenants by name."""
    runs = json.loads(output)["runs"]
    return [{each["name"]: each for each in run["tenants"]} for run in runs]


def simulate(path, *flags):
    return tenants_of(invoke(path, "--simulate", "--json", *flags).stdout)


def tenant(name="a", **keys):
    """A `[[tenants]]` table. Each value is TOML."""
    keys = {"name": f'"{name}"', "request": '{ duration = "1ms" }', **keys}
    return "\n[[tenants]]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


def kernel_details(*kernels):
    """A profile as torch_npu writes it, of (start, length, name, stream, step) in microseconds."""
    rows = ["Step Id,Stream ID,Name,Start Time(us),Duration(us),Input Shapes"]
    for start, length, *more in kernels:
        name, stream, step = *more, *("MatMul", 2, 1)[len(more) :]
        at = 1_736_413_971_558_000 + start
        rows.append(f'{step},{stream},{name},"{at}.001\t",{length},"""8,4;4,8"""')
    return "\n".join(rows) + "\n"
