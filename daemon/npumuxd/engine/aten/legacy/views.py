"""Views, padding, new tensors and indexing. They move elements, in whatever dtype those have."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from .. import indexing
from ..tensors import Functions, Tensor, aten, gradients

Ints = Sequence[int]

_SCATTERINGS = {"none": 0, "add": 1, "mul": 2}


def view_copy(*arguments: Any) -> Tensor:
    """The compiler has already laid the source and the output out by their sizes and strides."""
    return arguments[4]


def strided_slice(x: Tensor, begin: Ints, end: Ints, strides: Ints) -> Tensor:
    return x[tuple(map(slice, begin, end, strides))]


def pad(x: Tensor, paddings: Ints, value: Tensor, mode: str) -> Tensor:
    """The pairs of paddings begin with the first axis's, and ATen's with the last's."""
    pairs = [*zip(paddings[::2], paddings[1::2], strict=True)]
    sizes = [size for pair in reversed(pairs) for size in pair]
    if mode == "constant":
        return aten.constant_pad_nd(x, sizes, 0 if value is None else value.item())
    # ATen mirrors or repeats only the axes that follow a batch's and a channel's.
    first = next((axis for axis, pair in enumerate(pairs) if any(pair)), x.dim() - 1)
    images = x.reshape(1, -1, *x.shape[first:])
    sizes = sizes[: 2 * (x.dim() - first)]
    padded = functional.pad(images, sizes, "replicate" if mode == "edge" else mode)
    return padded.reshape(*x.shape[:first], *padded.shape[2:])


def pad_gradient(slope: Tensor, paddings: Ints, mode: str, *, out: Tensor) -> Tensor:
    return gradients(lambda x: pad(x, paddings, None, mode), slope, torch.zeros(out.shape))[0]


def count(start: Tensor, limit: Tensor, step: Tensor, *, out: Tensor) -> Tensor:
    return indexing.FUNCTIONS["Range"](start.item(), limit.item(), step.item(), out=out)


def space(start: Tensor, end: Tensor, steps: int) -> Tensor:
    return torch.linspace(start.item(), end.item(), steps, dtype=torch.float64)


def _placed(is_indexed: Ints, indices: Sequence[Tensor]) -> list[Tensor]:
    """An index for each marked axis, and None for the others."""
    given = iter(indices)
    return [next(given) if mark else None for mark in is_indexed]


def index_put(x: Tensor, values: Tensor, marks: Ints, _: Ints, *rest: Any) -> Tensor:
    indices, adds = rest
    return aten.index_put(x, _placed(marks, indices), values.to(x.dtype), adds)


def index_add(x: Tensor, index: Tensor, source: Tensor, alpha: Tensor, axis: int) -> Tensor:
    return x.index_add(axis, index, source, alpha=1 if alpha is None else alpha.item())


FUNCTIONS: Functions = {
    "AsStrided": torch.as_strided,
    "ViewCopy": view_copy,
    "StridedSlice": strided_slice,
    "BroadcastTo": torch.broadcast_to,
    "PadV3": pad,
    "PadV3Grad": pad_gradient,
    "MirrorPad": lambda x, paddings: pad(x, paddings, None, "reflect"),
    "ZerosLike": lambda _, *, out: out.zero_(),
    "OnesLike": lambda _, *, out: out.fill_(1),
    "Range": count,
    "LinSpace": space,
    "Index": lambda x, marks, _, indices: aten.index.Tensor(x, _placed(marks, indices)),
    "IndexPutV2": index_put,
    "InplaceIndexAdd": index_add,
    "ScatterElements": lambda x, index, source, axis, how: indexing.scatter(
        x, axis, index, source, _SCATTERINGS[how]
    ),
    "MaskedFill": lambda x, mask, value: torch.where(mask.bool(), value.to(x.dtype), x),
    "MaskedScatter": torch.masked_scatter,
    "NonZero": lambda x, transposes: x.nonzero().T if transposes else x.nonzero(),
}
