"""The `aclop` operators that ATen computes: the legacy route of torch_npu.

torch_npu sends nearly everything this way under `jit_compile=True`, and convolutions and whatever
reads their results under `allow_internal_format=True`. The shim passes an `aclop` call on without
knowing its parameters, so these tables are no part of the protocol's version.
"""

from . import layers, tensors

FAMILIES = layers.FAMILIES | tensors.FAMILIES
SIGNATURES = tuple(signature for family in FAMILIES.values() for signature in family)
