"""The toolkit folder, and the environment that puts a program under the shim."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import click

from npumux_protocol.locations import TOOLKIT_FOLDER, without_toolkit


def toolkit_folder() -> Path:
    spec = find_spec(TOOLKIT_FOLDER)
    for folder in map(Path, (spec and spec.submodule_search_locations) or ()):
        if (folder / "lib64" / "libnpumux.so").exists():
            return folder
    raise click.ClickException("npumux is installed without its native shim (install it again)")


def preloaded(library: str) -> str:
    """The entry of `LD_PRELOAD` for one of the toolkit's libraries."""
    path = str(toolkit_folder() / "lib64" / library)
    # LD_PRELOAD splits at spaces, so such a path is left for LD_LIBRARY_PATH to find.
    return library if " " in path else path


def shim_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to add to `environment` to preload the shim. Adding them twice is harmless."""
    folder = toolkit_folder()
    prepended = {
        "LD_PRELOAD": preloaded("libnpumux.so"),
        "LD_LIBRARY_PATH": folder / "lib64",
        "PYTHONPATH": folder / "python" / "site-packages",
        "PATH": folder / "bin",
    }
    variables = dict.fromkeys(("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"), str(folder))
    variables["ASCEND_OPP_PATH"] = str(folder / "opp")
    outside = {"PATH": os.defpath, **without_toolkit(environment)}
    for name, entry in prepended.items():
        others = [each for each in outside.get(name, "").split(os.pathsep) if each]
        variables[name] = os.pathsep.join(dict.fromkeys([str(entry), *others]))
    return variables
