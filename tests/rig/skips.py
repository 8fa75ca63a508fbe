"""pytest hooks that fail a skipped test in CI, where a skip would pass for a check that was made.

A machine that cannot run some tests names them by their reasons, in a regular expression:
`EXPECTED_SKIPS='namespace|takes root' .ci/run`.
"""

import os
import re

import pytest

IS_CI = os.environ.get("CI") == "true"
EXPECTED = os.environ.get("EXPECTED_SKIPS")


def failing_if_skipped(report):
    if IS_CI and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if not (EXPECTED and re.search(EXPECTED, reason)):
            report.outcome = "failed"
            report.longrepr = f"{reason} (in CI, a skip fails unless EXPECTED_SKIPS matches it)"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return failing_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return failing_if_skipped((yield))
