"""Attention in the vendor's layouts and sparse modes. A mask is true where a key is hidden.

Half precision is widened here, a request at a time, since a KV cache may be far larger than the
part of it that a call reads.
"""

from ..tensors import Functions
from . import inference, pieces, training

FUNCTIONS: Functions = {**inference.FUNCTIONS, **pieces.FUNCTIONS, **training.FUNCTIONS}
