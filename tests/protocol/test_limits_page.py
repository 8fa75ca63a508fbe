"""docs/reference/limits.md states every limit, with the value that the code has."""

import re
from pathlib import Path

from npumux_protocol import limits

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "limits.md"
UNITS = {"": 1, "B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}
NOT_LIMITS = re.compile(r"CREDIT_BATCH|DEVICE_ADDRESS_BASE|\w+_PRIORITY")


def test_the_page_and_the_code_agree():
    rows = re.findall(r"\| `(\w+)` \| ([\d,]+) ?(\w*) \| \S", PAGE.read_text())
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    assert stated == {
        name: value
        for name, value in vars(limits).items()
        if name.isupper() and not NOT_LIMITS.fullmatch(name)
    }
