"""The chips that npumux simulates, and the toolkit that it claims to be.

The figures are the vendor's. What each operator accepts on an architecture is declared with the
operator, in `operators/`.
"""

from enum import IntEnum
from typing import NamedTuple


class Architecture(IntEnum):
    """A chip's instruction set, by the vendor's number. It decides what the operators accept."""

    ASCEND_910B = 2201
    ASCEND_310P = 2002


class Chip(NamedTuple):
    name: str
    architecture: Architecture
    cube_cores: int
    vector_cores: int
    memory_bytes: int
    l2_bytes: int
    vector_buffer_bytes: int
    compatible_prefixes: tuple[str, ...]
    """How the names of the chips that share its architecture begin."""
    has_bfloat16: bool
    saturates: bool
    """Whether a float that overflows becomes the largest finite value, instead of infinity."""


def _ascend_910b(name: str, cube_cores: int, memory_gib: int, l2_mib: int) -> Chip:
    return Chip(
        name,
        Architecture.ASCEND_910B,
        cube_cores,
        vector_cores=2 * cube_cores,
        memory_bytes=memory_gib << 30,
        l2_bytes=l2_mib << 20,
        vector_buffer_bytes=192 << 10,
        # Ascend910B with no digit after it is a chip of the first generation.
        compatible_prefixes=(*(f"Ascend910B{digit}" for digit in "1234"), "Ascend910_93"),
        has_bfloat16=True,
        saturates=False,
    )


CHIPS = {
    each.name: each
    for each in (
        _ascend_910b("Ascend910B1", cube_cores=24, memory_gib=64, l2_mib=192),
        _ascend_910b("Ascend910B2", cube_cores=24, memory_gib=64, l2_mib=192),
        _ascend_910b("Ascend910B3", cube_cores=20, memory_gib=64, l2_mib=192),
        _ascend_910b("Ascend910B4", cube_cores=20, memory_gib=32, l2_mib=96),
        Chip(
            "Ascend310P3",
            Architecture.ASCEND_310P,
            cube_cores=8,
            vector_cores=7,
            memory_bytes=24_000_000_000,
            l2_bytes=16 << 20,
            vector_buffer_bytes=256 << 10,
            compatible_prefixes=("Ascend310P",),
            has_bfloat16=False,
            saturates=True,
        ),
    )
}
DEFAULT_CHIP = CHIPS["Ascend910B4"]

VENDOR_CHIP_NAMES = frozenset(
    f"Ascend{model}"
    for model in """
        031 035 035A 035B 310 310B1 310B2 310B3 310B4 310P1 310P3 310P5 310P7 350_354f 350_355e
        910A 910B 910PremiumA 910ProA 910ProB 910B1 910B2 910B2C 910B3 910B4 910B4-1
        910_9362 910_9363 910_9372 910_9381 910_9382 910_9391 910_9392
        950DT_950x 950DT_950y 950DT_9571 950DT_9572 950DT_9573 950DT_9574 950DT_9575 950DT_9576
        950DT_9577 950DT_9578 950DT_9581 950DT_9581x 950DT_9582 950DT_9582x 950DT_9583 950DT_9584
        950DT_9585 950DT_9586 950DT_9587 950DT_9588 950DT_9591 950DT_9592 950DT_9595 950DT_9596
        950DT_95A1 950DT_95A2 950PR_950z 950PR_9579 950PR_957b 950PR_957bx 950PR_957c 950PR_957d
        950PR_9589 950PR_958b 950PR_9599
    """.split()  # noqa: SIM905
)
"""Every Ascend chip that the vendor's toolkit knows, whether or not npumux simulates it."""


def parse_chip(text: str) -> Chip:
    """Finds a simulated chip by its name, in any case. Raises `ValueError` if there is none."""
    for name, chip in CHIPS.items():
        if name.lower() == text.strip().lower():
            return chip
    raise ValueError(f"{text!r:.80} is not simulated (there are {', '.join(CHIPS)})")


CANN_VERSION = "8.5.0"

PACKAGES = """
    acl_extend aoe asc-devkit asc-tools ascendnpu-ir bisheng-compiler compiler dflow-executor driver
    dvpp firmware ge-compiler ge-executor graph_autofusion hccl hcomm hixl metadef ncs oam_tools
    opbase opp ops_cv ops_legacy ops_math ops_nn ops_transformer pto_isa pyACL runtime tbe-tik
    test-ops toolkit
""".split()  # noqa: SIM905
"""The parts of a CANN installation whose version a program may ask for. `-` and `_` are alike."""
