"""Sizes in bytes, as people type and read them."""

import re
from decimal import Decimal

_PREFIXES = "KMGT"
_SIZE = re.compile(r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})\s*(?:([KMGT])I?)?B?", re.ASCII)


def parse_size(text: str) -> int:
    """Read `4G`, `4 GiB`, `1.5gb` or `4096`. Every unit is a power of 1024."""
    match = _SIZE.fullmatch(" ".join(text.upper().split()))
    if match is None:
        raise ValueError(f"{text!r} is not a size: write it like 512M, 4G or 1.5 GiB")
    number, prefix = match.groups()
    size = Decimal(number) * (1024 ** (_PREFIXES.index(prefix) + 1) if prefix else 1)
    if not prefix and size != int(size):
        raise ValueError(f"{text!r} is a fraction of a byte: add a unit, as in {number}G")
    if not 1 <= size <= 1 << 50:
        raise ValueError(f"{text!r} is out of range: a size is from 1 byte to 1024 TiB")
    return int(size)


def format_size(size: int) -> str:
    for power in range(len(_PREFIXES), 0, -1):
        if size >= 1024**power:
            return f"{size / 1024**power:.1f} {_PREFIXES[power - 1]}iB"
    return f"{size} B"
