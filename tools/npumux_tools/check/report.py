"""Writes a verdict out: as text for people, and as JSON for programs."""

import json
import linecache
import os
import shutil
from collections.abc import Iterator

from click import style

from ..text import printable
from .diagnostics import Call, Diagnostic
from .places import Place, users_part
from .verdict import Verdict

_DEEDS = {"write": "written", "free": "freed"}
_CALLERS_SHOWN = 3
_SOURCE_COLUMNS = 160


def as_json(verdict: Verdict) -> str:
    findings = [
        {
            "kind": each.kind,
            "message": each.message,
            "count": each.times,
            "places": [
                {"file": place.file, "line": place.line}
                for call in each.calls
                if (place := call.place)
            ],
        }
        for each in verdict.diagnostics
    ]
    return json.dumps({"findings": findings}, indent=2) + "\n"


def as_text(verdict: Verdict) -> str:
    """The text has colours, which `click.echo` takes out unless it writes to a terminal."""
    paragraphs = ["\n".join(_paragraph(each)) for each in verdict.diagnostics]
    closing = [f"npumux check: {printable(line)}" for line in _closing_lines(verdict)]
    return "\n\n".join([*paragraphs, "\n".join(closing)])


def _paragraph(diagnostic: Diagnostic) -> Iterator[str]:
    repeats = f" (seen {diagnostic.times:,} times)" * (diagnostic.times > 1)
    kind = style(printable(diagnostic.kind), fg="red", bold=True)
    yield kind + style(f": {printable(diagnostic.message)}", bold=True) + repeats
    margin = max((len(str(call.place.line)) for call in diagnostic.calls if call.place), default=1)
    for call in diagnostic.calls:
        yield from _excerpt(call, margin + 1)
    if diagnostic.advice:
        first, *others = map(printable, diagnostic.advice.split("\n"))
        yield f"{_gutter('', margin + 1, '=')} help: {first}"
        yield from (" " * (margin + 10) + each for each in others)


def _excerpt(call: Call, margin: int) -> Iterator[str]:
    """Where the call is, its line of source, what it did, and how the program got there."""
    place, *callers = users_part(call.stack) or [Place("", 0)]
    deed = _DEEDS.get(call.role, call.role)
    label = printable(" by ".join(filter(None, (deed, call.operation))))
    arrow = style("-->".rjust(margin + 3), fg="blue", bold=True)
    if source := _source(place):
        yield f"{arrow} {_name(place)}"
        yield f"{_gutter(str(place.line), margin)} {source}"
        yield f"{_gutter('', margin)} " + style(f"{'^' * len(source)} {label}", fg="red")
    elif place.file:
        yield f"{arrow} {_name(place)}: {label}"
    else:
        yield f"{arrow} {label}"
    for caller in callers[:_CALLERS_SHOWN]:
        yield f"{_gutter('', margin)} called from {_name(caller)}"


def _gutter(number: str, margin: int, mark: str = "|") -> str:
    return style(f"{number:>{margin}} {mark}", fg="blue", bold=True)


def _name(place: Place) -> str:
    try:
        file = place.file.removeprefix(os.path.join(os.getcwd(), ""))
    except FileNotFoundError:  # The program has removed the working directory.
        file = place.file
    return printable(f"{file}:{place.line}" if place.line else f"{file}+{place.address:#x}")


def _source(place: Place) -> str:
    if not place.line or not os.path.isfile(place.file):
        return ""
    linecache.checkcache(place.file)
    text = printable(linecache.getline(place.file, place.line).strip().replace("\t", " "))
    return text if len(text) <= _SOURCE_COLUMNS else text[:_SOURCE_COLUMNS] + "..."


def _closing_lines(verdict: Verdict) -> Iterator[str]:
    places = (call.place for each in verdict.diagnostics for call in each.calls)
    for binary in sorted({place.file for place in places if place and not place.line}):
        if shutil.which("addr2line"):
            yield f"note: {binary} has no debug information (build with -g to see lines)"
        else:
            yield f"note: install binutils, whose addr2line finds the lines of {binary}"
    for each in verdict.unused_suppressions:
        yield f"note: this suppression matched nothing: {each.origin}"
    for gap in verdict.gaps:
        yield f"error: the check is incomplete: {gap}"
    count, suppressed = len(verdict.diagnostics), verdict.suppressed
    if not verdict.has_had_tenant:
        yield "warning: no process of the program used an NPU, so nothing was checked"
    elif count or not verdict.gaps:
        total = f"{count or 'no'} finding{'s' * (count != 1)}"
        yield total + f" ({suppressed} suppressed)" * bool(suppressed)
