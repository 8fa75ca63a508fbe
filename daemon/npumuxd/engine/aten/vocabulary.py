"""What a language model does with its logits: fused cross-entropy, and top-k and top-p.

The three `Fused` operators are the steps of a loss whose vocabulary is split among devices. They
pass on a mask of the targets that are on other devices, as bits with the lowest first.
"""

from math import inf

import numpy as np
import torch
from torch.nn import functional

from .tensors import Functions, Tensor, gradients

_MOST_K = 1024
"""The chip's sampler skips top-k for a larger k, or for one above `ksMax` in whole eights."""


def cross_entropy(
    x: Tensor, target: Tensor, weight: Tensor, reduction: str, ignored: int, smoothing: float
) -> Tensor:
    return functional.cross_entropy(
        x,
        target.long(),
        weight,
        ignore_index=ignored,
        reduction=reduction,
        label_smoothing=smoothing,
    )


def shard_statistics(
    x: Tensor, weight: Tensor, target: Tensor, start: int, end: int
) -> tuple[Tensor, ...]:
    logits = x @ weight.T
    most = logits.amax(-1)
    shifted = logits - most[:, None]
    is_foreign = (target < start) | (target >= end)
    own_target = (target - start).masked_fill(is_foreign, 0).long()
    predicted = shifted.gather(1, own_target[:, None])[:, 0].masked_fill(is_foreign, 0)
    bits = functional.pad(is_foreign, (0, -len(target) % 8), value=True).numpy()
    mask = torch.from_numpy(np.packbits(bits, bitorder="little"))
    return most, shifted.exp().sum(-1), predicted, mask, own_target, logits


def shard_loss(
    most: Tensor, total: Tensor, predicted: Tensor, logits: Tensor
) -> tuple[Tensor, ...]:
    return total.log() - predicted, None if logits is None else _softmax(logits, most, total)


def shard_gradients(
    slope: Tensor,
    x: Tensor,
    weight: Tensor,
    mask: Tensor,
    own_target: Tensor,
    most: Tensor,
    total: Tensor,
    softmax: Tensor,
) -> tuple[Tensor, ...]:
    if softmax is None and (most is None or total is None):
        raise ValueError("give softmax, or both logitsMax and sumExpLogits")
    softmax = _softmax(x @ weight.T, most, total) if softmax is None else softmax
    is_foreign = torch.from_numpy(np.unpackbits(mask.numpy(), bitorder="little"))[: len(x), None]
    of_logits = softmax.scatter_add(1, own_target.long()[:, None], is_foreign - 1.0)
    of_logits *= slope[:, None]
    return of_logits @ weight, of_logits.T @ x


def _softmax(logits: Tensor, most: Tensor, total: Tensor) -> Tensor:
    return (logits - most[:, None]).exp() / total[:, None]


def apply_top_k_top_p(logits: Tensor, p: Tensor, k: Tensor) -> Tensor:
    """Tokens that tie with the kth are kept. A k that is out of range keeps all."""
    if p is None and k is None:
        raise ValueError("give p, k or both")
    (rising, tokens), size = logits.sort(stable=True), logits.shape[1]
    if k is not None:
        place = torch.where((k > 0) & (k < size), size - k.long(), 0).reshape(len(logits), 1)
        rising = rising.masked_fill(rising < rising.gather(1, place), -inf)
    if p is not None:
        is_dropped = rising.softmax(-1).cumsum(-1) <= 1 - p[:, None]
        is_dropped[:, -1] = False
        rising = rising.masked_fill(is_dropped, -inf)
    return rising.scatter(1, tokens, rising)


def top_k_top_p_sample(
    logits: Tensor,
    k: Tensor,
    p: Tensor,
    noise: Tensor,
    min_p: Tensor,
    epsilon: float,
    _wants_logits: bool,
    most_k: int,
    is_logits: bool,
    _wants_candidates: bool,
) -> tuple[Tensor, ...]:
    """Filters by k, p and min-p, and picks the candidate whose probability over noise is largest.

    The candidates are packed to the front of their row, and meet the noise in that order. They are
    sorted by probability, unless the row has neither top-k nor top-p.
    """
    size, nothing = logits.shape[1], -inf if is_logits else 0.0
    k, p, rank = k[:, None], p[:, None], torch.arange(size)
    min_p = torch.zeros_like(p) if min_p is None else min_p.reshape(-1, 1)
    has_k = (k > 0) & (k <= min(most_k + -most_k % 8, _MOST_K, size))

    falling, tokens = logits.sort(descending=True, stable=True)
    is_kept = ~has_k | (rank < k)
    probs = falling.masked_fill(~is_kept, nothing)
    probs = probs.softmax(-1) if is_logits else probs
    is_kept &= (p >= 1) | (probs.cumsum(-1) - probs < p)
    is_kept &= (min_p <= 0) | ((min_p < 1) & (probs >= probs[:, :1] * min_p))
    is_kept[:, 0] = True
    kept_logits = logits.scatter(1, tokens, falling.masked_fill(~is_kept, nothing))

    place = torch.where(has_k | (p < 1), rank, tokens).masked_fill(~is_kept, size)
    order = place.argsort(stable=True)
    probs, tokens = (each.masked_fill(~is_kept, 0).gather(1, order) for each in (probs, tokens))
    scores = probs if noise is None else probs / (noise.abs() + epsilon)
    scores = scores.masked_fill(~is_kept.gather(1, order), -inf)
    return tokens.gather(1, scores.argmax(1, keepdim=True)), kept_logits, tokens, probs


FUNCTIONS: Functions = {
    "CrossEntropyLoss": lambda x, *rest: (cross_entropy(x, *rest), x.log_softmax(-1)),
    # Log-probabilities serve as logits, since they differ from them by a constant in each row.
    "CrossEntropyLossGrad": lambda slope, log_probs, *rest: gradients(
        lambda x: cross_entropy(x, *rest), slope, log_probs
    )[0],
    "FusedLinearOnlineMaxSum": shard_statistics,
    "FusedCrossEntropyLossWithMaxSum": shard_loss,
    "FusedLinearCrossEntropyLossGrad": shard_gradients,
    "ApplyTopKTopP": apply_top_k_top_p,
    "TopKTopPSampleV2": top_k_top_p_sample,
}
