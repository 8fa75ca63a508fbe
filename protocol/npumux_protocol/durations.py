"""Lengths of time, as people type and read them."""

import re
from decimal import Decimal

_UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9, "h": 3600 * 10**9}
_DURATION = re.compile(r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20}) ?([a-z]*)", re.ASCII)
DAY_NS = 24 * _UNITS["h"]


def parse_duration(text: str) -> int:
    """Read `5ms`, `1.5 s` or `200 µs`, in any letter case, as nanoseconds."""
    match = _DURATION.fullmatch(" ".join(text.casefold().replace("\u03bc", "u").split()))
    if match is None or (match[2] not in _UNITS and (match[2] or Decimal(match[1]))):
        raise ValueError(f"{text!r:.80} is not a duration: write it like 200us, 5ms, 1.5s or 2min")
    duration = round(Decimal(match[1]) * _UNITS.get(match[2], 0))
    if duration > DAY_NS:
        raise ValueError(f"{text!r} is longer than a day")
    return duration


def format_duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
        if (number := seconds * scale) >= 0.9995:
            return f"{number:.{2 if number < 10 else 1 if number < 100 else 0}f} {unit}"
    return "0"
