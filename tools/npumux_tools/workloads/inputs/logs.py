"""Reads a request log: when each request arrived, and the columns that say what it costs."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npumux_protocol.durations import DAY_NS, parse_duration

from ..spec import Arrivals
from .dates import Dates
from .sheets import UNITS, Sheet, decode, reading, split_unit

_INDEX = re.compile(r"|#|unnamed: ?0|index|idx|row|no\.?|nr\.?|(.* )?id")
_TIMESTAMP = re.compile(r"time ?stamp|date ?time")
_LEAST_EPOCH_SECONDS = 10**8
"""That is 1973. A smaller number counts from the start of the log."""


class Column(NamedTuple):
    values: NDArray[np.float64]
    unit: int | None
    """The nanoseconds in the unit that its heading names, if it names one."""


class Log(NamedTuple):
    """The rows of a log that lie in its window, in order of time."""

    times: NDArray[np.int64]
    """Nanoseconds from the start of the window."""
    columns: dict[str, Column]
    rows: int
    """How many rows the whole file has."""
    heading: str
    """That of the column from which the times came."""


def read_log(arrivals: Arrivals, names: Sequence[str], folder: Path) -> Log:
    """Read the times that `arrivals` describes, and the columns with those names."""
    with reading(folder / str(arrivals.csv)) as content:
        sheet = Sheet(decode(content), [*filter(None, [arrivals.column]), *names])
        position = sheet.column(arrivals.column) if arrivals.column else _likeliest(sheet, names)
        times = _times(sheet, position, UNITS[arrivals.unit] if arrivals.unit else None)
        begin, end = arrivals.window or (0, times.max() + 1)
        order = np.argsort(times, kind="stable")
        order = order[slice(*np.searchsorted(times[order], [begin, end]))]
        if not len(order):
            raise ValueError(
                f"the window has no rows (they lie from {times.min() / 1e9:,.1f} s "
                f"to {times.max() / 1e9:,.1f} s)"
            )
        columns = {}
        for name in names:
            values = np.fromiter(sheet.rows([sheet.column(name)], sheet.amount), np.float64)
            columns[name] = Column(values[order], sheet.unit(sheet.column(name)))
        heading = sheet.headings[position] if sheet.headings else ""
        return Log(times[order] - begin, columns, len(times), heading)


def _likeliest(sheet: Sheet, costs: Sequence[str]) -> int:
    """The column of timestamps, or else the first that is no cost and does not number the rows."""
    taken = {sheet.column(name) for name in costs}
    headings = [(n, *split_unit(each)) for n, each in enumerate(sheet.headings) if n not in taken]
    stamps = [n for n, name, _ in headings if _TIMESTAMP.fullmatch(name)]
    values = [n for n, name, unit in headings if unit or not _INDEX.fullmatch(name)]
    return [*stamps, *values, 0][0]


def _times(sheet: Sheet, column: int, stated_unit: int | None) -> NDArray[np.int64]:
    """Dates and epoch times count from the earliest row, and other times from zero."""
    reader = _Times(sheet, stated_unit or sheet.unit(column), Dates(is_day_first=False))
    times = [*sheet.rows([column], reader.read)]
    if reader.dates.are_day_first():
        reader.dates = Dates(is_day_first=True)
        times = [*sheet.rows([column], reader.read)]
    if not times:
        raise ValueError("it has no times")
    origin = min(times) if reader.is_absolute else 0
    is_time_of_day = reader.is_absolute and max(times) < DAY_NS
    if is_time_of_day and any(one - next_one > DAY_NS / 2 for one, next_one in pairwise(times)):
        raise ValueError("its times of day may pass midnight (add the dates)")
    if max(times) - origin > 10_000 * DAY_NS:
        raise ValueError("its times lie more than 10,000 days apart")
    return np.fromiter((time - origin for time in times), np.int64, len(times))


class _Times:
    """Reads the cells of a column of times as nanoseconds, and sees that they are of one kind."""

    def __init__(self, sheet: Sheet, unit: int | None, dates: Dates) -> None:
        self.dates = dates
        self.is_absolute: bool | None = None
        self._sheet = sheet
        self._unit = unit

    def read(self, cell: str) -> int:
        time, is_absolute = self._read(cell)
        if self.is_absolute not in (None, is_absolute):
            raise ValueError(f"{cell!r:.80} is another kind of time than those above it")
        self.is_absolute = is_absolute
        return time

    def _read(self, cell: str) -> tuple[int, bool]:
        if (number := self._sheet.number(cell)) is not None:
            if number < 0:
                raise ValueError(f"{cell!r} is negative")
            self._unit = self._unit or _unit_of(number)
            time = round(number * self._unit)
            if is_epoch := time >= _LEAST_EPOCH_SECONDS * 10**9:
                check_digits(cell, self._unit, 10**9)
            return time, is_epoch
        if (moment := self.dates.read(cell)) is not None:
            return moment, True
        try:
            return parse_duration(cell.replace(",", ".")), False
        except ValueError:
            raise ValueError(
                f"{cell!r:.80} is not a time: write it like 1.5, 20ms or 2024-05-31 10:00:00"
            ) from None


def check_digits(cell: str, unit: int, precision: int) -> None:
    """Refuse a time such as 1.71E+09, which is what a spreadsheet leaves of an epoch time."""
    if "e" in cell.lower():
        exponent = int(Decimal(cell.replace(",", ".")).as_tuple().exponent)
        if 10**exponent * unit > precision:
            raise ValueError(f"{cell!r} has lost its last digits (use the original file)")


def _unit_of(number: Decimal) -> int:
    """Seconds, unless the number is so large that it is an epoch time in a smaller unit."""
    units = (UNITS[name] for name in ("s", "ms", "us"))
    return next((unit for unit in units if number * unit < 10**20), 1)
