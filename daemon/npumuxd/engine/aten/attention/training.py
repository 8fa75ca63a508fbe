"""Attention for training, in batches or packed, with its backward pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from ..by_name import by_name
from ..tensors import Functions, Tensor, widened
from .layouts import by_head, in_layout, packed_spans
from .tiles import Attention, Dropout, Result, visible

_SCALE_THEN_ADD, _ADD_THEN_SCALE = range(2)
_STATISTIC_COPIES = 8


class _Part(NamedTuple):
    """A whole batch, or one of the packed sequences."""

    queries: slice
    keys: slice
    attention: Attention


@dataclass(kw_only=True)
class _Call:
    query: Tensor
    key: Tensor
    value: Tensor
    pse: Tensor
    drop_mask: Tensor
    atten_mask: Tensor
    scale_value: float
    keep_prob: float
    pre_tokens: int
    next_tokens: int
    head_num: int
    input_layout: str
    sparse_mode: int
    query_rope: Tensor = None
    key_rope: Tensor = None
    sink: Tensor = None
    actual_seq_qlen: Sequence[int] | None = None
    actual_seq_kvlen: Sequence[int] | None = None
    pse_type: int = _ADD_THEN_SCALE
    softmax_layout: str = ""

    def __post_init__(self) -> None:
        self.is_packed = "T" in self.input_layout
        if self.actual_seq_qlen and not self.is_packed:
            raise ValueError("actualSeqQlen needs inputLayout TND")
        if self.pse is not None and self.is_packed:
            raise ValueError("npumux does not support pse with packed sequences")
        if self.pse is not None and self.pse_type not in (_SCALE_THEN_ADD, _ADD_THEN_SCALE):
            raise ValueError(f"npumux does not support pseType {self.pse_type}")
        if self.drop_mask is not None and self.drop_mask.dtype != torch.uint8:
            raise ValueError("dropMask must be bits in uint8")
        self.query = self.by_head(self.query, self.head_num)
        self.size = self.query.shape[-1]
        self.key = self.by_head(self.key, self.key.shape[-1] // self.size)
        self.value = self.by_head(self.value, self.key.shape[1])
        self.query = self._with_rope(self.query, self.query_rope)
        self.key = self._with_rope(self.key, self.key_rope)

    def by_head(self, x: Tensor, heads: int) -> Tensor:
        return by_head(x, self.input_layout, heads)

    def parts(self) -> Iterator[_Part]:
        first_bit = 0
        for queries, keys in self._spans():
            query, key = self.query[:, :, queries], self.key[:, :, keys]
            lengths = query.shape[2], key.shape[2]
            mask = self.atten_mask
            if mask is not None:
                mask = _with_four_axes(mask[:, None] if mask.dim() == 3 else mask)
                mask = mask[..., : lengths[0], : lengths[1]]
            bits = self.drop_mask
            attention = Attention(
                query,
                key,
                self.value[:, :, keys],
                self.scale_value,
                visible(mask, self.sparse_mode, self.pre_tokens, self.next_tokens, *lengths),
                None if self.pse is None else _with_four_axes(self.pse),
                self.scale_value if self.pse_type == _ADD_THEN_SCALE else 1,
                self.sink,
                None if bits is None else Dropout(bits, first_bit, self.keep_prob),
            )
            yield _Part(queries, keys, attention)
            first_bit += query.shape[1] * lengths[0] * lengths[1]

    def statistic(self, stored: Tensor, queries: slice) -> Tensor:
        """Views one part of `softmaxMax` or `softmaxSum` by head."""
        if not self.is_packed:
            return stored
        stored = stored.reshape(-1, self.query.shape[1], _STATISTIC_COPIES)[queries]
        if self.softmax_layout:
            return stored.transpose(0, 1)[None]
        # Whatever the shape says, each sequence's statistics are stored head by head.
        return stored.reshape(1, stored.shape[1], len(stored), _STATISTIC_COPIES)

    def _spans(self) -> list[tuple[slice, slice]]:
        if not self.is_packed:
            return [(slice(None), slice(None))]
        queries = packed_spans("actualSeqQlen", self.actual_seq_qlen, self.query.shape[2])
        keys = packed_spans("actualSeqKvlen", self.actual_seq_kvlen, self.key.shape[2])
        if len(queries) != len(keys):
            raise ValueError("actualSeqQlen and actualSeqKvlen must have the same length")
        return [*zip(queries, keys, strict=True)]

    def _with_rope(self, x: Tensor, rope: Tensor) -> Tensor:
        return x if rope is None else torch.cat([x, self.by_head(rope, x.shape[1])], -1)


def forward(**arguments: Any) -> tuple[Tensor, ...]:
    call = _Call(**arguments)
    batch, heads, queries, _ = call.query.shape
    out = call.query.new_zeros(batch, heads, queries, call.value.shape[-1])
    rows = (queries, heads) if call.is_packed else (batch, heads, queries)
    largest, total = widened(out.new_zeros(2, *rows, _STATISTIC_COPIES))
    for part in call.parts():
        result = part.attention.forward()
        out[:, :, part.queries] = result.out
        call.statistic(largest, part.queries)[:] = result.largest
        call.statistic(total, part.queries)[:] = result.total
    return largest, total, in_layout(out, call.input_layout)


def backward(
    dy: Tensor, softmax_max: Tensor, softmax_sum: Tensor, attention_in: Tensor, **arguments: Any
) -> dict[str, Tensor]:
    """The statistics cannot be recomputed: ring attention gives those of further keys."""
    call = _Call(**arguments)
    slope = call.by_head(dy, call.head_num)
    query, key, value = map(torch.zeros_like, (call.query, call.key, call.value))
    shift, sinks = None, []
    for queries, keys, attention in call.parts():
        if softmax_max is None or softmax_sum is None or attention_in is None:
            result = attention.forward()
        else:
            result = Result(
                call.by_head(attention_in, call.head_num)[:, :, queries],
                call.statistic(softmax_max, queries)[..., :1],
                call.statistic(softmax_sum, queries)[..., :1],
            )
        found = attention.backward(slope[:, :, queries], result)
        query[:, :, queries], key[:, :, keys], value[:, :, keys], shift, sink = found
        sinks.append(sink)
    gradients = {
        "dq": query[..., : call.size],
        "dqRope": query[..., call.size :],
        "dk": key[..., : call.size],
        "dkRope": key[..., call.size :],
        "dv": value,
    }
    return {name: in_layout(each, call.input_layout) for name, each in gradients.items()} | {
        "dpse": shift,
        "dsink": None if call.sink is None else sum(sinks),
    }


def _with_four_axes(x: Tensor) -> Tensor:
    return x[(None,) * (4 - x.dim())]


FUNCTIONS: Functions = {
    **by_name(
        forward,
        """
        FlashAttentionScore FlashAttentionScoreV2 FlashAttentionScoreV3 FlashAttentionVarLenScore
        FlashAttentionVarLenScoreV2 FlashAttentionVarLenScoreV3 FlashAttentionVarLenScoreV4
        FlashAttentionVarLenScoreV5
        """,
    ),
    **by_name(
        backward,
        """
        FlashAttentionScoreGrad FlashAttentionScoreGradV2 FlashAttentionScoreGradV3
        FlashAttentionUnpaddingScoreGrad FlashAttentionUnpaddingScoreGradV2
        FlashAttentionUnpaddingScoreGradV3 FlashAttentionUnpaddingScoreGradV4
        FlashAttentionUnpaddingScoreGradV5
        """,
    ),
}
