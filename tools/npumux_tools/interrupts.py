"""Ending in good order when told to."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt() -> Iterator[list[int]]:
    """SIGINT and SIGTERM only add to the list, so they never fall between question and answer."""
    caught: list[int] = []
    numbers = signal.SIGINT, signal.SIGTERM
    former = [signal.signal(each, lambda number, _: caught.append(number)) for each in numbers]
    try:
        yield caught
    finally:
        for number, handler in zip(numbers, former, strict=True):
            signal.signal(number, handler)


def unwind_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
