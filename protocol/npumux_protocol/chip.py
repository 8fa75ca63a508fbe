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
