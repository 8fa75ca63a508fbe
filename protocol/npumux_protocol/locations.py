"""Where a daemon's files and the toolkit folder are. The shim searches in the same order."""

import os
from collections.abc import Mapping
from pathlib import Path

DIRECTORY_VARIABLE = "NPUMUX_DIR"
LIBZMQ_VARIABLE = "NPUMUX_LIBZMQ"

SYSTEM_DIRECTORY = "/run/npumux"
RUNTIME_SUBDIRECTORY = "npumux"
TEMPORARY_PREFIX = "/tmp/npumux-"

CONTROL_SOCKET = "control"
CHANNEL_FOLDER = "channels"

TOOLKIT_FOLDER = "npumux_toolkit"
FINGERPRINT_FILE = "protocol.fingerprint"
"""In that folder. Reading the tables to hash them would double the time to start a command."""


def named_directory() -> Path | None:
    name = os.environ.get(DIRECTORY_VARIABLE)
    return Path(name) if name else None


def user_directory() -> Path:
    if runtime := os.environ.get("XDG_RUNTIME_DIR"):
        return Path(runtime, RUNTIME_SUBDIRECTORY)
    return Path(f"{TEMPORARY_PREFIX}{os.geteuid()}")


def socket_path(directory_fd: int, name: str) -> str:
    """A path that fits the 107 bytes of a socket address, however deep the directory lies."""
    return f"/proc/self/fd/{directory_fd}/{name}"


def without_toolkit(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment with every path into a toolkit folder taken out."""
    cleaned = dict(environment)
    for variable, value in environment.items():
        entries = value.split(os.pathsep)
        kept = [entry for entry in entries if TOOLKIT_FOLDER not in entry.split(os.sep)]
        if not kept:
            del cleaned[variable]
        elif kept != entries:
            cleaned[variable] = os.pathsep.join(kept)
    return cleaned
