"""Builds C and C++ programs against a toolkit folder, as the README says to, and runs them."""

import os
import platform
import subprocess
from contextlib import contextmanager
from pathlib import Path

from npumux_tools.toolkit import toolkit_folder

from .processes import PATIENCE_SECONDS

_SUPPRESSIONS = Path(__file__).with_name("libzmq.supp")
_CHECKOUT = Path(__file__).parents[2]


class Native:
    def __init__(self, folder, sanitizer):
        self._folder = folder
        self._flags = [f"-fsanitize={sanitizer}", "-g1"] if sanitizer else []
        # Older sanitizers cannot cope with as much address randomisation as newer kernels do.
        self._launcher = (
            ["setarch", platform.machine(), "-R"] if sanitizer and _may_fix_addresses() else []
        )
        self.toolkit = (
            _CHECKOUT / "build" / sanitizer / "npumux_toolkit" if sanitizer else toolkit_folder()
        )

    def build(self, source, libraries=("ascendcl", "nnopbase", "opapi"), flags=()):
        program = self._folder / "-".join([source.stem, *libraries])
        language = ["-x", "c", "-std=gnu11"] if source.suffix == ".c" else ["-std=c++17"]
        flags = [
            *flags,
            "-Wall",
            "-Wextra",
            "-Werror",
            "-pthread",
            f"-I{self.toolkit}/include",
            *self._flags,
        ]
        links = [f"-L{self.toolkit}/lib64", *(f"-l{name}" for name in libraries)]
        if not program.exists():
            subprocess.run(["c++", *language, *flags, source, "-o", program, *links], check=True)
        return program

    def run(self, daemon, *command, **variables):
        """Returns the output of a program that must succeed, and write nothing to stderr."""
        with self.start(daemon, *command, **variables) as process:
            output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        assert (process.returncode, errors) == (0, ""), errors
        return output

    @contextmanager
    def start(self, daemon, *command, **variables):
        environment = {
            **os.environ,
            "NPUMUX_DIR": str(daemon.directory),
            "LD_LIBRARY_PATH": str(self.toolkit / "lib64"),
            "TSAN_OPTIONS": f"atexit_sleep_ms=0 suppressions={_SUPPRESSIONS}",
            **variables,
        }
        with subprocess.Popen(
            [*self._launcher, *map(str, command)],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        ) as process:
            try:
                yield process
            finally:
                process.kill()


def _may_fix_addresses():
    trial = subprocess.run(f"setarch {platform.machine()} -R true", shell=True, capture_output=True)
    return trial.returncode == 0
