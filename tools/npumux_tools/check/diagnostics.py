"""A diagnostic is a finding as the user sees it: placed in their source, and listed once."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from npumux_protocol.findings import Culprit, Finding, FindingKind

from .places import Place, is_own_tool, resolve, users_part


class Call(NamedTuple):
    """A finding's culprit, with its frames resolved."""

    role: str
    operation: str
    stack: list[Place]

    @property
    def place(self) -> Place | None:
        return next(iter(users_part(self.stack)), None)


class Diagnostic(NamedTuple):
    kind: str
    message: str
    advice: str
    calls: list[Call]
    times: int


def locate(findings: Sequence[Finding]) -> list[Diagnostic]:
    places = resolve(frame for each in findings for call in each.culprits for frame in call.site)

    def call_of(culprit: Culprit) -> Call:
        stack = [place for frame in culprit.site for place in places[frame]]
        return Call(culprit.role, culprit.operation, [] if is_own_tool(stack) else stack)

    return [
        Diagnostic(each.kind, each.message, each.advice, [*map(call_of, each.culprits)], each.times)
        for each in findings
    ]


def merge(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Join those that are one mistake, and add up their counts. The first gives the words."""
    merged: dict[Hashable, Diagnostic] = {}
    for each in diagnostics:
        first = merged.get(key := _identity(each))
        merged[key] = first._replace(times=first.times + each.times) if first else each
    return [*merged.values()]


def _identity(diagnostic: Diagnostic) -> Hashable:
    """One line may launch many operators.

    A missing wait is one mistake for all of them, but each can be refused or overflow by itself.
    """
    places = frozenset(call.place or call.operation for call in diagnostic.calls)
    match diagnostic.kind:
        case FindingKind.UNSUPPORTED:
            return diagnostic.kind, places, diagnostic.message
        case FindingKind.WORKSPACE | FindingKind.OVERFLOW:
            return diagnostic.kind, places, tuple(call.operation for call in diagnostic.calls)
        case _:
            return diagnostic.kind, places
