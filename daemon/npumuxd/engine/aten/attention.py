"""Attention in the vendor's layouts and sparse modes. A mask is true where a key is hidden."""

import math
from typing import Any, NamedTuple

import torch

from .sampling import dropped
from .tensors import Functions, Tensor, gradients

_AXES = {"BNSD": (0, 1, 2, 3), "BSND": (0, 2, 1, 3), "BSH": (0, 2, 1, 3), "SBH": (1, 2, 0, 3)}
"""Where batch, head, position and feature are, once H has been split."""
_DEFAULT, _ALL_MASK, _CAUSAL, _CAUSAL_FROM_THE_END, _BAND = range(5)
_SCALE_THEN_ADD, _ADD_THEN_SCALE = range(2)
_STATISTIC_COPIES = 8
_MASKED_SCORE = -10_000
"""What the chip's `ScaledMaskedSoftmax` puts in place of a hidden score."""


class Attention(NamedTuple):
    kept: Tensor
    mask: Tensor
    scale: float
    keep_chance: float
    before: int
    after: int
    heads: int
    layout: str
    mode: int
    shift_kind: int = _ADD_THEN_SCALE

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, shift: Tensor) -> Any:
        """Each row's largest score and its sum of exponentials, and the result."""
        if self.layout not in _AXES:
            raise ValueError(f"npumux does not support inputLayout {self.layout!r:.40}")
        query = self._by_head(query, self.heads)
        key = self._by_head(key, key.shape[-1] // query.shape[-1])
        value = self._by_head(value, key.shape[1])
        if (group := query.shape[1] // key.shape[1]) > 1:
            key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
        scores = self._scores(query @ key.mT, shift)
        # A row with every key hidden gives zeros.
        largest = scores.detach().amax(-1, keepdim=True).clamp_min(torch.finfo(scores.dtype).min)
        weights = (scores - largest).exp()
        total = weights.sum(-1, keepdim=True)
        if self.kept is not None and self.kept.numel():
            weights = dropped(weights, self.kept, 1 - self.keep_chance)
        out = (weights @ value / total.clamp_min(1)).movedim((0, 1, 2, 3), _AXES[self.layout])
        return largest, total, out.flatten(2) if "H" in self.layout else out

    def _by_head(self, x: Tensor, heads: int) -> Tensor:
        return (x.unflatten(-1, (heads, -1)) if "H" in self.layout else x).permute(
            _AXES[self.layout]
        )

    def _scores(self, products: Tensor, shift: Tensor) -> Tensor:
        scores = products * self.scale
        if shift is not None and shift.numel():
            if self.shift_kind not in (_SCALE_THEN_ADD, _ADD_THEN_SCALE):
                raise ValueError(f"npumux does not support pseType {self.shift_kind}")
            scores = scores + (shift * self.scale if self.shift_kind == _ADD_THEN_SCALE else shift)
        if self.mask is None or not self.mask.numel():
            return scores
        return scores.masked_fill(self._hidden(*scores.shape[-2:]), -math.inf)

    def _hidden(self, queries: int, keys: int) -> Tensor:
        """The keys that each query must not see. The causal and band modes ignore the mask."""
        if self.mode > _BAND:
            raise ValueError(f"npumux does not support sparseMode {self.mode}")
        mask = self.mask[..., :queries, :keys] if self.mask.dim() != 3 else self.mask[:, None]
        if self.mode == _ALL_MASK or (
            self.mode == _DEFAULT and self.before >= queries and self.after >= keys
        ):
            return mask.bool()
        ahead = torch.arange(keys) - torch.arange(queries)[:, None]
        if self.mode in (_CAUSAL_FROM_THE_END, _BAND):
            ahead -= keys - queries
        if self.mode in (_CAUSAL, _CAUSAL_FROM_THE_END):
            return ahead > 0
        outside = (ahead > self.after) | (ahead < -self.before)
        return outside | mask.bool() if self.mode == _DEFAULT else outside


def flash(query: Tensor, key: Tensor, value: Tensor, shift: Tensor, *settings: Any) -> Any:
    *statistics, out = Attention(*settings)(query, key, value, shift)
    return *(each.expand(-1, -1, -1, _STATISTIC_COPIES) for each in statistics), out


def flash_backward(
    query: Tensor, key: Tensor, value: Tensor, slope: Tensor, shift: Tensor, *settings: Any
) -> Any:
    inputs = query, key, value, shift if shift is not None and shift.numel() else None
    return gradients(lambda *tensors: Attention(*settings)(*tensors)[2], slope, *inputs)


def infer(query: Tensor, keys: list[Tensor], values: list[Tensor], mask: Tensor, *rest: Any) -> Any:
    heads, scale, before, after, layout, mode, wants_logarithm = rest
    is_transposed = layout == "BNSD_BSND"
    layout = "BNSD" if is_transposed else layout
    attention = Attention(None, mask, scale, 1, before, after, heads, layout, mode)
    largest, total, out = attention(query, torch.cat(keys), torch.cat(values), None)
    out = out.transpose(1, 2) if is_transposed else out
    return out, largest + total.log() if wants_logarithm else None


def prompt(query: Tensor, key: Tensor, value: Tensor, *rest: Any) -> Tensor:
    return infer(query, [key], [value], *rest, False)[0]


def masked_softmax(x: Tensor, mask: Tensor, scale: float, is_causal: bool) -> Tensor:
    mask = torch.ones(x.shape[-2:], dtype=torch.bool).triu(1) if is_causal else mask
    return (x * scale).masked_fill(mask, _MASKED_SCORE).softmax(-1)


def split_projection(qkv: Tensor, bias: Tensor, heads: int) -> tuple[Tensor, ...]:
    """Splits a fused projection into query, key and value by head, and scales the query."""
    query, key, value = (qkv + bias).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    return query / math.sqrt(query.shape[-1]), key, value


def rotary_backward(slope: Tensor, cos: Tensor, sin: Tensor, x: Tensor, mode: int) -> Any:
    def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        if mode not in (0, 1):
            raise ValueError(f"npumux does not support mode {mode}")
        axis, pairs = (-1, x.unflatten(-1, (-1, 2))) if mode else (-2, x.unflatten(-1, (2, -1)))
        first, second = pairs.unbind(axis)
        return x * cos + torch.stack((-second, first), axis).flatten(-2) * sin

    if x is None:
        return gradients(rotate, slope, slope, cos, sin)[0], None, None
    return gradients(rotate, slope, x, cos, sin)


FUNCTIONS: Functions = {
    **{f"FlashAttentionScore{version}": flash for version in ("", "V2", "V3")},
    **{f"FlashAttentionScoreGrad{version}": flash_backward for version in ("", "V2", "V3")},
    **{f"FusedInferAttentionScoreV{version}": infer for version in (2, 3, 4)},
    "PromptFlashAttentionV3": prompt,
    "ScaledMaskedSoftmax": masked_softmax,
    "TransformBiasRescaleQkv": split_projection,
    "RotaryPositionEmbeddingGrad": rotary_backward,
}
