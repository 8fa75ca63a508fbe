import click
import pytest

from npumux_tools.check.diagnostics import Call, Diagnostic
from npumux_tools.check.places import Place
from npumux_tools.check.suppressions import read_suppressions

STACK = [Place("/home/me/my project/layers.py", 7), Place("/home/me/train.py", 41)]
RACE = Diagnostic("race", "", "", [Call("write", "aclnnAdd", STACK), Call("read", "Relu", [])], 1)


@pytest.mark.parametrize(
    ("line", "matches"),
    [
        ("race", True),
        ("race train.py:41", True),
        ("\ufeffRace:\t./train.py : 41  # known\r", True),
        ("* my project/", True),
        ("race /home/me/*.py:7", True),
        ("race aclnn*", True),
        ("freed train.py", False),
        ("race train.py:4", False),
        ("race rain.py", False),
        ("race aclnnAdd:41", False),
    ],
)
def test_what_an_entry_matches(tmp_path, line, matches):
    (tmp_path / "known").write_text(f"{line}\n\n# race\n")
    assert [each.matches(RACE) for each in read_suppressions(tmp_path / "known")] == [matches]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\ntrain.py:41", "known:2: 'train.py' is not a kind"), (b"\xff\xfer\0", "not UTF-8")],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "known").write_bytes(content)
    with pytest.raises(click.UsageError, match=cause):
        read_suppressions(tmp_path / "known")
