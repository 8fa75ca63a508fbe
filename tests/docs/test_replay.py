"""The harness fails a page that is wrong, and passes one that is right."""

import pytest

from .pages import anchors, blocks
from .replay import matches, replay


@pytest.fixture
def write(tmp_path):
    def write(text):
        (page := tmp_path / "page.md").write_text(text)
        return page

    return write


@pytest.mark.parametrize(
    ("shown", "printed", "numbers_vary", "expected"),
    [
        ("a  b\n", "a b", False, True),
        ("", "a warning", False, False),
        ("pid ... left", "pid 12 left", False, True),
        ("pid ... left", "pid 12 stayed", False, False),
        ("took 1.5 ms", "took 900 µs", False, False),
        ("took 1.5 ms", "took 900 µs", True, True),
        ("took 1.5 ms", "lost 900 µs", True, False),
        ("id ..., 1,000 left", "id 7f3, 12 left", True, True),
    ],
)
def test_only_what_is_marked_may_vary(shown, printed, numbers_vary, expected):
    assert matches(shown, printed, numbers_vary=numbers_vary) == expected


@pytest.mark.parametrize("commands", ["$ echo 1\n2\n", "$ false\n", "$ false\n$ echo $?\n2\n"])
def test_a_wrong_output_or_status_fails(write, tmp_path, commands):
    with pytest.raises(AssertionError, match=r"page\.md:1"):
        replay(write(f"```console\n{commands}```\n"), tmp_path, tmp_path)


def test_files_variables_and_the_status_last_between_commands(write, tmp_path):
    page = write(
        "<!-- file: a.txt -->\n```text\nhello\n```\n"
        "```console\n$ name=a.txt\n$ false\n$ echo $?\n1\n```\n"
        "```console\n$ cp $name \\\n    b.txt\n```\n"
    )
    replay(page, tmp_path, tmp_path)
    assert (tmp_path / "b.txt").read_text() == "hello\n"


@pytest.mark.parametrize(
    ("mark", "expected"),
    [("", False), ("<!-- not run -->\n", False), ("<!-- not run: needs root -->\n", True)],
)
def test_a_block_that_is_not_run_needs_a_reason(write, mark, expected):
    (block,) = blocks(write(f"{mark}```sh\nreboot\n```\n"))
    assert block.is_accounted_for == expected


def test_anchors_are_githubs(write):
    page = write("# The `.om` format\n## Limits\n## Limits\n```\n# A comment\n```\n")
    assert anchors(page) == {"the-om-format", "limits", "limits-1"}
