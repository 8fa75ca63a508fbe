"""What the chips accept of each operator, according to the vendor's operator libraries.

Refusing a call that the chip accepts is worse than missing one that it refuses. So a rule is here
only if the vendor's source applies it to every call, or its manual does where there is no source.
A rule is left out if the operator's signature already implies it.
"""

from collections.abc import Iterable

from ..chip_rule import Table
from ..signature import Signature
from . import (
    arithmetic,
    attention,
    basic,
    experts,
    fused_layers,
    indexing,
    layers,
    legacy,
    optimizers,
    reductions,
    sampling,
)

ACLNN_TABLES = tuple(
    each.RULES
    for each in (
        basic,
        arithmetic,
        indexing,
        layers,
        attention,
        experts,
        fused_layers,
        optimizers,
        reductions,
        sampling,
    )
)
ACLOP_TABLES = (attention.ACLOP_RULES, basic.ACLOP_RULES)
LEGACY_TABLES = (legacy.RULES,)


def with_chip_rules(
    signatures: Iterable[Signature], tables: Iterable[Table]
) -> tuple[Signature, ...]:
    rules = {
        name: each for table in tables for names, each in table.items() for name in names.split()
    }
    return tuple(each._replace(chip_rules=rules.get(each.name, ())) for each in signatures)
