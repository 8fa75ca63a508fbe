"""The normal form of a graph or a super kernel, which whoever holds its launches writes down.

Kernels, tensors and events are numbered by first appearance, and streams are not named at all. So
two scopes that differ only in those have one outline, and each launch binds its own.
"""

import json
import re
import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from .limits import FUSED_EVENTS, FUSED_STEPS

K = TypeVar("K", bound=Hashable)
T = TypeVar("T", bound=Hashable)
E = TypeVar("E", bound=Hashable)


class Placement(NamedTuple):
    """How a node asks to be run. It changes no result."""

    task_type: str = "normal"
    cube_cores: int = 0
    vector_cores: int = 0


ANYWHERE = Placement()


class Step(NamedTuple):
    kernel: int
    operands: Sequence[int]
    """Those that a launch gives count up from 0, and those in the workspace down from -1."""
    scalars: str = ""
    """In hexadecimal."""
    placement: Sequence[str | int] = ANYWHERE
    receives: Sequence[int] = ()
    sends: Sequence[int] = ()


_PLAIN = Step(0, ())[2:]


class Outline(Generic[K, T, E]):
    """Each of its tables gives the numbers, and keeps the order, of what a launch must bind."""

    def __init__(self) -> None:
        self.kernels: dict[K, int] = {}
        self.tensors: dict[T, int] = {}
        self.internals: dict[T, int] = {}
        self.events: dict[E, int] = {}
        self.steps: list[Step] = []

    def tensor(self, key: T) -> int:
        return self.tensors.setdefault(key, len(self.tensors))

    def internal(self, key: T) -> int:
        return ~self.internals.setdefault(key, len(self.internals))

    def add(
        self,
        kernel: K,
        operands: Sequence[int],
        scalars: bytes = b"",
        placement: Placement = ANYWHERE,
        receives: Iterable[E] = (),
    ) -> None:
        if len(self.steps) == FUSED_STEPS:
            raise ValueError(f"a graph or a super kernel holds at most {FUSED_STEPS} operators")
        number = self.kernels.setdefault(kernel, len(self.kernels))
        events = tuple(map(self._event, receives))
        self.steps.append(Step(number, operands, scalars.hex(), placement, events))

    def send(self, event: E) -> None:
        """After the latest step."""
        last = self.steps[-1]
        self.steps[-1] = last._replace(sends=(*last.sends, self._event(event)))

    def encode(self, syncs_all: bool = False) -> bytes:
        steps = [each[:2] if each[2:] == _PLAIN else each for each in self.steps]
        return json.dumps([syncs_all, steps], separators=(",", ":")).encode()

    def _event(self, event: E) -> int:
        if event not in self.events and len(self.events) == FUSED_EVENTS:
            raise ValueError(f"a super kernel names at most {FUSED_EVENTS} events")
        return self.events.setdefault(event, len(self.events))


def decode_outline(text: bytes) -> tuple[bool, list[Step]]:
    syncs_all, steps = json.loads(text)
    return syncs_all, [Step(*each) for each in steps]


SYNC_ALL = "debug-sync-all"
"""The one option with an effect here: each node becomes a command of its own."""

_OPTIONS = {
    **dict.fromkeys((SYNC_ALL, "debug-dcci-all", "feed-sync-all"), "0|1"),
    **dict.fromkeys(("profiling", "stream-fusion"), "0|1"),
    "early-start": "0|1|2",
    "func-align": r"\d+",
    "preload-code": "per-func|max|none",
    "split-mode": r"[1-9]\d*",
    "strict-scope-check": "bypass|abort",
}


def parse_options(text: str) -> dict[str, str]:
    """Reads the vendor's `key=value:key=value`, and is as strict as the vendor is."""
    options: dict[str, str] = {}
    for item in filter(None, map(str.strip, text.lower().split(":"))):
        key, equals, value = map(str.strip, item.partition("="))
        if not equals:
            warnings.warn(f"the super kernel option {item!r} has no value", stacklevel=3)
        elif key not in _OPTIONS:
            raise ValueError(f"there is no option {key!r} (there are {', '.join(_OPTIONS)})")
        elif key in options:
            raise ValueError(f"the option {key} is given twice")
        elif not re.fullmatch(_OPTIONS[key], value):
            raise ValueError(f"the option {key} is {value!r}, which is not {_OPTIONS[key]}")
        else:
            options[key] = value
    return options
