"""A tensor's shape and dtype."""

import operator
from collections.abc import Iterable
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .._native.errors import ArgumentError
from .._protocol.dtypes import ELEMENTS, REALS
from .._protocol.limits import TENSOR_BYTES, TENSOR_RANK

Shape = tuple[int, ...]
ShapeLike = int | Iterable[int]
DTypeLike = Any
"""A name such as "float16", or a dtype of NumPy or PyTorch."""

CODES = {ELEMENTS[dtype].name: dtype for dtype in REALS}


class Spec(NamedTuple):
    shape: Shape
    dtype: str

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * ELEMENTS[CODES[self.dtype]].size

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def checked_spec(shape: ShapeLike, dtype: DTypeLike) -> Spec:
    spec = Spec(_sizes(shape), dtype_name(dtype))
    if min(spec.shape, default=0) < 0 or spec.nbytes > TENSOR_BYTES:
        raise ArgumentError(f"no tensor can have shape {list(spec.shape)}")
    return spec


def dtype_name(dtype: DTypeLike) -> str:
    is_named = isinstance(dtype, str) or type(dtype).__module__ == "torch"
    name = str(dtype).removeprefix("torch.") if is_named else np.dtype(dtype).name
    if name not in CODES:
        raise ArgumentError(f"dtype {name} is not supported (these are: {', '.join(CODES)})")
    return name


def reshaped(spec: Spec, shape: ShapeLike) -> Spec:
    """One size may be -1, for what the others leave."""
    wanted, count = _sizes(shape), prod(spec.shape)
    sizes = wanted
    if wanted.count(-1) == 1 and all(wanted):
        sizes = tuple(count // -prod(wanted) if size == -1 else size for size in wanted)
    if prod(sizes) != count or min(sizes, default=0) < 0:
        raise ArgumentError(
            f"shape {list(spec.shape)} has {count} elements, and cannot become {list(wanted)}"
        )
    return Spec(sizes, spec.dtype)


def _sizes(shape: ShapeLike) -> Shape:
    sizes = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if len(sizes) > TENSOR_RANK:
        raise ArgumentError(f"a tensor has at most {TENSOR_RANK} dimensions, not {len(sizes)}")
    return sizes
