"""Handles SIGINT and SIGTERM so that a command can clean up before it exits."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

_INSIST_SECONDS = 0.05


@contextmanager
def deferred_interrupt() -> Iterator[list[int]]:
    """Within the block, SIGINT and SIGTERM are only appended to the list that it yields.

    So they cannot interrupt a client between its question and the daemon's answer.
    """
    caught: list[int] = []
    numbers = signal.SIGINT, signal.SIGTERM
    former = [signal.signal(each, lambda number, _: caught.append(number)) for each in numbers]
    try:
        yield caught
    finally:
        for number, handler in zip(numbers, former, strict=True):
            signal.signal(number, handler)


def unwind_on_sigterm() -> None:
    """Make SIGTERM raise `SystemExit`, so that `finally` blocks run.

    Python drops an exception that is raised in a fork hook or a finalizer. If that happens, the
    signal is sent again.
    """
    report = sys.unraisablehook

    def insist(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is SystemExit:
            Timer(_INSIST_SECONDS, os.kill, (os.getpid(), signal.SIGTERM)).start()
        else:
            report(dropped)

    sys.unraisablehook = insist
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
