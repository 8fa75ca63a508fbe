"""Reads what a real daemon has found in its checked tenants."""

from npumux_protocol.messages import ListFindings
from npumux_tools.client import Client

from .processes import eventually


def all_findings(daemon):
    """It first waits for the tenants to leave, so that the daemon has read all that they sent."""
    eventually(lambda: not daemon.tenants())
    found = []
    with Client(daemon.directory) as client:
        while page := client.ask(ListFindings(len(found))).findings:
            found += page
    return found


def findings_in(daemon, program, **settings):
    """Runs `program()` as a forked tenant, and returns the findings that are new."""
    known = len(all_findings(daemon))
    daemon.tenant(lambda _: program(), **{"check": 1, **settings}).result()
    return all_findings(daemon)[known:]


def lines_of(finding, file):
    """The text of the lines in this file that led to the finding, innermost first."""
    with open(file) as source:
        lines = source.read().splitlines()
    (culprit,) = finding.culprits
    return [lines[each.line - 1].strip() for each in culprit.site if each.file.decode() == file]
