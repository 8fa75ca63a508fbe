"""`npumux doctor`: checks the installation, the environment and the daemon, and names remedies."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from npumux_protocol import locations, settings
from npumux_protocol.c_api.headers import HEADERS
from npumux_protocol.codes import AclError
from npumux_protocol.limits import HANDSHAKE_SECONDS
from npumux_protocol.sizes import format_size

from ..client import NoAccessError, NoDaemonError, check_host, connect
from ..text import printable
from ..toolkit import shim_variables, toolkit_folder
from .daemons import make_user_directory, private_daemon

_TRIAL_SECONDS = 4 * HANDSHAKE_SECONDS
_TRIAL = """
import acl, sys

def ok(*results):
    if results[-1]:
        sys.exit(acl.get_recent_err_msg())
    return results[0]

ok(acl.init())
ok(acl.rt.set_device(0))
block, host = ok(*acl.rt.malloc(8, 0)), bytes(8)
ok(acl.rt.memset_async(block, 8, 7, 8, 0))
tensors = [acl.create_tensor_desc(3, [2], 2)], [acl.create_data_buffer(block, 8)]  # Two int32s.
ok(acl.op.execute_v2("Add", tensors[0] * 2, tensors[1] * 2, *tensors, 0, 0))
ok(acl.rt.synchronize_stream_with_timeout(0, 10_000))
ok(acl.rt.memcpy(acl.util.bytes_to_ptr(host), 8, block, 8, 2))
if host != bytes([14] * 8):
    sys.exit("a command gave a wrong result (install npumux again)")
"""


def examine() -> bool:
    """Print a line for each check, and return whether all passed."""
    checks = (installation, environment, daemon)
    results = [*map(_report, checks)]
    return all(results) and _report(trial)


def _report(check: Callable[[], str]) -> bool:
    try:
        finding, is_well = check(), True
    except click.ClickException as error:
        finding, is_well = error.message, False
    except OSError as error:
        finding, is_well = str(error), False
    verdict = click.style("ok     ", fg="green") if is_well else click.style("PROBLEM", fg="red")
    click.echo(f"{verdict} {check.__name__}: {printable(finding)}")
    return is_well


def installation() -> str:
    folder = toolkit_folder()
    parts = {f"include/{header.path}" for header in HEADERS}
    parts |= {f"lib64/lib{name}.so" for header in HEADERS for name in header.libraries}
    parts |= {"set_env.sh", "bin/npu-smi", "python/site-packages/acl/__init__.py"}
    if missing := sorted(part for part in parts if not (folder / part).exists()):
        raise click.ClickException(f"{folder} lacks {missing[0]} (install npumux again)")
    return f"the toolkit folder is {folder}"


def environment() -> str:
    check_host()
    try:
        settings.read_settings(os.environ, "")
    except ValueError as error:
        raise click.ClickException(f"{error} (correct it, or unset it)") from None
    folder = toolkit_folder()
    home = os.environ.get("ASCEND_HOME_PATH")
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    first = next((each for each in libraries if os.path.exists(f"{each}/libascendcl.so")), None)
    for name, found, ours in (
        ("ASCEND_HOME_PATH", home, folder),
        ("LD_LIBRARY_PATH", first, folder / "lib64"),
    ):
        if found and Path(found).resolve() != ours.resolve():
            raise click.ClickException(
                f'{name} leads to another toolkit, {found} (run eval "$(npumux env)")'
            )
    return "this shell is under the shim" if first else "programs get the shim from npumux run"


def daemon() -> str:
    try:
        with connect() as client:
            devices, tenants = client.status()
    except NoDaemonError as error:
        if locations.named_directory():
            raise
        make_user_directory()
        if isinstance(error, NoAccessError):
            return "the system's does not admit you, so npumux run will start one of your own"
        return "none is running, and npumux run will start one"
    try:
        visible = settings.visible_devices(os.environ.get(settings.VISIBLE_DEVICES), len(devices))
    except AclError as error:
        raise click.ClickException(error.message) from None
    memory = format_size(devices[0].memory_total)
    return (
        f"{client.directory} has {len(devices)} x {devices[0].chip} with {memory} each, "
        f"{len(visible)} visible here; tenants: {len(tenants)}"
    )


def trial() -> str:
    """Compute on the daemon that is running, if any, and on a new one from this installation.

    The running one may have come from another Python, so it says nothing about this one.
    """
    with suppress(NoDaemonError), connect() as client:
        _run_trial(client.directory)
    with private_daemon() as directory:
        _run_trial(directory)
    return "a program ran a command, and got the right result"


def _run_trial(directory: Path) -> None:
    variables = {locations.DIRECTORY_VARIABLE: str(directory), settings.NAME: "npumux doctor"}
    try:
        done = subprocess.run(
            [sys.executable, "-S", "-P", "-c", _TRIAL],
            env={**os.environ, **shim_variables(os.environ), **variables},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        message = f"a program was not done in {_TRIAL_SECONDS} seconds (restart npumuxd)"
        raise click.ClickException(message) from None
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise click.ClickException(last_line or "a program crashed (install npumux again)")
