from npumux_protocol.findings import Culprit, Finding, Frame
from npumux_tools.atc import chip_name
from npumux_tools.check.diagnostics import locate, merge

LIBRARY = Frame(b"/venv/lib/python3.11/site-packages/torch/nn/linear.py", 125)
HEADER = Frame(b"/usr/include/c++/12/bits/stl_algo.h", 3787)


def finding(kind, operation, *frames, message=""):
    return Finding(kind, message, "", (Culprit("", operation, frames),), 2)


def summary(*findings):
    return [(each.calls[0].place.line, each.times) for each in merge(locate(findings))]


def test_findings_on_one_of_the_users_lines_are_one():
    line, other = Frame(b"/train.py", 41), Frame(b"/train.py", 42)
    assert summary(
        finding("uninitialised", "aclnnMm", LIBRARY, line),
        finding("uninitialised", "aclnnAdd", HEADER, line),
        finding("uninitialised", "aclnnAdd", other, line),
        finding("uninitialised", "aclnnAdd", LIBRARY),
    ) == [(41, 4), (42, 2), (125, 2)]


def test_a_finding_of_atc_is_not_placed_in_npumuxs_source():
    (found,) = locate([finding("unsupported", "atc", Frame(chip_name.__file__.encode(), 27))])
    assert found.calls[0].place is None


def test_each_refusal_on_a_line_is_listed():
    line = Frame(b"/train.py", 41)
    refusals = [finding("unsupported", "aclnnNeg", line, message=each) for each in "aab"]
    assert summary(*refusals) == [(41, 4), (41, 2)]
