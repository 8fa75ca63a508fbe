"""The operator tables: how each operator is called, and what it accepts.

Each row is a `Signature`, which names the function that computes it. An operator's `aclop` and
`aclnn` forms are two rows on one function, because the vendor gives them different parameters.
"""

from . import aclnn, aclop, legacy
from .aten import ATEN
from .chip_tables import ACLNN_TABLES, ACLOP_TABLES, LEGACY_TABLES, with_chip_rules

ACLNN = with_chip_rules((*aclnn.SIGNATURES, *ATEN), ACLNN_TABLES)
ACLOP = with_chip_rules(aclop.SIGNATURES, ACLOP_TABLES)
LEGACY = with_chip_rules(legacy.SIGNATURES, LEGACY_TABLES)

__all__ = ["ACLNN", "ACLOP", "LEGACY"]
