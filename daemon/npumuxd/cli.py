"""The `npumuxd` command."""

import logging
import os
import resource
import sys
from pathlib import Path

import click

from npumux_protocol import locations
from npumux_protocol.limits import DEVICES_PER_DAEMON
from npumux_protocol.settings import parse_floor
from npumux_protocol.sizes import format_size, parse_size

from . import host
from .engine.settings import EngineSettings, Placement
from .policy_names import find_policy
from .runtime.machine import Config, DeviceConfig
from .runtime.rules import Rules
from .scheduler.device import Level
from .scheduler.policies import POLICIES
from .scheduler.policies.priority import Priority
from .server.directory import Directory, StartError
from .server.server import Server

log = logging.getLogger(__name__)


@click.command(context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
@click.option(
    "--dir",
    "directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where the sockets go.  [default: NPUMUX_DIR, else your own]",
)
@click.option(
    "--devices",
    type=click.IntRange(1, DEVICES_PER_DAEMON),
    default=2,
    help="How many devices.",
)
@click.option(
    "--memory",
    type=parse_size,
    metavar="SIZE",
    help="Each device's memory, such as 4G.  [default: a share of half the host's]",
)
@click.option(
    "--threads",
    type=click.IntRange(1, 256),
    default=1,
    help="CPU threads that compute for each device.",
)
@click.option(
    "--policy",
    metavar="NAME",
    default=Priority.name,
    help=f"How each device chooses among streams: {', '.join(POLICIES)}, or an installed one.",
)
@click.option(
    "--floor",
    type=parse_floor,
    metavar="PERCENT",
    help="Under priority, the share of a saturated device that less urgent tenants keep.",
)
@click.option(
    "--preempt",
    type=click.IntRange(1, 3),
    default=3,
    help="Take a device back: 1, once commands in flight drain; 2, after a command; 3, midway.",
)
@click.option(
    "--max-processes",
    type=click.IntRange(1),
    metavar="N",
    help="The most processes on one device. Hardware takes 63.  [default: no limit]",
)
@click.option(
    "--idle-exit",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="Leave once nobody has needed the daemon for this long.",
)
@click.version_option(package_name="npumux")
def npumuxd(
    directory: Path | None,
    devices: int,
    memory: int | None,
    threads: int,
    policy: str,
    floor: float | None,
    preempt: int,
    max_processes: int | None,
    idle_exit: int | None,
) -> None:
    """Simulate Ascend NPUs and share them among processes. Runs until SIGTERM or SIGINT."""
    logging.basicConfig(level=logging.INFO, format="npumuxd: %(message)s")
    try:
        make_policy = find_policy(policy, floor)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="'--policy'") from None
    memory = memory or host.default_device_bytes(devices)
    engines = EngineSettings((Placement(threads),) * devices, host.pinned_bytes(), is_shared=False)
    config = Config(
        devices=(DeviceConfig(memory, make_policy, Level(preempt)),) * devices,
        pinned_bytes=host.pinned_bytes(),
        rules=Rules(os.geteuid()),
        max_processes=max_processes,
    )
    # Every segment and engine costs a descriptor.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.umask(0o077)
    path = (directory or locations.named_directory() or locations.user_directory()).absolute()
    try:
        server = Server(config, engines, Directory(path), idle_exit and idle_exit * 1_000_000_000)
    except StartError as error:
        raise click.ClickException(str(error)) from None
    log.info(
        "serving %d x %s with %s each in %s (policy %s, preemption level %d)",
        *(devices, config.chip, format_size(memory), path, policy, preempt),
    )
    server.serve()


def main() -> None:
    # Started from a shell that is under the shim, the daemon starts over without it.
    environment = locations.without_toolkit(os.environ)
    if environment != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, environment)
    npumuxd(prog_name="npumuxd")
