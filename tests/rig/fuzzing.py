"""Seeded messages: well typed with odd values, or damaged in their structure or their bytes."""

import os
import random
from types import UnionType
from typing import Any, get_args, get_origin

import msgpack
import pytest

from npumux_protocol.messages import MESSAGES

SCALE = int(os.environ.get("NPUMUX_FUZZ_SCALE", "1"))
SEED = int(os.environ.get("NPUMUX_FUZZ_SEED", "0"))

allow_time = pytest.mark.timeout(120 * SCALE)

_EDGES = [
    *(
        sign * (1 << bits) + step
        for bits in (8, 31, 32, 52)
        for sign in (1, -1)
        for step in (-1, 0)
    ),
    *(-1, -(1 << 63), (1 << 63) - 1, (1 << 64) - 1),
]
_HEADERS = [
    b"\xc1",
    b"\x91" * 2000,
    *(bytes([kind]) + b"\xff" * 4 for kind in b"\xc6\xc9\xdb\xdd\xdf"),
]


class Fuzzer(random.Random):
    """A round's numbers depend only on the seed and the round."""

    def __init__(self, round_):
        super().__init__(f"{SEED}/{round_}")
        self.numbers = [0]
        """Those that mean something to the peer, such as handles."""
        self.words = ["", "\0", "%s\n", "é" * 300]

    def typed(self, annotation):
        if hasattr(annotation, "_fields"):
            return annotation(*map(self.typed, annotation.__annotations__.values()))
        if isinstance(annotation, UnionType):
            return self.typed(self.choice(get_args(annotation)))
        if get_origin(annotation) is tuple:
            return tuple(self.typed(get_args(annotation)[0]) for _ in range(self.randrange(4)))
        if annotation is Any:
            return self.anything()
        return {
            int: lambda: self.choice(
                self.choice([_EDGES, range(3), range(70), self.numbers, self.numbers])
            ),
            bool: lambda: self.random() < 0.5,
            float: lambda: self.choice([0.0, -1.5, 1e308, float("inf"), float("nan")]),
            str: lambda: self.choice(self.words),
            bytes: lambda: self.choice([self.choice(self.words).encode(), self.randbytes(16)]),
            type(None): lambda: None,
        }[annotation]()

    def anything(self):
        if self.random() < 0.1:
            return self.choice([{"key": self.anything()}, msgpack.ExtType(1, b"x")])
        return self.typed(int | bool | float | str | bytes | None | tuple[Any, ...])

    def message(self, kinds):
        """Packed, and as often damaged as not."""
        kind = self.choice(kinds)
        packed = msgpack.packb([MESSAGES.index(kind), self.typed(kind)])
        return self.damage(packed) if self.random() < 0.5 else packed

    def damage(self, packed):
        if self.random() < 0.6:
            return msgpack.packb(self._reshape(msgpack.unpackb(packed)))
        start = self.randrange(len(packed))
        end = self.choice([start, start + 1, start + 1, len(packed)])
        patch = self.choice([b"", self.randbytes(1), self.randbytes(9), self.choice(_HEADERS)])
        return packed[:start] + patch + packed[end:]

    def _reshape(self, value):
        if type(value) is not list or not value or self.random() < 0.05:
            is_kept = type(value) in (int, str, bytes) and self.random() < 0.7
            return self.typed(type(value)) if is_kept else self.anything()
        # The fields are more fruitful than the kind that comes before them.
        at = max(self.randrange(len(value)), self.randrange(len(value)))
        item = value[at]
        (items,) = self.choices([[self._reshape(item)], [], [item, item]], [12, 1, 1])
        return [*value[:at], *items, *value[at + 1 :]]
