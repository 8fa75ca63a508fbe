"""Reductions, and sums of scaled terms."""

from collections.abc import Sequence
from typing import Any

import torch

from .. import reductions
from ..tensors import Functions, Tensor

_INFINITE = 2**31 - 1
"""A `p` of this magnitude stands for an infinite one."""
_CHEBYSHEV = -1
"""The `p` by which `Cdist` and its gradient mean infinity."""


def sum_of_powers(x: Tensor, p: float, axes: Sequence[int], keeps: bool) -> Tensor:
    """The first half of a norm. If the norm takes no root, this is all of it."""
    if _takes_root(p):
        return x.abs().pow(p).sum(axes or None, keeps)
    return reductions.norm(x, p and p * torch.inf, axes, keeps)


def root(x: Tensor, p: float, least: float) -> Tensor:
    return (x.pow(1 / p) if _takes_root(p) else x).clamp_min(least)


def _takes_root(p: float) -> bool:
    return 0 < abs(p) < _INFINITE


def distance_gradient(
    slope: Tensor, x: Tensor, y: Tensor, distance: Tensor, p: float, *, out: Tensor
) -> Tensor:
    """All four inputs come spread to one shape: batches, x's rows, y's rows, and the coordinates.

    The output has the shape that x had before, which may lack some of the batches.
    """
    gap = x - y
    if p == _CHEBYSHEV:
        # No difference would equal a distance that was rounded to half precision.
        share = gap.abs() == gap.abs().amax(-1, keepdim=True)
    else:
        share = torch.where(gap == 0, 0, (gap.abs() / distance).pow(p - 1)) * (p != 0)
    return (slope * gap.sign() * share).sum(-2).sum_to_size(out.shape)


def spread(x: Tensor, _: Tensor, *settings: Any) -> Tensor:
    *how, takes_root = settings
    return reductions.FUNCTIONS["Std" if takes_root else "VarCorrection"](x, *how)


FUNCTIONS: Functions = {
    "AxpyV2": lambda x, y, alpha: x + alpha * y,
    "Addcmul": lambda x, y, z, value: x + value * y * z,
    "Addcdiv": lambda x, y, z, value: x + value * y / z,
    "ReduceStdWithMean": lambda *arguments: spread(*arguments, True),
    "ReduceStdV2Update": spread,
    "ArgMaxWithValue": lambda x, axis, keeps: x.max(axis, keeps)[::-1],
    "ArgMinWithValue": lambda x, axis, keeps: x.min(axis, keeps)[::-1],
    "LpNormReduceV2": sum_of_powers,
    "LpNormUpdateV2": root,
    "Cdist": lambda x, y, p: (x - y).norm(torch.inf if p == _CHEBYSHEV else p, -1),
    "CdistGrad": distance_gradient,
    "Cumsum": torch.cumsum,
}
