"""`npumux run`: replaces this process with the program, with the shim preloaded."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

import click

from npumux_protocol import locations

from ..client import NoDaemonError, connect
from .devices import Choice, with_devices


def run(command: Sequence[str], environment: dict[str, str], devices: Choice | None) -> NoReturn:
    if named := locations.named_directory():
        # The program may change its working directory before it attaches.
        environment[locations.DIRECTORY_VARIABLE] = str(named.absolute())
    _hold_daemon(may_start=named is None)
    if devices is not None:
        with connect() as client:
            environment = with_devices(client, devices, environment)
    become(command, environment)


def _hold_daemon(may_start: bool) -> None:
    """Keep a daemon running for the program, and start the user's own if `may_start`.

    Failing to reach one is no error here. A program that never calls ACL needs no daemon, and one
    that does is told by the shim what is wrong.
    """
    try:
        with connect() as client:
            client.hold()
    except NoDaemonError:
        if may_start:
            from .daemons import start_user_daemon

            with start_user_daemon() as client:
                client.hold()
    except click.ClickException:
        pass


def become(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), environment)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        print(f"npumux: cannot run {command[0]!r}: {cause}", file=sys.stderr, flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)
