"""The `npumuxd` command."""

import logging
import os
import resource
import signal
import sys
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from npumux_protocol import locations
from npumux_protocol.chip import CHIPS, DEFAULT_CHIP, parse_chip
from npumux_protocol.limits import DEVICES_PER_DAEMON
from npumux_protocol.settings import parse_floor
from npumux_protocol.sizes import format_size, parse_size

from .config.options import DEFAULT_DEVICES, MOST_THREADS, DeviceOptions, Options
from .scheduler.policies import POLICIES
from .server.directory import Directory, StartError
from .server.server import Server
from .system import linux
from .system.logs import logging_to_stderr
from .system.output import fill_closed_descriptors

log = logging.getLogger(__name__)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--dir",
    "directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where the sockets go.  [default: NPUMUX_DIR, else your own]",
)
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A TOML file of devices, limits and rules. Flags override it, and SIGHUP reloads it.",
)
@click.option("--check", is_flag=True, help="Check the config and the flags, and leave.")
@click.option(
    "--devices",
    type=click.IntRange(1, DEVICES_PER_DAEMON),
    help=f"How many devices.  [default: {DEFAULT_DEVICES}]",
)
@click.option(
    "--chip",
    type=parse_chip,
    metavar="NAME",
    help=f"The chip to simulate: {', '.join(CHIPS)}.  [default: {DEFAULT_CHIP.name}]",
)
@click.option(
    "--memory",
    type=parse_size,
    metavar="SIZE",
    help="Each device's memory, such as 4G.  [default: a share of half the host's]",
)
@click.option(
    "--threads",
    type=click.IntRange(1, MOST_THREADS),
    help=f"CPU threads that compute for each device.  [default: {DeviceOptions.threads}]",
)
@click.option(
    "--policy",
    metavar="NAME",
    help=f"How each device chooses among streams: {', '.join(POLICIES)}, or an installed one."
    f"  [default: {DeviceOptions.policy}]",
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
    help="Take a device back: 1, once commands in flight drain; 2, after a command; 3, midway."
    f"  [default: {DeviceOptions.preempt}]",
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
    directory: Path | None, config: Path | None, check: bool, idle_exit: int | None, **flags: Any
) -> None:
    """Simulate Ascend NPUs and share them among processes. Runs until SIGTERM or SIGINT."""
    read = partial(_read_options, config and config.absolute(), flags)
    try:
        options = read()
        summary = _summary(options)
    except ValueError as error:
        raise _BadOptionsError(str(error)) from None
    if check:
        click.echo(f"{config or 'The command line'} is valid: {summary}")
        return
    if options.is_from_file:
        linux.forbid_dumps()
    # Every segment and engine costs a descriptor.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.umask(0o077)
    path = (directory or locations.named_directory() or locations.user_directory()).absolute()
    with logging_to_stderr():
        try:
            linux.check_host()
            server = Server(options, read, Directory(path), idle_exit and idle_exit * 1_000_000_000)
        except (StartError, linux.UnsupportedHostError) as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            raise click.ClickException(f"the host refused what the daemon needs: {error}") from None
        log.info("serving in %s: %s", path, summary)
        try:
            server.serve()
        except Exception:
            log.exception("stopping, because of a bug in npumuxd")
            sys.exit(1)


class _BadOptionsError(click.ClickException):
    exit_code = 2


def _read_options(config: Path | None, flags: dict[str, Any]) -> Options:
    if config is None:
        return Options().with_flags(**flags)
    from .config.file import read_config  # It is slow to import, and private daemons need none.

    return read_config(config).with_flags(**flags)


def _summary(options: Options) -> str:
    kinds = (
        f"{options.chip.name} with {format_size(device.memory_bytes)} each "
        f"(policy {chosen.policy}, preemption level {chosen.preempt})"
        for chosen, device in zip(options.devices, options.config().devices, strict=True)
    )
    devices = ", ".join(f"{len([*alike])} x {kind}" for kind, alike in groupby(kinds))
    rules = len(options.rules.by_user) + len(options.rules.by_group)
    return devices + f", rules for users and groups: {rules}" * bool(rules)


def main() -> None:
    # If it was started from a shell that has the shim preloaded, the daemon restarts without it.
    environment = locations.without_toolkit(os.environ)
    if environment != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, environment)
    fill_closed_descriptors()
    # These settings are inherited, and the daemon must hear SIGTERM and see exit statuses.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    npumuxd(prog_name="npumuxd")
