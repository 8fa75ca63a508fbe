"""The `aclnn` operators that ATen computes, by family. Each has its mapping in the engine."""

from . import arithmetic, indexing, layers, optimizers, reductions, sampling
from .notation import AtenSignature, read

TABLES = {
    title: table
    for family in (arithmetic, indexing, layers, optimizers, reductions, sampling)
    for title, table in family.TABLES.items()
}
ATEN: dict[str, AtenSignature] = {
    signature.name: signature for table in TABLES.values() for signature in read(table)
}
