"""The style that all of the commands' tables share."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from npumux_protocol.durations import format_duration
from npumux_protocol.sizes import format_size

_WORDS = {"NAME", "JOB", "CHIP", "POLICY", "HINTS", "USE"}


def console() -> Console:
    """A console for stdout. When that is not a terminal, lines are not wrapped."""
    result = Console(highlight=False)
    if not result.is_terminal:
        result.width = 1000
    return result


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Build a table. Cells are shown as plain text, and never read as markup."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        result.add_column(
            heading, justify="left" if heading in _WORDS else "right", overflow="fold"
        )
    for row in rows:
        result.add_row(*(Text(str(cell)) for cell in row))
    return result


def memory(used: int, total: int | None) -> str:
    return format_size(used) + ("" if total is None else f" / {format_size(total)}")


def duration(seconds: float | None) -> str:
    return "-" if seconds is None else format_duration(seconds)
