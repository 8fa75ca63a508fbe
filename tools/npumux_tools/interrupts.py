"""Ending in good order when told to."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

_INSIST_SECONDS = 0.05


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
    """Python drops an exception that is raised in a fork hook or a finalizer, so it comes again."""
    report = sys.unraisablehook

    def insist(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is SystemExit:
            Timer(_INSIST_SECONDS, os.kill, (os.getpid(), signal.SIGTERM)).start()
        else:
            report(dropped)

    sys.unraisablehook = insist
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
