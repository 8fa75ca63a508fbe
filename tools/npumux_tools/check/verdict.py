"""Gathers the outcome of a check from its daemon: the findings, and any gap in the checking."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from npumux_protocol.findings import Finding
from npumux_protocol.limits import FINDINGS_PER_USER
from npumux_protocol.messages import FindingPage, ListFindings

from ..client import Client
from ..launch.daemons import read_log
from .diagnostics import Diagnostic, locate, merge
from .suppressions import Suppression

_ATTACHED = re.compile(r"^npumuxd: tenant \d+ attached", re.MULTILINE)
_EVICTED = re.compile(r"^npumuxd: (tenant \d+ evicted: (?!'it no longer takes).*)", re.MULTILINE)
"""A process that exits just as it is sent a notice is evicted for that, which is no gap."""


@dataclass
class Verdict:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    suppressed: int = 0
    unused_suppressions: list[Suppression] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """Why some of the program was not checked. With any of these, it has not passed."""
    has_had_tenant: bool = True

    @property
    def is_pass(self) -> bool:
        return not self.diagnostics and not self.gaps


class Watch:
    """Watches a private daemon from now on. What it has found before is left out."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._log_start = len(read_log(directory))
        self._earlier, self._dropped_earlier = self._read_findings()

    def verdict(self, suppressions: Sequence[Suppression]) -> Verdict:
        try:
            findings, dropped = self._read_findings()
        except click.ClickException as error:
            return Verdict(gaps=[f"the daemon was lost, and its findings too: {error.message}"])
        log = read_log(self._directory)[self._log_start :]
        gaps = _EVICTED.findall(log)
        if dropped := dropped - self._dropped_earlier:
            gaps.append(
                f"{dropped:,} findings were dropped, as the daemon keeps {FINDINGS_PER_USER:,}"
            )
        found = locate(self._since_start(findings))
        kept = merge(each for each in found if not any(s.matches(each) for s in suppressions))
        return Verdict(
            diagnostics=kept,
            suppressed=len(merge(found)) - len(kept),
            unused_suppressions=[s for s in suppressions if not any(map(s.matches, found))],
            gaps=gaps,
            has_had_tenant=bool(_ATTACHED.search(log)),
        )

    def _since_start(self, findings: list[Finding]) -> list[Finding]:
        """The daemon lists findings in a fixed order, and their counts only grow."""
        repeated = [
            now._replace(times=now.times - before.times)
            for before, now in zip(self._earlier, findings, strict=False)
            if now.times > before.times
        ]
        return repeated + findings[len(self._earlier) :]

    def _read_findings(self) -> tuple[list[Finding], int]:
        findings: list[Finding] = []
        with Client(self._directory) as client:
            while True:
                page = client.ask(ListFindings(len(findings)))
                assert isinstance(page, FindingPage)
                findings += page.findings
                if len(findings) >= page.total:
                    return findings, page.dropped
