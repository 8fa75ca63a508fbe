"""Runs programs under `npumux check`, and reads what their `<- kind` comments say it must find."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from .processes import NPUMUX, PATIENCE_SECONDS

BUGS = Path(__file__).resolve().parents[2] / "examples" / "bugs"


def marked(source):
    """The kind and the lines of each finding that the file's comments expect."""
    lines = {}
    for number, text in enumerate(source.read_text().splitlines(), 1):
        if mark := re.search(r"(?://|#) <- ([a-z-]+)$", text):
            lines.setdefault(mark[1], set()).add((source.name, number))
    return {(kind, frozenset(places)) for kind, places in lines.items()}


def sources(folder, pattern):
    return [each for each in sorted((BUGS / folder).glob(pattern)) if each.stem != "prelude"]


def one_after_another(commands):
    return "sh", "-ec", "\n".join(shlex.join(map(str, each)) for each in commands)


class Checked:
    """One run of `npumux check`. A daemon takes long to start, so programs share a run."""

    def __init__(self, folder, *command):
        report = folder / "report.json"
        self.process = subprocess.run(
            [NPUMUX, "check", "--overflow", "--report", report, "--", *command],
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=5 * PATIENCE_SECONDS,
        )
        assert report.exists(), self.process.stderr
        self.findings = {
            (each["kind"], frozenset((Path(at["file"]).name, at["line"]) for at in each["places"]))
            for each in json.loads(report.read_text())["findings"]
        }
