"""The steps of attention that are operators of their own."""

import math
from typing import Any

import torch

from ..tensors import Functions, Tensor, widened

_MASKED_SCORE = -10_000
"""What the chip's `ScaledMaskedSoftmax` puts in place of a hidden score."""


def masked_softmax(x: Tensor, mask: Tensor, scale: float, is_causal: bool) -> Tensor:
    mask = torch.ones(x.shape[-2:], dtype=torch.bool).triu(1) if is_causal else mask
    return (widened(x) * scale).masked_fill(mask, _MASKED_SCORE).softmax(-1)


def split_projection(qkv: Tensor, bias: Tensor, heads: int) -> tuple[Tensor, ...]:
    """Splits a fused projection into query, key and value by head, and scales the query."""
    query, key, value = (widened(qkv) + bias).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    return query / math.sqrt(query.shape[-1]), key, value


def merge_by_logarithms(
    logarithms: list[Tensor], results: list[Tensor], _update_type: int
) -> tuple[Tensor, Tensor]:
    """Joins the results for several parts of the keys. An empty part has a logarithm of inf."""
    parts = torch.stack(logarithms)
    parts = parts.masked_fill(parts == math.inf, -math.inf)
    weights = parts.softmax(0).nan_to_num(0)[..., None]
    return (weights * widened(torch.stack(results))).sum(0), parts.logsumexp(0)


def merge_by_statistics(*arguments: Any) -> tuple[Tensor, ...]:
    """Joins the results for two parts of the keys, each given with its statistics."""
    *sides, ends, layout, softmax_layout = arguments
    results, peaks, totals = (torch.stack(sides[index::3]) for index in range(3))
    largest = peaks.amax(0)
    totals = totals * (peaks - largest).exp()
    shares = (totals / totals.sum(0)).nan_to_num(0)[..., 0]
    if layout == "SBH":
        shares = shares.permute(0, 3, 1, 2)
    elif softmax_layout != "TND":
        # Each sequence's statistics are stored head by head.
        parts = shares.split(ends.diff(prepend=ends.new_zeros(1)).tolist(), 1)
        shares = torch.cat([x.reshape(2, x.shape[2], x.shape[1]).mT for x in parts], 1)
    out = (results.reshape(*shares.shape, -1) * shares[..., None]).sum(0)
    return out.reshape(results.shape[1:]), largest, totals.sum(0)


FUNCTIONS: Functions = {
    "AttentionUpdate": merge_by_logarithms,
    "RingAttentionUpdateV2": merge_by_statistics,
    "ScaledMaskedSoftmax": masked_softmax,
    "TransformBiasRescaleQkv": split_projection,
}
