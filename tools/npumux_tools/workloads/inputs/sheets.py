"""Reads CSV files as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import TypeVar

from charset_normalizer import from_bytes

from ..files import WorkloadError

T = TypeVar("T")

MOST_BYTES = 1 << 30
UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9, "h": 3600 * 10**9}

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
"""What Excel saves, in Western and Chinese locales."""
_TITLE_LINES = 100
_SPELLINGS = {
    "ns": "ns|nsecs?|nanos(econds)?",
    "us": "[u\u03bc]s|usecs?|micros(econds)?",
    "ms": "ms|msecs?|millis(econds)?",
    "s": "s|secs?|seconds",
    "min": "mins?|minutes",
    "h": "h|hours",
}
_UNIT = re.compile(
    r"(?:^|[\s_(\[/]+)(?:{})[)\]]?$".format(
        "|".join(f"(?P<{unit}>{spellings})" for unit, spellings in _SPELLINGS.items())
    )
)
_NUMBER = re.compile(r"[-+]?(\d{1,20}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
_VALUE = re.compile(r"[-+.]?\d[\d\s.,:/+TZe-]*([a-zµ]{1,3})?", re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


@contextmanager
def reading(path: Path) -> Iterator[bytes]:
    """Give a file's content, and name the file in the errors that the block raises."""
    try:
        if path.exists() and not path.is_file():
            raise ValueError("it is not a plain file")
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES >> 30} GiB")
        yield path.read_bytes()
    except OSError as error:
        raise WorkloadError(f"{path}: {error.strerror}") from None
    except (ValueError, csv.Error) as error:
        raise WorkloadError(f"{path}: {error}") from None


def decode(content: bytes) -> str:
    text = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None or content.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise ValueError("it is not text (unpack it, or save it as CSV)")
    return str(text)


def split_unit(heading: str) -> tuple[str, int | None]:
    """Split a heading such as `Start Time(us)` into a plain name and a unit in nanoseconds."""
    heading = heading.casefold().strip()
    match = _UNIT.search(heading)
    name = " ".join(heading[: match.start() if match else None].replace("_", " ").split())
    return name, UNITS[str(match.lastgroup)] if match else None


class Sheet:
    """The table in a CSV file. Any lines above its headings are a title, and are skipped."""

    def __init__(self, text: str, names: Sequence[str]) -> None:
        """The row of headings is the first that has one of `names`, or else precedes the values."""
        self._text = text
        top = [*islice(StringIO(text, newline=None), _TITLE_LINES)]
        stated = re.match(r'\s*"?sep=(.)', text)
        lines = [
            (number, line, stated[1] if stated else _separator(line))
            for number, line in enumerate(top, 1)
            if line.strip(' \t\n,;"') and not re.match(r'\s*"?sep=', line)
        ]
        if not lines:
            raise ValueError("it is empty")
        rows = [_cells(line, separator) for _, line, separator in lines]
        wanted = {split_unit(name)[0] for name in names}
        named = (n for n, row in enumerate(rows) if wanted & {split_unit(c)[0] for c in row if c})
        valued = (n - 1 for n, row in enumerate(rows) if any(map(_VALUE.fullmatch, row)))
        position = next(named, next(valued, 0))
        number, line, self._separator = lines[max(position, 0)]
        self.headings = rows[position] if position >= 0 else []
        self._lines_above = number - (position < 0)
        if not self.headings and re.fullmatch(r"\d+,\d+", line.strip()):
            raise ValueError(f"{line.strip()!r} may be one number or two (add a row of headings)")

    def find(self, *names: str) -> int | None:
        """The position of the first of these columns that it has. Units may be left out."""
        spellings: tuple[Callable[[str], str], ...] = str.casefold, lambda each: split_unit(each)[0]
        for spell in spellings:
            for name in names:
                found = [n for n, each in enumerate(self.headings) if spell(each) == spell(name)]
                if len(found) > 1:
                    raise ValueError(f"it has more than one column {name!r:.80}")
                if found:
                    return found[0]
        return None

    def column(self, *names: str) -> int:
        if (position := self.find(*names)) is None:
            has = f"its headings are {self.headings[:20]}" if self.headings else "nor any headings"
            raise ValueError(f"it has no column {names[0]!r:.80} ({has:.500})")
        return position

    def unit(self, column: int) -> int | None:
        return split_unit(self.headings[column])[1] if self.headings else None

    def rows(self, columns: Sequence[int | None], read: Callable[..., T]) -> Iterator[T]:
        """Call `read` with each row's cells in those columns. An absent column's are empty."""
        lines = islice(StringIO(self._text, newline=None), self._lines_above, None)
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        width = len(self.headings)
        least_width = max(each or 0 for each in columns) + 1
        for row in reader:
            if not any(map(str.strip, row)):
                continue
            try:
                if _TOTAL.fullmatch(row[0].strip()):
                    raise ValueError("it looks like a total (remove it)")
                if len(row) < least_width or (width and any(map(str.strip, row[width:]))):
                    raise ValueError(f"its {len(row)} cells do not match the {width} headings")
                yield read(*["" if each is None else row[each].strip() for each in columns])
            except ValueError as error:
                raise ValueError(f"line {self._lines_above + reader.line_num}: {error}") from None

    def number(self, cell: str) -> Decimal | None:
        """Read a number, which may have a decimal comma. Floats would lose an epoch's digits."""
        if "," in cell:
            if self._separator != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
                raise ValueError(
                    f"the comma in {cell!r} may mark thousands or decimals (use a point or nothing)"
                )
            cell = cell.replace(",", ".")
        return Decimal(cell) if _NUMBER.fullmatch(cell) else None

    def amount(self, cell: str) -> Decimal:
        if (number := self.number(cell)) is None or number < 0:
            raise ValueError(f"{cell!r:.80} is not a number of zero or more")
        return number


def _separator(line: str) -> str:
    """A sheet of one column has none, and its numbers may have decimal commas."""
    unquoted = re.sub(r'"[^"]*"', "", line)
    return next((each for each in ";\t,|" if each in unquoted), ";")


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in row]
