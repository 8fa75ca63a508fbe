"""Types a page's console blocks into a shell, and compares what it prints with the page."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from .pages import CHECKOUT, blocks

RETRY_SECONDS = 60
_END = "end-of-command"
# A number with its unit, or the dash that a table shows when it has no number.
_NUMBER = re.compile(r"\d+([.,]\d+)*( ?(µs|ms|s|B|[KMG]iB)\b)?|(?<!\S)-(?!\S)")


class Shell:
    """One bash process, so that variables and background jobs last from command to command."""

    def __init__(self, folder, environment):
        self._status = 0
        self._process = subprocess.Popen(
            ["bash"],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            os.killpg(self._process.pid, signal.SIGKILL)

    def run(self, command):
        """Returns the command's output and exit status. `$?` is that of the command before."""
        script = f"(exit {self._status}); {{ {command}\n}} </dev/null; echo {_END} $?"
        print(script, file=self._process.stdin, flush=True)
        output = ""
        for line in self._process.stdout:
            text, is_last, status = line.partition(_END)
            output += text
            if is_last:
                self._status = int(status)
                return output, self._status
        raise AssertionError(f"the shell exited at `{command}`:\n{output}")


def replay(page, folder, daemon_directory, *, with_torch=False):
    """Follows the page from top to bottom, in a folder that holds a copy of `examples/`."""
    shutil.copytree(CHECKOUT / "examples", folder / "examples")
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NPUMUX_DIR": str(daemon_directory),
        "COLUMNS": "100",
    }
    environment.pop("TORCH_DEVICE_BACKEND_AUTOLOAD", None)
    with Shell(folder, environment) as shell:
        for block in blocks(page):
            if name := block.marks.get("file"):
                (folder / name).write_text(block.text)
            elif block.is_run and (with_torch or "needs torch" not in block.marks):
                _replay_block(shell, block, f"{page.name}:{block.line}")


def matches(shown, printed, *, numbers_vary=False):
    """Whether the output is as shown, apart from spacing. `...` stands for any text."""

    def normal(text):
        text = re.sub("[─█·]", "", text)  # Rules and bars grow with the values beside them.
        return " ".join((_NUMBER.sub("0", text) if numbers_vary else text).split())

    pieces = (re.escape(normal(piece)) for piece in shown.split("..."))
    return re.fullmatch(".*".join(pieces), normal(printed)) is not None


def _steps(block):
    """Splits a block into commands, each with the output shown below it."""
    before, *parts = re.split(r"^\$ ((?:.*\\\n)*.*)\n", block.text, flags=re.MULTILINE)
    assert not before, f"the console block at line {block.line} must begin with a command"
    return list(zip(parts[::2], parts[1::2], strict=True))


def _replay_block(shell, block, where):
    steps = _steps(block)
    give_up = time.monotonic() + RETRY_SECONDS * ("retry" in block.marks)
    for index, (command, shown) in enumerate(steps):
        may_fail = any(following == "echo $?" for following, _ in steps[index + 1 : index + 2])
        while True:
            printed, status = shell.run(command)
            is_as_shown = matches(shown, printed, numbers_vary="numbers vary" in block.marks)
            if is_as_shown and (status == 0 or may_fail):
                break
            assert time.monotonic() < give_up, (
                f"{where}: `{command}` exited with {status}, and printed:\n{printed}\n"
                f"The page shows:\n{shown}"
            )
