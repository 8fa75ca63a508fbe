"""Reads a workload file, and the times of arrival that it names."""

import csv
import re
import tomllib
from decimal import Decimal
from itertools import dropwhile
from pathlib import Path

import click
from pydantic import ValidationError

from npumux_protocol.durations import DAY_NS, parse_duration

from ..text import printable
from .spec import Arrivals, Workload

WORKLOAD_BYTES = 4 << 20
CSV_BYTES = 64 << 20
_MISTAKES_SHOWN = 10
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_NUMBER = re.compile(
    r"[-+]?(\d{1,20}\.?\d{0,30}|\.\d{1,30})(e[-+]?\d{1,2})?", re.IGNORECASE | re.ASCII
)


class WorkloadError(click.ClickException):
    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__("\n".join(map(printable, message.splitlines())))


def read_workload(path: Path) -> Workload:
    try:
        return Workload.model_validate(tomllib.loads(_text(path, WORKLOAD_BYTES)))
    except ValidationError as error:
        lines = []
        for mistake in error.errors()[:_MISTAKES_SHOWN]:
            key = "".join(
                f"[{each}]" if isinstance(each, int) else f".{each}" for each in mistake["loc"]
            )
            cause = (
                mistake["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            )
            cause = _PLAINER.get(cause, cause)
            lines.append(": ".join(filter(None, [str(path), key.lstrip("."), cause])))
        raise WorkloadError("\n".join(lines)) from None
    except (ValueError, RecursionError) as error:
        raise WorkloadError(f"{path}: it is not TOML: {error}") from None


_PLAINER = {
    "Field required": "it is missing",
    "it should be greater than or equal to 1000": "it should be 1us or more (1000000/s or less)",
    "it should be 1": "this npumux reads version 1",
}


def read_times(arrivals: Arrivals, folder: Path) -> list[int]:
    """In nanoseconds, and in order."""
    path = folder / str(arrivals.csv)
    lines = [
        *dropwhile(
            lambda line: not line[1].strip(" \t,;"),
            enumerate(_text(path, CSV_BYTES).splitlines(), 1),
        )
    ]
    try:
        return sorted(_times(lines, arrivals))
    except (ValueError, csv.Error) as error:
        raise WorkloadError(f"{path}: {error}") from None


def _times(lines: list[tuple[int, str]], arrivals: Arrivals) -> list[int]:
    stated = re.fullmatch(r"sep=(.)", lines[0][1].strip()) if lines else None
    lines = lines[1:] if stated else lines
    if not lines:
        raise ValueError("it has no times")
    first = lines[0][1]
    # A sheet of one column has no separator, and its numbers may have decimal commas.
    separator = stated[1] if stated else next((each for each in ";\t," if each in first), ";")
    if separator == "," and re.fullmatch(r"\s*\d+,\d+\s*", first):
        raise ValueError(f"{first!r} may be one number or two (add a row of headings)")
    reader = csv.reader((text for _, text in lines), delimiter=separator, skipinitialspace=True)
    rows = [(lines[reader.line_num - 1][0], row) for row in reader if any(map(str.strip, row))]
    headings = [each.strip().casefold() for each in rows[0][1]] if rows else []
    column = 0
    if arrivals.column is not None:
        if arrivals.column.casefold() not in headings:
            raise ValueError(
                f"it has no column {arrivals.column!r} (its first row, which must hold the "
                f"headings, is {headings[:20]})"
            )
        column = headings.index(arrivals.column.casefold())
    if arrivals.column is not None or not re.match(r"[-+.\d]", "".join(headings[:1])):
        rows = rows[1:]
    if not rows:
        raise ValueError("it has no times")
    unit, times = parse_duration(f"1{arrivals.unit}"), []
    for number, row in rows:
        if _TOTAL.fullmatch(row[0].strip()):
            raise ValueError(f"line {number}: it looks like a total, not a request (remove it)")
        try:
            times.append(_time("".join(row[column : column + 1]).strip(), unit, separator))
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    return times


def _time(cell: str, unit: int, separator: str) -> int:
    if separator != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"the comma in {cell!r} may mark thousands or decimals (use a point)")
    cell = cell.replace(",", ".")
    time = round(Decimal(cell) * unit) if _NUMBER.fullmatch(cell) else parse_duration(cell)
    if not 0 <= time <= DAY_NS:
        raise ValueError(f"{cell!r} is not within a day (times count from the tenant's start)")
    return time


def _text(path: Path, most: int) -> str:
    try:
        if path.exists() and not path.is_file():
            raise WorkloadError(f"{path}: it is not a plain file")
        if path.stat().st_size > most:
            raise WorkloadError(f"{path}: it is larger than {most >> 20} MiB")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise WorkloadError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise WorkloadError(f"{path}: it is not UTF-8 text (save it as that): {error}") from None
