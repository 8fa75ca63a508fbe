"""What the simulated chips and toolkit say they are. The figures are the vendor's."""

from typing import NamedTuple


class Chip(NamedTuple):
    """What sets it apart from the others."""

    name: str
    memory_bytes: int
    l2_bytes: int


DEFAULT_CHIP = Chip("Ascend910B4", 32 << 30, 96 << 20)
CHIPS = {each.name: each for each in (Chip("Ascend910B3", 64 << 30, 192 << 20), DEFAULT_CHIP)}

FAMILIES = (b"Ascend910B", b"Ascend910_93")
"""The chips that share their architecture."""
ARCHITECTURE = 2201
CUBE_CORES = 20
VECTOR_CORES = 40
VECTOR_BUFFER_BYTES = 192 << 10

CANN_VERSION = "8.5.0"

PACKAGES = """
    acl_extend aoe asc-devkit asc-tools ascendnpu-ir bisheng-compiler compiler dflow-executor driver
    dvpp firmware ge-compiler ge-executor graph_autofusion hccl hcomm hixl metadef ncs oam_tools
    opbase opp ops_cv ops_legacy ops_math ops_nn ops_transformer pto_isa pyACL runtime tbe-tik
    test-ops toolkit
""".split()  # noqa: SIM905
"""The parts of a CANN installation whose version a program may ask for. `-` and `_` are alike."""
