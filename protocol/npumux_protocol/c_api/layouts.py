"""Where the fields of a C struct lie, worked out from its row in `types` as a compiler would."""

import re
import struct
from collections.abc import Iterator
from functools import cache
from math import prod

from . import hccl, types
from .declarations import Alias, Constants, Enumeration, Record
from .layout import TEXT, Field, Layout

_ROWS = [*types.BASE_RT, *types.RT, *types.MDL, *types.SUPER_KERNEL, *hccl.TYPES]
_RECORDS = {row.name: row for row in _ROWS if isinstance(row, Record)}
_CONSTANTS = {
    name: value
    for row in _ROWS
    if isinstance(row, Constants)
    for name, value in row.members.items()
}
_POINTER = "Q"
_FORMATS = {
    "char": TEXT,
    "float": "f",
    "size_t": "Q",
    **{f"int{8 * struct.calcsize(each)}_t": each for each in "bhiq"},
    **{f"uint{8 * struct.calcsize(each)}_t": each for each in "BHIQ"},
    **{row.name: "i" for row in _ROWS if isinstance(row, Enumeration)},
    **{row.name: _POINTER for row in _ROWS if isinstance(row, Alias) and "*" in row.c_type},
}
_MEMBER = re.compile(r"union \{ (?P<union>.*?) \};|(?P<type>[\w*]+) (?P<names>[^;]+);")


@cache
def layout(name: str) -> Layout:
    record = _RECORDS[name]
    return _lay_out(record.fields, is_union=record.keyword == "union")


def _lay_out(text: str, is_union: bool) -> Layout:
    fields, end, widest = {}, 0, 1
    for name, item, shape in _members(text):
        alignment = _alignment(item)
        offset = 0 if is_union else _round_up(end, alignment)
        if name:
            fields[name] = Field(offset, item, shape)
        elif isinstance(item, Layout):
            fields |= {key: each._replace(offset=offset) for key, each in item.fields.items()}
        size = item.size if isinstance(item, Layout) else alignment
        end, widest = max(end, offset + size * prod(shape)), max(widest, alignment)
    return Layout(_round_up(end, widest), fields)


def _members(text: str) -> Iterator[tuple[str, str | Layout, tuple[int, ...]]]:
    """Each member's name, type and array lengths. An anonymous union has no name."""
    for member in _MEMBER.finditer(text):
        if member["union"]:
            yield "", _lay_out(member["union"], is_union=True), ()
            continue
        c_type = member["type"]
        item = _POINTER if "*" in c_type else _FORMATS.get(c_type) or layout(c_type)
        for declarator in member["names"].split(", "):
            name, *lengths = re.findall(r"\w+", declarator)
            yield name, item, tuple(_CONSTANTS.get(each) or int(each) for each in lengths)


def _alignment(item: str | Layout) -> int:
    if isinstance(item, Layout):
        return max(_alignment(field.item) for field in item.fields.values())
    return struct.calcsize(item)


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
