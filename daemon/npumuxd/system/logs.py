"""The daemon's log, for a terminal or the journal."""

import logging
import os
import syslog
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .output import relayed_output

LINES_PER_WINDOW = 200
WINDOW_SECONDS = 10

_PRIORITIES = {logging.INFO: syslog.LOG_INFO, logging.WARNING: syslog.LOG_WARNING}


@dataclass
class _Window:
    ends: float = 0
    lines: int = 0


class RateLimit(logging.Filter):
    """Limits the lines that each user can cause, however many processes the user starts.

    It applies to records that have a `uid`.
    """

    def __init__(self) -> None:
        self._windows: dict[int, _Window] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        uid: int | None = getattr(record, "uid", None)
        if uid is None:
            return True
        window = self._windows.setdefault(uid, _Window())
        if record.created >= window.ends:
            if (dropped := window.lines - LINES_PER_WINDOW) > 0:
                record.msg += f" (after {dropped} lines about user {uid} that were left out)"
            window.ends, window.lines = record.created + WINDOW_SECONDS, 0
        window.lines += 1
        if window.lines == LINES_PER_WINDOW:
            record.msg += f" (no more about user {uid} for up to {WINDOW_SECONDS} seconds)"
        return window.lines <= LINES_PER_WINDOW


class _ForJournal(logging.Formatter):
    """Starts each line with its priority, for systemd's journal, which adds the time and name."""

    def format(self, record: logging.LogRecord) -> str:
        priority = _PRIORITIES.get(record.levelno, syslog.LOG_ERR)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    """Log to stderr within the block. Logging never waits for the reader."""
    stream = os.fstat(2)
    is_journal = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
    formatter = _ForJournal() if is_journal else logging.Formatter("npumuxd: %(message)s")
    with relayed_output():
        handler = logging.StreamHandler()
        handler.addFilter(RateLimit())
        handler.setFormatter(formatter)
        logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
        try:
            yield
        finally:
            logging.root.removeHandler(handler)
