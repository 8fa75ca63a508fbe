"""Finds a policy by name, among ours and those that installed packages add."""

from collections.abc import Callable
from functools import partial

from ..scheduler.policies import POLICIES
from ..scheduler.policies.floor import Floored
from ..scheduler.policies.policy import Policy
from .guarded_policy import Guarded

GROUP = "npumux.policies"


def find_policy(name: str, floor: float | None = None) -> Callable[[], Policy]:
    """Return a function that creates the policy. Raises `ValueError` if there is none."""
    name = name.strip().lower()
    found = POLICIES.get(name) or _installed(name)
    if floor and name != Floored.name:
        raise ValueError(f"only {Floored.name} has a floor, and {name!r:.80} has none")
    return partial(Floored, floor) if floor else found


def _installed(name: str) -> Callable[[], Policy]:
    from importlib.metadata import entry_points  # It is slow to import, and seldom needed.

    installed = {each.name.lower(): each for each in entry_points(group=GROUP)}
    if name not in installed:
        raise ValueError(
            f"there is no policy {name!r:.80} (there are {', '.join({**POLICIES, **installed})})"
        )
    try:
        make = partial(Guarded, name, installed[name].load())
        make()
    except Exception as error:
        raise ValueError(f"the policy {name!r} cannot be loaded: {error!r:.500}") from None
    return make
