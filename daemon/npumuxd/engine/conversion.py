"""Converts an array to another dtype."""

import numpy as np

from . import libraries
from .address_space import Array

_FEW_ELEMENTS = 1024
"""Below this, calling ATen costs more than it saves."""


def converted(array: Array, dtype: str) -> Array:
    """A copy with the same order of axes in memory.

    NumPy widens float16 one element at a time. ATen gives the same values ten times as fast, and
    so does the work in the engines that have it.
    """
    widens_half = array.dtype == np.float16 and dtype == "float32"
    if widens_half and array.size > _FEW_ELEMENTS and "torch" in libraries.loaded:
        import torch

        wide: Array = torch.from_numpy(array).float().numpy()
        return wide
    if array.dtype.kind == "c" and not dtype.startswith(("complex", "bool")):
        array = array.real
    return array.astype(dtype)
