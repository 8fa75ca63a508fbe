"""Orders to the daemon, in the words that the command line uses."""

from collections.abc import Mapping
from typing import TypedDict

from acl._native import texts

from . import library
from .errors import check


class Hints(TypedDict, total=False):
    """What is left out stays as it is."""

    priority: int
    weight: float
    cap: float | None
    """A percentage of each device."""
    deadline: float | None
    """In seconds."""


def give_order(
    verb: str,
    tenant: int | str = "",
    stream: int = 0,
    values: Mapping[str, object] = {},
    job: bool = False,
) -> None:
    words = ["job", ""] * job
    for name, value in values.items():
        is_seconds = name == "deadline" and isinstance(value, int | float)
        words += [name, f"{value:.9f}s" if is_seconds else str(value)]
    check(library.order(verb.encode(), str(tenant).encode(), stream, texts(words), len(words)))
