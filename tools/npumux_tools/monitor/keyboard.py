"""Reads single keys from the terminal, for a view that fills the screen."""

import os
import select
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STDIN = 0


@contextmanager
def quit_key() -> Iterator[Callable[[float], bool]]:
    """Gives a function that waits for some seconds, and returns True at once if `q` is pressed."""
    if not os.isatty(_STDIN) or _is_in_background():
        yield _sleep
        return
    former = termios.tcgetattr(_STDIN)
    tty.setcbreak(_STDIN, termios.TCSANOW)
    try:
        yield _await_key
    finally:
        termios.tcsetattr(_STDIN, termios.TCSAFLUSH, former)


def _is_in_background() -> bool:
    """A background process would be stopped for reading its terminal."""
    try:
        return os.tcgetpgrp(_STDIN) != os.getpgrp()
    except OSError:
        return False  # It is not this process's controlling terminal.


def _sleep(seconds: float) -> bool:
    time.sleep(seconds)
    return False


def _await_key(seconds: float) -> bool:
    end = time.monotonic() + seconds
    while select.select([_STDIN], [], [], max(end - time.monotonic(), 0))[0]:
        keys = os.read(_STDIN, 1024)
        if not keys or b"q" in keys.lower():  # Nothing is read once the terminal has closed.
            return True
    return False
