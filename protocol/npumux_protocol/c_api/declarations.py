"""The kinds of row in the tables of the C interface."""

import enum
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple


class Alias(NamedTuple):
    name: str
    c_type: str


class Opaque(NamedTuple):
    name: str


class Enumeration(NamedTuple):
    name: str
    members: Mapping[str, int]
    is_scoped: bool = False
    """Whether C++ sees an `enum class`."""


class Constants(NamedTuple):
    members: Mapping[str, int]
    suffix: str = ""


class Record(NamedTuple):
    name: str
    fields: str
    keyword: str = "struct"


class Callback(NamedTuple):
    name: str
    returns: str
    parameters: str


class Macro(NamedTuple):
    name: str
    body: str


class CppOnly(NamedTuple):
    """Text that only a C++ compiler sees, such as overloads."""

    text: str


Declaration = Alias | Opaque | Enumeration | Constants | Record | Callback | Macro | CppOnly


def prefixed(prefix: str, members: type[enum.IntEnum] | type[enum.IntFlag]) -> dict[str, int]:
    return {prefix + name: member.value for name, member in members.__members__.items()}


def listed(prefix: str, names: str) -> dict[str, int]:
    """Number the names in a text such as `A B=4 C`, as C numbers an enumeration."""
    members, value = {}, -1
    for item in names.split():
        name, _, given = item.partition("=")
        members[prefix + name] = value = int(given, 0) if given else value + 1
    return members


class Parameter(NamedTuple):
    """One parameter of a prototype, which may start with a mark:

    `out`       a result: Python returns it, and the daemon computes it for a forwarded function
    `optional`  a result for which a C caller may give null, if it does not want it
    `count`     the length of the arrays after it, or else before it: Python takes lists
    `nullable`  may be null. Other pointers and handles are checked before the function runs
    """

    mark: str
    c_type: str
    name: str
    is_array: bool

    @property
    def is_result(self) -> bool:
        return self.mark in ("out", "optional")


class Home(enum.Enum):
    """Where a function's rules are written."""

    SHIM = enum.auto()
    """In C++, by hand or as the row's `body`."""
    DAEMON = enum.auto()
    """In Python. The entry point only forwards the arguments."""
    BOTH = enum.auto()
    """In Python, behind C++ that prepares the arguments or maps the result."""
    NOWHERE = enum.auto()
    """It links, and fails with 207000 and its own name."""


_PROTOTYPE = re.compile(r"(?P<returns>.+?) (?P<name>\w+)\((?P<parameters>.*)\)")
_MARK = re.compile(r"\b(?:out|optional|count|nullable) ")
_PARAMETER = re.compile(r"(?:(out|optional|count|nullable) )?(.+) (\w+)(\[\])?")


@dataclass(frozen=True)
class Function:
    prototype: str
    home: Home
    python: str | None = None
    """Its name under `acl.`"""
    on_failure: str | None = None
    """What it returns when it fails, if that is neither a status nor the usual for its type."""
    body: str | None = None
    """One C++ expression, for a function that only reads or sets a field, or calls another."""

    @cached_property
    def _parts(self) -> re.Match[str]:
        return _parse(_PROTOTYPE, self.prototype)

    @property
    def name(self) -> str:
        return self._parts["name"]

    @property
    def returns(self) -> str:
        return self._parts["returns"]

    @property
    def c_parameters(self) -> str:
        return _MARK.sub("", self._parts["parameters"]) or "void"

    @property
    def is_variadic(self) -> bool:
        return self.c_parameters.endswith("...")

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        texts = filter(None, self._parts["parameters"].removesuffix(", ...").split(", "))
        fields = (_parse(_PARAMETER, text).groups("") for text in texts)
        return tuple(Parameter(mark, kind, name, bool(array)) for mark, kind, name, array in fields)

    def counted_by(self, count: Parameter) -> list[Parameter]:
        place = self.parameters.index(count)
        after, before = self.parameters[place + 1 :], reversed(self.parameters[:place])
        is_array = attrgetter("is_array")
        return [*takewhile(is_array, after)] or [*takewhile(is_array, before)]


def _parse(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    match = pattern.fullmatch(text)
    if match is None:
        raise ValueError(f"cannot read the declaration {text!r}")
    return match


def shim(
    prototype: str,
    python: str | None = None,
    on_failure: str | None = None,
    body: str | None = None,
) -> Function:
    return Function(prototype, Home.SHIM, python, on_failure, body)


def daemon(prototype: str, python: str | None = None) -> Function:
    return Function(prototype, Home.DAEMON, python)


def both(prototype: str, python: str | None = None, body: str | None = None) -> Function:
    return Function(prototype, Home.BOTH, python, body=body)


def refused(prototypes: str) -> tuple[Function, ...]:
    return tuple(Function(line, Home.NOWHERE) for line in prototypes.strip().splitlines())
