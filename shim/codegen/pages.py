"""Usage: python -m codegen.pages PAGE. Prints the page with its generated part renewed."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill

from npumux_protocol.c_api.declarations import Function, Home
from npumux_protocol.c_api.headers import HEADERS
from npumux_protocol.dtypes import ELEMENTS, FLOATS, MOVABLE, NUMBERS, REALS
from npumux_protocol.operators import ACLNN, ACLOP
from npumux_protocol.operators.aten import ATEN, TABLES
from npumux_protocol.operators.aten.notation import read
from npumux_protocol.operators.signature import (
    REFUSED,
    Attribute,
    Input,
    Parameter,
    Scalar,
    Signature,
)

MARKER = "<!-- `make docs` generates the rest of this page from the protocol's tables. -->\n"


def _coverage() -> Iterator[str]:
    headers = [each for each in HEADERS if each.functions and "aclnnop/" not in each.path]
    yield "## Functions"
    yield "A name in parentheses is the function's under `acl.` in Python."
    for header in headers:
        working = [each for each in header.functions if each.home is not Home.NOWHERE]
        refused = [each for each in header.functions if each.home is Home.NOWHERE]
        yield f"### {header.path}"
        for title, functions in (("Work", working), ("Refused", refused)):
            if functions:
                names = ", ".join(sorted(map(_name, functions)))
                yield fill(f"**{title} ({len(functions)}):** {names}", 100, break_long_words=False)


def _name(function: Function) -> str:
    return f"`{function.name}`" + (f" (`{function.python}`)" if function.python else "")


def _operators() -> Iterator[str]:
    yield "## The table"
    yield (
        "Outputs are **bold**, optional operands are in [brackets], and what is not supported is "
        "~~struck out~~. An *italic* input must be in host memory, and is a keyword in Python."
    )
    for title, prefix, signatures in (("aclop", "", ACLOP), ("aclnn", "aclnn", ACLNN)):
        rows = defaultdict(list)
        for each in signatures:
            parameters = ", ".join(map(_parameter, each.parameters))
            rows[parameters, _dtypes(each)].append(f"`{prefix}{each.name}`")
        lines = (f"| {', '.join(names)} | {' | '.join(row)} |" for row, names in rows.items())
        yield f"### {title}"
        yield "\n".join(["| Operators | Parameters | Dtypes |", "|---|---|---|", *lines])
    yield "## Computed by ATen"
    yield (
        f"These {len(ATEN)} `aclnn` operators need the extra `torch`, and are "
        "[PyTorch](../guides/pytorch.md)'s\nor C's to call. "
        "A star marks one that has an `Inplace` form too."
    )
    for title, table in TABLES.items():
        names = [each.name for each in read(table)]
        marked = (
            f"`{name}`" + "\\*" * (f"Inplace{name}" in names)
            for name in sorted(names)
            if not name.startswith("Inplace") or name.removeprefix("Inplace") not in names
        )
        yield fill(f"**{title}:** {', '.join(marked)}", 100, break_long_words=False)


def _parameter(parameter: Parameter) -> str:
    name = parameter.name + "..." * getattr(parameter, "many", False)
    name = f"[{name}]" if getattr(parameter, "optional", False) else name
    match parameter:
        case Input(refused=True):
            return f"~~{name}~~"
        case Attribute() if parameter.key == REFUSED:
            return f"~~{name}~~"
        case Attribute(is_input=True):
            return f"*{name}*"
        case Attribute() | Scalar():
            return (
                name if parameter.default in (None, ()) else f"{name}={_default(parameter.default)}"
            )
        case Input():
            return name
    return f"**{name}**"


def _default(value: object) -> str:
    return getattr(value, "name", None) or str([*value] if isinstance(value, tuple) else value)


def _dtypes(signature: Signature) -> str:
    groups = {FLOATS: "floats", NUMBERS: "numbers", REALS: "all", MOVABLE: "all, uint16 to uint64"}
    names = (ELEMENTS[each].name for each in signature.dtypes)
    return groups.get(signature.dtypes) or ", ".join(names)


_PAGES = {"coverage": _coverage, "operators": _operators}

if __name__ == "__main__":
    by_hand, _, _ = Path(sys.argv[1]).read_text().partition(MARKER)
    print(by_hand + MARKER.strip(), *_PAGES[Path(sys.argv[1]).stem](), sep="\n\n")
