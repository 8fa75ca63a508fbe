"""Usage: python -m codegen.pages PAGE. Prints the page with its generated part renewed."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from operator import attrgetter
from pathlib import Path
from textwrap import fill

from npumux_protocol.c_api.declarations import Function, Home
from npumux_protocol.c_api.headers import HEADERS
from npumux_protocol.chip import Architecture
from npumux_protocol.dtypes import ELEMENTS, FLOATS, INTEGERS, WIDE_UNSIGNED
from npumux_protocol.enums import DataType
from npumux_protocol.operators import ACLNN, ACLOP, LEGACY, chip_rule, legacy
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

from . import torch_npu_page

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
                table[parameters, _dtypes(each.dtypes)].append(f"`{prefix}{each.name}`")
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
                by_dtypes[_dtypes(each.dtypes)].append(f"`{each.name}`{star}")
        lines = (f"| {', '.join(marked)} | {dtypes} |" for dtypes, marked in by_dtypes.items())
        yield f"### {title}"
        yield "\n".join(["| Operators | Dtypes |", "|---|---|", *lines])
    yield "### The legacy route"
    yield (
        f"These {len(LEGACY)} `aclop` operators have the vendor's inputs and attributes, as far as "
        "torch_npu uses\nthem on [its legacy route](../guides/pytorch.md#the-legacy-route). They "
        "take channels first and equal\npadding on both sides, and `aclopInferShape` does not "
        "know them."
    )
    lines = (
        f"| {title} | {_quoted(' '.join(sorted(each.name for each in signatures)))} |"
        for title, signatures in legacy.FAMILIES.items()
    )
    yield "\n".join(["| Family | Operators |", "|---|---|", *lines])
    yield from _chip_rules()


def _chip_rules() -> Iterator[str]:
    yield "## What the chips accept"
    yield (
        "These are the `aclnn` operators' [chip rules](chips.md). An operand that is not named has "
        "no rule\nbeyond npumux's own dtypes. The 310P has the 910B's dtypes without bfloat16, "
        "unless its column\nsays otherwise."
    )
    yield _rule_table(ACLNN)
    unknown = ", ".join(f"`{each.name}`" for each in ACLNN if not each.chip_rules)
    yield fill(f"**No rules were found** for the `aclnn` operators {unknown}.", 100)
    yield "Of the `aclop` operators, only these have rules:"
    yield _rule_table((*ACLOP, *LEGACY))


def _rule_table(signatures: Collection[Signature]) -> str:
    table = defaultdict(list)
    for each in signatures:
        if each.chip_rules:
            table[_rule_cells(each.chip_rules)].append(f"`{each.name}`")
    lines = (f"| {', '.join(names)} | {' | '.join(row)} |" for row, names in table.items())
    heading = "| Operators | Dtypes on the 910B | On the 310P | Other rules |"
    return "\n".join([heading, "|---|---|---|---|", *lines])


def _rule_cells(rules: tuple[chip_rule.ChipRule, ...]) -> tuple[str, ...]:
    on_910b, on_310p, others = [], [], []
    for rule in rules:
        if isinstance(rule, chip_rule.Dtypes):
            subject = _quoted(rule.operands) + ", promoted" * isinstance(rule, chip_rule.Promoted)
            on_910b.append(f"{subject}: {_dtypes(rule.on_910b)}")
            if rule.on_310p:
                on_310p.append(f"{subject}: {_dtypes(rule.on(Architecture.ASCEND_310P))}")
        elif isinstance(rule, chip_rule.NotOn310P):
            on_310p.append("no kernel")
        elif isinstance(rule, chip_rule.OnCube):
            on_310p.append("float32 needs `cubeMathType` 1 or 2")
        else:
            others.append(_other_rule(rule))
    return tuple("; ".join(each) for each in (on_910b, on_310p, others))


def _other_rule(rule: chip_rule.ChipRule) -> str:
    match rule:
        case chip_rule.SameDtype():
            return f"{_quoted(rule.operands)} share a dtype"
        case chip_rule.SameShape():
            return f"{_quoted(rule.operands)} share a shape"
        case chip_rule.Holds():
            return f"`{rule.output}` can hold {_quoted(rule.inputs)}"
        case chip_rule.Rank():
            return f"{_quoted(rule.operands)}: rank {rule.least} to {rule.most}"
        case chip_rule.ChannelsFirst():
            formats = " or ".join(chip_rule.CHANNELS_FIRST[rank].name for rank in rule.ranks)
            return f"{_quoted(rule.operands)}: format {formats} at that rank"
        case chip_rule.Required():
            return f"`{rule.attribute}` is given"
        case chip_rule.Undilated():
            return "`dilation` is 1"
        case chip_rule.NaturalExponent():
            return "no negative power of integers"
        case chip_rule.Attention():
            return "[heads, masks and modes](chips.md#attention)"
    raise ValueError(f"{rule} has no description")


def _quoted(names: str) -> str:
    return ", ".join(f"`{name}`" for name in names.split())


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


def _dtypes(dtypes: Collection[DataType]) -> str:
    """Names the dtypes, by their groups where it can."""
    if set(dtypes) == set(ANY):
        return "any"
    words, rest = [], [each for each in ELEMENTS if each in dtypes]
    for word, group in _DTYPE_GROUPS.items():
        if set(group) <= set(rest):
            words.append(word)
            rest = [each for each in rest if each not in group]
    words += ["int4"] * (DataType.INT4 in dtypes)
    return ", ".join([*words, *(ELEMENTS[each].name for each in rest)])


_PAGES = {"coverage": _coverage, "operators": _operators, "torch-npu": torch_npu_page.paragraphs}

if __name__ == "__main__":
    by_hand, _, _ = Path(sys.argv[1]).read_text().partition(MARKER)
    print(by_hand + MARKER.strip(), *_PAGES[Path(sys.argv[1]).stem](), sep="\n\n")
