"""The reference page that says which `torch_npu.npu_*` calls npumux has the operators for."""

import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from textwrap import fill

from npumux_protocol.operators import ACLNN, ACLOP, LEGACY

CALLS: dict[str, list[str]] = tomllib.loads(
    Path(__file__).with_name("torch_npu_calls.toml").read_text()
)
_WRITTEN = {f"aclnn{each.name}" for each in ACLNN} | {each.name for each in (*ACLOP, *LEGACY)}


def paragraphs() -> Iterator[str]:
    rows: dict[str, list[str]] = {"Work": [], "Work in part": [], "Refused": []}
    for call, operators in CALLS.items():
        lacking = [each for each in operators if each not in _WRITTEN]
        if operators:
            state = "Refused" if lacking == operators else "Work in part" if lacking else "Work"
            rows[state].append(f"| `{call}` | {_quoted(lacking or operators)} |")
    for state, lines in rows.items():
        column = "Operators" if state == "Work" else "Operators that npumux lacks"
        yield f"## {state}"
        yield "\n".join([f"| Call ({len(lines)}) | {column} |", "|---|---|", *lines])
    yield "## No operator of their own"
    yield fill(_quoted(call for call, operators in CALLS.items() if not operators), 100)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
