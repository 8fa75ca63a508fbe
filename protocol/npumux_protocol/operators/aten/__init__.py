"""The `aclnn` operators that ATen computes, by family. Each has its mapping in the engine."""

from . import arithmetic, indexing, layers, optimizers, reductions, sampling
from .notation import AtenSignature, read

ATEN: dict[str, AtenSignature] = {
    signature.name: signature
    for family in (arithmetic, indexing, layers, optimizers, reductions, sampling)
    for table in family.TABLES.values()
    for signature in read(table)
}
