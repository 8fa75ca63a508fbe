"""The protocol's version: a hash of its tables, which the handshake compares."""

import hashlib
from functools import cache

from . import limits
from .c_api.functions import CALLS, FUNCTIONS
from .messages import MESSAGES, PARTS, Builtin
from .operators import ACLNN, ACLOP


@cache
def fingerprint() -> str:
    tables = (
        [(kind.__name__, kind.__annotations__) for kind in (*MESSAGES, *PARTS)],
        [function.prototype for function in FUNCTIONS],
        CALLS,
        [(signature.name, signature.parameters) for signature in (*ACLOP, *ACLNN)],
        [(name, value) for name, value in vars(limits).items() if name.isupper()],
        [(kernel.name, kernel.value) for kernel in Builtin],
    )
    return hashlib.sha256(repr(tables).encode()).hexdigest()[:16]
