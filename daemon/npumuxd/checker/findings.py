"""Collects findings, and counts the repeats of each."""

from collections.abc import Hashable

from npumux_protocol.findings import Finding
from npumux_protocol.limits import FINDINGS_PER_USER
from npumux_protocol.messages import FindingPage

_FINDINGS_A_PAGE = 1
"""With the longest paths in all of its frames, one finding may take much of a message."""


class Findings:
    """Those about one user's tenants. They outlast the tenants, to be read at the end."""

    def __init__(self) -> None:
        self._by_key: dict[Hashable, Finding] = {}
        self._dropped = 0

    def add(self, finding: Finding, detail: Hashable = None) -> None:
        """Findings are the same if they agree in their kind, their culprits and the detail."""
        key = finding.kind, frozenset(finding.culprits), detail
        if first := self._by_key.get(key):
            self._by_key[key] = first._replace(times=first.times + finding.times)
        elif len(self._by_key) < FINDINGS_PER_USER:
            self._by_key[key] = finding
        else:
            self._dropped += 1

    def page(self, first: int) -> FindingPage:
        findings = [*self._by_key.values()][max(first, 0) :][:_FINDINGS_A_PAGE]
        return FindingPage(tuple(findings), len(self._by_key), self._dropped)
