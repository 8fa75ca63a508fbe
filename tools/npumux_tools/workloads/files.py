"""Reads a workload file, and the times of arrival that it names."""

import csv
import re
from decimal import Decimal
from itertools import dropwhile
from pathlib import Path

import click

from npumux_protocol.durations import DAY_NS, parse_duration
from npumuxd.config.toml import read_text, read_toml

from ..text import printable
from .spec import Arrivals, Workload

WORKLOAD_BYTES = 4 << 20
CSV_BYTES = 64 << 20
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
        return read_toml(path, Workload, WORKLOAD_BYTES)
    except ValueError as error:
        raise WorkloadError(str(error)) from None


def read_times(arrivals: Arrivals, folder: Path) -> list[int]:
    """Read the times of arrival from a CSV file, as sorted nanoseconds."""
    path = folder / str(arrivals.csv)
    try:
        text = read_text(path, CSV_BYTES)
    except ValueError as error:
        raise WorkloadError(str(error)) from None
    lines = [*dropwhile(lambda line: not line[1].strip(" \t,;"), enumerate(text.splitlines(), 1))]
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
