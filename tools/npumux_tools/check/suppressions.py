"""The suppression file, which silences known findings. Each line is a kind and a place."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import click

from npumux_protocol.findings import FindingKind

from ..text import printable
from .diagnostics import Diagnostic
from .places import Place

_COMMENT = re.compile(r"(^|\s)#.*")
_ENTRY = re.compile(r"(?P<kind>[^\s:]*)[\s:]*(?P<pattern>.*?)(\s*:\s*(?P<line>\d{1,9}))?")


class Suppression(NamedTuple):
    origin: str
    """Where it is written, and how."""
    kind: str
    pattern: str
    """A glob for an operation's name, or for the end of a path."""
    line: int | None

    def matches(self, diagnostic: Diagnostic) -> bool:
        """It is enough that it names one of the calls, or any frame of that call's stack."""
        return self.kind in ("*", diagnostic.kind) and (
            not self.pattern
            or any(
                (self.line is None and fnmatchcase(call.operation, self.pattern))
                or any(map(self._names, call.stack))
                for call in diagnostic.calls
            )
        )

    def _names(self, place: Place) -> bool:
        pattern = self.pattern.removeprefix("./") + "*" * self.pattern.endswith("/")
        return self.line in (None, place.line) and (
            fnmatchcase(place.file, pattern) or fnmatchcase(place.file, f"*/{pattern}")
        )


def read_suppressions(path: Path) -> list[Suppression]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise _refusal(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise _refusal(f"{path} is not UTF-8 text (save it as that)") from None
    entries = (_COMMENT.sub("", line).strip() for line in text.split("\n"))
    return [_parse(entry, f"{path}:{number}") for number, entry in enumerate(entries, 1) if entry]


def _parse(entry: str, where: str) -> Suppression:
    match = _ENTRY.fullmatch(entry)
    assert match, "every part of the expression is optional"
    kind = match["kind"].lower()
    if kind not in ("*", *FindingKind):
        raise _refusal(
            f"{where}: {match['kind']!r:.80} is not a kind of finding. Begin the line with "
            f"{', '.join(FindingKind)} or *, as in: race train.py:41"
        )
    line = int(match["line"]) if match["line"] else None
    return Suppression(f"{where}: {entry}", kind, match["pattern"], line)


def _refusal(message: str) -> click.UsageError:
    return click.UsageError(printable(message))
