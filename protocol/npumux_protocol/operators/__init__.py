"""The operator table: how each operator is called, and what it accepts.

A row names a function, which has a shape rule in the compiler and a body in the engine. An
operator's `aclop` and `aclnn` forms are two rows on one function, because the vendor gives them
different parameters and different rules.
"""

from .aclnn import ACLNN
from .aclop import ACLOP

__all__ = ["ACLNN", "ACLOP"]
