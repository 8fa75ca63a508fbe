"""Usage: python -m codegen.pages PAGE. Prints the page with its generated part renewed."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from textwrap import fill

from npumux_protocol.c_api.declarations import Function, Home
from npumux_protocol.c_api.headers import HEADERS
from npumux_protocol.dtypes import ELEMENTS, FLOATS, INTEGERS, WIDE_UNSIGNED
from npumux_protocol.operators import ACLNN, ACLOP
from npumux_protocol.operators.aten import ATEN, FAMILIES
from npumux_protocol.operators.aten.rows import FLOAT8
from npumux_protocol.operators.signature import (
    ANY,
    COMPLEX,
    Access,
    Attribute,
    BackEnd,
    Operand,
    Parameter,
    Scalar,
    Signature,
    Support,
)

MARKER = "<!-- `make docs` generates the rest of this page from the protocol's tables. -->\n"
_DTYPE_GROUPS = {
    "floats": FLOATS,
    "integers": INTEGERS,
    "wide unsigned": WIDE_UNSIGNED,
    "complex": COMPLEX,
    "float8": FLOAT8,
}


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
    yield "## Computed by NumPy"
    yield (
        "Tensors that are written are **bold**, optional ones are in [brackets], and what is not "
        "supported is ~~struck out~~. An *italic* input must be in host memory, and is a keyword "
        "in Python."
    )
    for title, prefix, signatures in (("aclop", "", ACLOP), ("aclnn", "aclnn", ACLNN)):
        table = defaultdict(list)
        for each in signatures:
            if each.back_end is BackEnd.NUMPY:
                parameters = ", ".join(map(_parameter, each.parameters))
                table[parameters, _dtypes(each)].append(f"`{prefix}{each.name}`")
        lines = (f"| {', '.join(names)} | {' | '.join(row)} |" for row, names in table.items())
        yield f"### {title}"
        yield "\n".join(["| Operators | Parameters | Dtypes |", "|---|---|---|", *lines])
    yield "## Computed by ATen"
    yield (
        f"These {len(ATEN)} operators have the prefix `aclnn` and the vendor's parameters. A star "
        "marks one that has an\n`Inplace` form too. The dtypes are those of the first input."
    )
    for title, signatures in FAMILIES.items():
        names = {each.name for each in signatures}
        by_dtypes = defaultdict(list)
        for each in sorted(signatures, key=attrgetter("name")):
            if not each.name.startswith("Inplace") or each.name[len("Inplace") :] not in names:
                star = "\\*" * (f"Inplace{each.name}" in names)
                by_dtypes[_dtypes(each)].append(f"`{each.name}`{star}")
        lines = (f"| {', '.join(marked)} | {dtypes} |" for dtypes, marked in by_dtypes.items())
        yield f"### {title}"
        yield "\n".join(["| Operators | Dtypes |", "|---|---|", *lines])


def _parameter(parameter: Parameter) -> str:
    name = parameter.name
    match parameter:
        case Parameter(support=Support.REFUSED):
            return f"~~{name}~~"
        case Attribute(is_input=True):
            return f"*{name}*"
        case Attribute() | Scalar() if parameter.default not in (None, ()):
            return f"{name}={_default(parameter.default)}"
        case Operand():
            name += "..." * parameter.many
            name = f"[{name}]" if parameter.optional else name
            return f"**{name}**" if Access.WRITE in parameter.access else name
    return name


def _default(value: object) -> str:
    return getattr(value, "name", None) or str([*value] if isinstance(value, tuple) else value)


def _dtypes(signature: Signature) -> str:
    """Names the dtypes, by their groups where it can."""
    if signature.dtypes == ANY:
        return "any"
    words, rest = [], list(signature.dtypes)
    for word, group in _DTYPE_GROUPS.items():
        if set(group) <= set(rest):
            words.append(word)
            rest = [each for each in rest if each not in group]
    return ", ".join([*words, *(ELEMENTS[each].name for each in rest)])


_PAGES = {"coverage": _coverage, "operators": _operators}

if __name__ == "__main__":
    by_hand, _, _ = Path(sys.argv[1]).read_text().partition(MARKER)
    print(by_hand + MARKER.strip(), *_PAGES[Path(sys.argv[1]).stem](), sep="\n\n")
