"""Reductions, scans, sorting and searching. No dimensions means all of them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .tensors import Functions, Tensor, named

Dims = Sequence[int] | None

_FLATTENED = 1000
"""The dimension that asks `UniqueConsecutive` for none."""


def _over(x: Tensor, dims: Dims) -> Sequence[int]:
    return dims or range(max(x.dim(), 1))


def _reducing(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, dims, keeps: function(x, tuple(_over(x, dims)), keeps)


def _spread(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, dims, less, keeps: function(x, dims or None, correction=less, keepdim=keeps)


def _as(x: Tensor, dtype: Any) -> Tensor:
    """Converts `x` to the dtype of a reduction, except that half precision stays float32."""
    return (
        x
        if dtype in (None, torch.float16, torch.bfloat16) and x.is_floating_point()
        else x.to(dtype)
    )


def extremes(x: Tensor, dims: Dims, keeps: bool) -> tuple[Tensor, Tensor]:
    return x.amin(dims or (), keeps), x.amax(dims or (), keeps)


def norm(x: Tensor, p: float, dims: Dims, keeps: bool, dtype: Any = None) -> Tensor:
    return torch.linalg.vector_norm(
        x.double() if dtype == torch.float64 else x, p, dims or None, keeps
    )


def renorm(x: Tensor, p: float, dim: int, most: float) -> Tensor:
    """Unlike PyTorch, the chip accepts a `p` of 0, which counts the elements that are not zero."""
    if p != 0:
        return torch.renorm(x, p, dim, most)
    counts = (x != 0).sum([each for each in range(x.dim()) if each != dim % x.dim()], True)
    return x * torch.where(counts > most, most / counts, 1)


def search(ordered: Tensor, x: Any, is_right: bool, sorter: Tensor) -> Tensor:
    return torch.searchsorted(ordered, x, right=is_right, sorter=sorter)


def unique(x: Tensor, dim: int | None = None) -> Any:
    return torch.unique(x, return_inverse=True, return_counts=True, dim=dim)


FUNCTIONS: Functions = {
    **named("""
        Max Min Median NanMedian=nanmedian MaxDim=max MinDim=min MedianDim=median
        NanMedianDim=nanmedian AminmaxAll=aminmax Cummax Cummin Bincount Topk TopkV2=topk
        Kthvalue
    """),
    **{name: _reducing(each) for name, each in named("All Any LogSumExp=logsumexp").items()},
    **{
        name: _spread(each)
        for name, each in named("Std VarCorrection=var StdMeanCorrection=std_mean VarMean").items()
    },
    "Equal": lambda x, y: torch.tensor(torch.equal(x, y)),
    "Histc": lambda x, *bins: torch.histc(x if x.is_floating_point() else x.double(), *bins),
    "Renorm": renorm,
    "Aminmax": extremes,
    "AminmaxDim": lambda x, dim, keeps: extremes(x, [dim], keeps),
    "ProdDim": lambda x, dim, keeps, dtype: _as(x, dtype).prod(dim, keeps),
    "ReduceNansum": lambda x, dims, keeps, dtype: _as(x, dtype).nansum(dims or None, keeps),
    **dict.fromkeys(("Norm", "LinalgVectorNorm"), norm),
    "Cumsum": lambda x, dim, dtype: _as(x, dtype).cumsum(dim),
    "Cumprod": lambda x, dim, dtype: _as(x, dtype).cumprod(dim),
    "Sum": lambda tensors: sum(tensors[1:], tensors[0]),
    "Argsort": lambda x, dim, is_falling: x.argsort(dim=dim, descending=is_falling, stable=True),
    "Sort": lambda x, dim, is_falling: x.sort(dim=dim, descending=is_falling, stable=True),
    **dict.fromkeys(("SearchSorted", "SearchSorteds"), search),
    "Bucketize": lambda x, bounds, is_right: torch.bucketize(x, bounds, right=is_right),
    **dict.fromkeys(
        ("IsInScalarTensor", "IsInTensorScalar"),
        lambda x, among, inverts: torch.isin(x, among, invert=inverts),
    ),
    "Unique": lambda x: unique(x)[:2],
    **dict.fromkeys(("Unique2", "UniqueDim"), unique),
    "UniqueConsecutive": lambda x, dim: torch.unique_consecutive(
        x, True, True, None if dim == _FLATTENED else dim
    ),
}
