"""The toolkit folder, and the environment that puts a program under the shim."""

import os
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import click

from npumux_protocol.locations import TOOLKIT_FOLDER, without_toolkit
from npumux_protocol.settings import CHECK


def toolkit_folder() -> Path:
    spec = find_spec(TOOLKIT_FOLDER)
    for folder in map(Path, (spec and spec.submodule_search_locations) or ()):
        if (folder / "lib64" / "libnpumux.so").exists():
            return folder
    raise click.ClickException("npumux is installed without its native shim (install it again)")


def shim_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to add to `environment` to preload the shim. Adding them twice is harmless."""
    folder = toolkit_folder()
    lib64, libraries = folder / "lib64", ["libnpumux.so"]
    if environment.get(CHECK, "") not in ("", "0"):
        # It lets system calls work on the pinned pages that a checked tenant protects.
        libraries.insert(0, "libnpumux_check.so")
    prepended: dict[str, Sequence[str | Path]] = {
        # LD_PRELOAD splits at spaces, so such a path is left for LD_LIBRARY_PATH to find.
        "LD_PRELOAD": libraries if " " in str(folder) else [lib64 / each for each in libraries],
        "LD_LIBRARY_PATH": [lib64],
        "PYTHONPATH": [folder / "python" / "site-packages"],
        "PATH": [folder / "bin", folder / "tools" / "profiler" / "bin"],
    }
    variables = dict.fromkeys(("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"), str(folder))
    variables["ASCEND_OPP_PATH"] = str(folder / "opp")
    outside = {"PATH": os.defpath, **without_toolkit(environment)}
    for name, entries in prepended.items():
        others = [each for each in outside.get(name, "").split(os.pathsep) if each]
        variables[name] = os.pathsep.join(dict.fromkeys([*map(str, entries), *others]))
    return variables
