"""The steps of attention that are operators of their own."""

import math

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


FUNCTIONS: Functions = {
    "ScaledMaskedSoftmax": masked_softmax,
    "TransformBiasRescaleQkv": split_projection,
}
