"""Fixtures that give a test a daemon of its own. Until one is used, nothing else is imported."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .pytest_daemon import FixtureDaemon


@pytest.fixture
def start_npumux() -> Iterator[Callable[..., FixtureDaemon]]:
    """A function that starts a private daemon with the given flags of npumuxd."""
    from .launch.daemons import private_daemon
    from .pytest_daemon import FixtureDaemon

    with ExitStack() as stack:

        def start(*flags: object) -> FixtureDaemon:
            directory = stack.enter_context(private_daemon([*map(str, flags)]))
            return stack.enter_context(FixtureDaemon(directory))

        yield start


@pytest.fixture
def npumux_daemon(start_npumux: Callable[..., FixtureDaemon]) -> FixtureDaemon:
    """A private daemon with the default flags. Its `start`, `run` and `check` start tenants."""
    return start_npumux()
