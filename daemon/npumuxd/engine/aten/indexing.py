"""Making tensors, and moving their elements. Many work in place, as large caches need."""

from collections.abc import Sequence
from typing import Any

import torch

from .tensors import Functions, Tensor, aten, named

_LEGACY_REDUCTIONS: dict[int, dict[str, str]] = {
    0: {},
    1: {"reduce": "add"},
    2: {"reduce": "multiply"},
}
_REDUCTIONS = {1: "sum", 2: "prod", 3: "amax", 4: "amin", 5: "mean"}


def _indices(x: Tensor, given: Sequence[Tensor]) -> list[Tensor]:
    """An empty tensor of `x`'s dtype stands for a whole dimension, unless nothing else indexes."""
    indices = [None if each.shape == (0,) and each.dtype == x.dtype else each for each in given]
    return indices if any(each is not None for each in indices) else [*indices[:-1], given[-1]]


def _steps(start: float, step: float, out: Tensor) -> Tensor:
    """Counts from `start` until the output is full. The caller has worked out its length."""
    is_whole = isinstance(start + step, int)
    return start + step * torch.arange(
        out.numel(), dtype=torch.int64 if is_whole else torch.float64
    )


def one_hot(x: Tensor, classes: int, on: Tensor, off: Tensor, axis: int) -> Tensor:
    return torch.where(x[..., None] == torch.arange(classes), on, off).movedim(-1, axis)


def scatter(x: Tensor, dim: int, index: Tensor, source: Any, how: int) -> Tensor:
    return torch.scatter(x, dim, index.long(), source, **_LEGACY_REDUCTIONS[how])


def scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, how: int, with_self: bool
) -> Tensor:
    if not how:
        return scatter(x, dim, index, source, how)
    return x.scatter_reduce(dim, index.long(), source, _REDUCTIONS[how], include_self=with_self)


def index_fill(x: Tensor, dim: int, index: Any, value: float) -> Tensor:
    return x.index_fill(dim, torch.as_tensor(index, dtype=torch.int64), value)


def embedding_backward(
    slope: Tensor, index: Tensor, rows: int, padding: int, by_frequency: bool
) -> Tensor:
    return aten.embedding_dense_backward(
        slope, index, rows, padding if padding < rows else -1, by_frequency
    )


def embedding_bag(
    weight: Tensor, indices: Tensor, offsets: Tensor, *rest: Any
) -> tuple[Tensor, ...]:
    """On the CPU, a plain sum leaves out what only the backward pass needs."""
    _, mode, _, _, has_last, padding = rest
    out, _, sizes, largest = aten._embedding_bag(weight, indices, offsets, *rest)
    bags = torch.bucketize(torch.arange(len(indices)), offsets, right=True) - 1
    sizes = torch.bincount(bags[indices != padding], minlength=len(offsets))[
        : len(offsets) - has_last
    ]
    return out, bags, sizes, largest if mode == 2 else None


def repeat_backward(slope: Tensor, repeats: Tensor, dim: int, *, out: Tensor) -> Tensor:
    sources = torch.arange(out.shape[dim]).repeat_interleave(repeats)
    return torch.zeros_like(out).index_add_(dim, sources, slope)


FUNCTIONS: Functions = {
    **named("""
        Eye Stack Flip Tril Triu Roll Nonzero MaskedSelect ChannelShuffle ConstantPadNd
        RepeatInterleave RepeatInterleaveWithDim=repeat_interleave
        RepeatInterleaveInt=repeat_interleave RepeatInterleaveIntWithDim=repeat_interleave
        RepeatInterleaveTensor=repeat_interleave
    """),
    **named(
        """
        Zero=zero_ FillDiagonal=fill_diagonal_ MaskedFillScalar=masked_fill_
        MaskedScatter=masked_scatter_ Repeat
        """,
        torch.Tensor,
    ),
    **named(
        "Im2col Im2colBackward=col2im UnfoldGrad=unfold_backward EmbeddingRenorm=embedding_renorm_",
        aten,
    ),
    **{
        f"{kind}Pad{rank}d{phase}": getattr(aten, f"{kind.lower()}_pad{rank}d{suffix}")
        for kind in ("Reflection", "Replication")
        for rank in (1, 2, 3)
        for phase, suffix in (("", ""), ("Backward", "_backward"))
    },
    **dict.fromkeys(("Arange", "Range"), lambda start, _, step, *, out: _steps(start, step, out)),
    "Linspace": lambda start, end, steps, *, out: torch.linspace(
        start, end, steps, dtype=out.dtype
    ),
    "LogSpace": lambda *numbers, out: torch.logspace(*numbers, dtype=out.dtype),
    "One": lambda x: x.fill_(1),
    "FillTensor": lambda x, value: x.fill_(value.reshape(()).clone()),
    "MaskedFillTensor": lambda x, mask, value: x.masked_fill_(mask, value.reshape(())),
    "OneHot": one_hot,
    "NonzeroV2": lambda x: x.nonzero().T,
    "ChunkCat": aten._chunk_cat,
    "Index": lambda x, indices: aten.index.Tensor(x, _indices(x, indices)),
    "IndexPutImpl": lambda x, indices, values, adds: aten.index_put_(
        x, _indices(x, indices), values.to(x.dtype), adds
    ),
    **dict.fromkeys(
        ("IndexAdd", "IndexAddV2"),
        lambda x, dim, index, source, alpha: x.index_add(dim, index, source, alpha=alpha),
    ),
    "IndexCopy": lambda x, dim, index, source, *, out: out.copy_(x).index_copy_(
        dim, index.long(), source
    ),
    **dict.fromkeys(("IndexFill", "IndexFillTensor"), index_fill),
    "Take": lambda x, index: x.take(index.long()),
    "Put": lambda x, index, source, adds: x.put_(index.long(), source, adds),
    **dict.fromkeys(("Scatter", "ScatterValue"), scatter),
    "ScatterAdd": lambda x, dim, index, source: x.scatter_add(dim, index.long(), source),
    "ScatterReduce": scatter_reduce,
    "ScatterNdUpdate": lambda x, indices, values: x.index_put_(indices.unbind(-1), values),
    "EmbeddingDenseBackward": embedding_backward,
    "EmbeddingBag": embedding_bag,
    "RepeatInterleaveGrad": repeat_backward,
}
