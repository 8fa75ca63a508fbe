"""Super kernels from a captured model. The program's source explains its steps."""

import json
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "programs" / "super_kernel.cpp"
FAULT_ONCE_FREED = "507015"


@pytest.fixture
def optimise(daemon, native, tmp_path):
    def optimise(steps):
        program = native.build(SOURCE, ("ascendcl", "nnopbase", "opapi", "ascendsk"))
        *errors, result, status = native.run(
            daemon, program, tmp_path / "tasks", steps
        ).splitlines()
        expected = 0
        for step in steps * 2:
            expected = {"+": expected + 1, "*": expected * 2}.get(step, expected)
        assert (int(result), status) == (expected, FAULT_ONCE_FREED)
        return [task["name"] for task in json.loads((tmp_path / "tasks").read_text())], errors

    return optimise


def sketch(names):
    letters = {"InplaceAdds": "+", "InplaceMuls": "*", "callback": "h", "copy": "c"}
    return "".join("K" if len(name) == 64 else letters[name] for name in names)


@pytest.mark.parametrize(
    ("steps", "tasks"),
    [
        ("+(*+c*)+", "+K+"),
        ("+*+", "K"),
        ("(+/*+/*)", "K"),
        ("(+*h+*)", "KhK"),
        ("(+*[++]*+)", "K++K"),
        ("+*[+]", "K+"),
        ("(+*)(+*)*", "K*"),
        ("d(+*)", "+*"),
        ("+" * 2500, "KKK"),
    ],
    ids=lambda text: text[:12],
)
def test_what_is_fused(native, optimise, steps, tasks):
    names, errors = optimise(steps)
    assert (sketch(names), errors) == (tasks, [])


def test_equal_scopes_share_a_name_across_streams_and_processes(native, optimise):
    (name,), (same,), (other,) = (optimise(steps)[0] for steps in ("(+*)", "(+/*/)", "(*+)"))
    assert name == same != other


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("e+", "aclskScopeBegin: 100000: a scope's name has from 1 to 255 bytes"),
        ("l+", "aclskScopeBegin: 100000: a scope's name has from 1 to 255 bytes"),
        ("n+", "256: aclskScopeBegin: 100000: a process has at most 256 names of scopes"),
        ("+)", "aclskScopeEnd: 100000: the scope 'scope' has not begun"),
        ("(++", "aclskOptimize: 100000: the scope 'scope' never ended"),
    ],
)
def test_bad_marks(native, optimise, steps, words):
    assert optimise(steps)[1] == [words]
