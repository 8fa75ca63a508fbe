"""Converts between a C struct's bytes and a dictionary. The `acl` package has a copy of this."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from itertools import chain
from math import prod
from typing import Any, NamedTuple

TEXT = "s"


class Field(NamedTuple):
    offset: int
    item: str | Layout
    """A format character of the `struct` module, or a nested struct."""
    shape: tuple[int, ...] = ()
    """An array's lengths. One of `TEXT` is a string, and one with two lengths a list of lists."""


class Layout(NamedTuple):
    size: int
    fields: dict[str, Field]

    def pack(self, values: Mapping[str, Any]) -> bytes:
        """Fields that are left out are zero, and so are the ends of arrays that are too short."""
        data = bytearray(self.size)
        for name in self.fields.keys() & values.keys():
            (offset, item, shape), value = self.fields[name], values[name]
            if isinstance(item, Layout):
                data[offset : offset + item.size] = item.pack(value)
            elif item == TEXT:
                struct.pack_into(f"{shape[0]}s", data, offset, value.encode())
            else:
                rows = value if len(shape) > 1 else [value if shape else [value]]
                numbers = [*chain(*rows)][: prod(shape)]
                struct.pack_into(f"{len(numbers)}{item}", data, offset, *numbers)
        return bytes(data)

    def unpack(self, data: bytes) -> dict[str, Any]:
        """Bytes that are missing count as zero."""
        data = data.ljust(self.size, b"\0")
        return {name: _read(data, *field) for name, field in self.fields.items()}


def _read(data: bytes, offset: int, item: str | Layout, shape: tuple[int, ...]) -> Any:
    count = prod(shape)
    if item == TEXT:
        return data[offset : offset + count].partition(b"\0")[0].decode(errors="replace")
    items: list[Any]
    if isinstance(item, Layout):
        starts = range(offset, offset + count * item.size, item.size)
        items = [item.unpack(data[start : start + item.size]) for start in starts]
    else:
        items = [*struct.unpack_from(f"{count}{item}", data, offset)]
    if len(shape) > 1:
        return [items[start : start + shape[1]] for start in range(0, count, shape[1])]
    return items if shape else items[0]
