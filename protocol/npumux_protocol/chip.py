"""What the simulated chip and toolkit say they are. The figures are the vendor's for that chip."""

NAME = "Ascend910B4"
FAMILIES = (b"Ascend910B", b"Ascend910_93")
"""The chips that share its architecture."""
ARCHITECTURE = 2201
CUBE_CORES = 20
VECTOR_CORES = 40
VECTOR_BUFFER_BYTES = 192 << 10
L2_BYTES = 96 << 20

CANN_VERSION = "8.5.0"
