"""Reads a log's dates and times of day."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from dateutil.parser import parse

_CLOCK = re.compile(r"(.*?\d:\d\d)(?::(\d\d(?:[.,]\d{1,30})?))?(?![\d.,:])(.*)", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}\b", re.ASCII)
_EPOCH = datetime(1970, 1, 1)


class Dates:
    """Reads one column's date-times as nanoseconds, in one order of day and month.

    The library is slow, and keeps only microseconds. So it is asked once for each minute.
    """

    def __init__(self, is_day_first: bool) -> None:
        self._is_day_first = is_day_first
        self._minutes: dict[str, int] = {}
        self._has_zone: bool | None = None
        self.unordered: dict[str, str] = {}
        """For each date that does not begin with its year, a cell that has it."""

    def read(self, cell: str) -> int | None:
        """Returns None if the cell has no time of day."""
        if (match := _CLOCK.fullmatch(cell)) is None:
            return None
        if (minute := match[1] + match[3]) not in self._minutes:
            if match[2] is None and len(match[1]) <= len("hh:mm"):
                raise ValueError(f"{cell!r:.80} may be hours or minutes (write it like 10:05:00)")
            self._minutes[minute] = self._parse(f"{match[1]}:00{match[3]}", cell)
        return self._minutes[minute] + round(Decimal((match[2] or "0").replace(",", ".")) * 10**9)

    def are_day_first(self) -> bool:
        """Whether the dates read so far put the day first. Raises `ValueError` if it is unclear."""
        pairs = [[*map(int, re.findall(r"\d+", each)[:2])] for each in self.unordered]
        orders = {first > 12 for first, second in pairs if max(first, second) > 12}
        if len(pairs) > 1 and len(orders) != 1:
            raise ValueError(
                f"{[*self.unordered.values()][-1]!r:.80} may have its day or its month first "
                "(write dates like 2024-05-31)"
            )
        return True in orders

    def _parse(self, text: str, cell: str) -> int:
        if date := _YEAR_LAST.search(text.split()[0]) if not text[:4].isdigit() else None:
            self.unordered.setdefault(date[0], cell)
        try:
            moment = parse(text, default=_EPOCH, dayfirst=self._is_day_first and bool(date))
            has_zone = moment.utcoffset() is not None
        except (ValueError, OverflowError):
            raise ValueError(f"{cell!r:.80} is not a date and time") from None
        if self._has_zone not in (None, has_zone):
            raise ValueError(f"only some rows have a time zone, as {cell!r:.80} shows")
        self._has_zone = has_zone
        since = moment - (_EPOCH.replace(tzinfo=UTC) if has_zone else _EPOCH)
        return since // timedelta(seconds=1) * 10**9
