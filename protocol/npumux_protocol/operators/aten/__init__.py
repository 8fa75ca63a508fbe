"""The `aclnn` operators that ATen computes, by family. Each has its function in the engine."""

from . import (
    arithmetic,
    attention,
    experts,
    fused_layers,
    indexing,
    layers,
    optimizers,
    positions,
    quantised,
    reductions,
    sampling,
)

FAMILIES = {
    title: signatures
    for module in (
        arithmetic,
        attention,
        positions,
        experts,
        quantised,
        indexing,
        layers,
        fused_layers,
        optimizers,
        reductions,
        sampling,
    )
    for title, signatures in module.FAMILIES.items()
}
ATEN = tuple(signature for family in FAMILIES.values() for signature in family)
