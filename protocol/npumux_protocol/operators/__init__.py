"""The operator tables: how each operator is called, and what it accepts.

Each row is a `Signature`, which names the function that computes it. An operator's `aclop` and
`aclnn` forms are two rows on one function, because the vendor gives them different parameters.
"""

from . import aclnn
from .aclop import ACLOP
from .aten import ATEN

ACLNN = (*aclnn.SIGNATURES, *ATEN)

__all__ = ["ACLNN", "ACLOP"]
