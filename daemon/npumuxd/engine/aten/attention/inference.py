"""Attention for inference: prompts, single tokens, and the fused operator that does both."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from ..by_name import by_name
from ..tensors import Functions, Tensor
from .caches import Antiquantisation, Cache, Pages
from .layouts import by_head, in_layout, packed_spans
from .tiles import Attention, SparseMode, Visible, visible

_COMPRESSED_MASK = (2048, 2048)


class _Request(NamedTuple):
    """One sequence, or a whole batch of sequences that have no lengths of their own."""

    batch: slice
    queries: slice
    keys: slice


@dataclass(kw_only=True)
class _Call:
    query: Tensor
    key: list[Tensor]
    value: list[Tensor]
    pse_shift: Tensor
    atten_mask: Tensor
    actual_seq_lengths_kv: Sequence[int] | None
    num_heads: int
    scale_value: float
    input_layout: str
    actual_seq_lengths: Sequence[int] | None = None
    pre_tokens: int = 0
    next_tokens: int = 0
    sparse_mode: int = SparseMode.ALL_MASK
    block_table: Tensor = None
    block_size: int = 0
    query_padding_size: Tensor = None
    kv_padding_size: Tensor = None
    key_shared_prefix: Tensor = None
    value_shared_prefix: Tensor = None
    actual_shared_prefix_len: Sequence[int] | None = None
    query_rope: Tensor = None
    key_rope: Tensor = None
    learnable_sink: Tensor = None
    antiquant_scale: Tensor = None
    antiquant_offset: Tensor = None
    antiquant_mode: int = 0
    key_antiquant_scale: Tensor = None
    key_antiquant_offset: Tensor = None
    key_antiquant_mode: int = 0
    value_antiquant_scale: Tensor = None
    value_antiquant_offset: Tensor = None
    value_antiquant_mode: int = 0
    quant_scale2: Tensor = None
    quant_offset2: Tensor = None
    softmax_lse_flag: bool = False
    is_prompt: bool = False

    def __post_init__(self) -> None:
        self.layout, _, out_layout = self.input_layout.partition("_")
        self.out_layout = out_layout or self.layout
        self.is_packed = "T" in self.layout
        self.query = by_head(self.query, self.layout, self.num_heads)
        self.is_decoding = self.query.shape[2] == 1 and not (self.is_prompt or self.is_packed)
        pages = None if self.block_table is None else Pages(self.block_table, self.block_size)
        if pages and not self.actual_seq_lengths_kv:
            raise ValueError("blockTable needs the lengths of the keys")
        heads = self.key[0].shape[-1] // self.query.shape[-1]
        for_keys, for_values = self._antiquantisations()
        self.keys = Cache(self.key, self.layout, heads, pages, for_keys)
        self.values = Cache(self.value, self.layout, self.keys.heads, pages, for_values)
        self.ropes = None
        if (self.query_rope is None) != (self.key_rope is None):
            raise ValueError("queryRope and keyRope must be given together")
        if self.query_rope is not None:
            rope = by_head(self.query_rope, self.layout, self.num_heads)
            self.query = torch.cat([self.query, rope], -1)
            self.ropes = Cache([self.key_rope], self.layout, self.keys.heads, pages)

    def requests(self) -> Iterator[_Request]:
        batch, _, room, _ = self.query.shape
        lengths, key_lengths = self.actual_seq_lengths, self.actual_seq_lengths_kv
        if self.is_packed:
            queries = packed_spans("actualSeqLengths", lengths, room)
        else:
            lengths = None if self.is_decoding else lengths
            if self.keys.is_one_tensor and not lengths and not key_lengths:
                yield _Request(slice(None), slice(0, room), slice(0, self.keys.room(0)))
                return
            queries = _padded("actualSeqLengths", lengths, [room] * batch, self.query_padding_size)
        if self.is_packed and self.block_table is None:
            keys = packed_spans("actualSeqLengthsKv", key_lengths, self.keys.room(0))
            if len(queries) != len(keys):
                raise ValueError("actualSeqLengths and actualSeqLengthsKv differ in length")
            yield from (_Request(slice(None), *each) for each in zip(queries, keys, strict=True))
            return
        rooms = [*map(self.keys.room, range(len(queries)))]
        padding = self.kv_padding_size if self.keys.is_one_tensor else None
        keys = _padded("actualSeqLengthsKv", key_lengths, rooms, padding)
        for index, spans in enumerate(zip(queries, keys, strict=True)):
            if spans[0].start < spans[0].stop:
                yield _Request(slice(index, index + 1), *spans)

    def rows(self, x: Tensor, request: _Request) -> Tensor:
        return x[slice(None) if self.is_packed else request.batch, :, request.queries]

    def attention(self, request: _Request) -> Attention:
        query = self.rows(self.query, request)
        key, value = (each.read(request.batch, request.keys) for each in (self.keys, self.values))
        if self.ropes:
            key = torch.cat([key, self.ropes.read(request.batch, request.keys)], -1)
        key = self._after_prefix(key, self.key_shared_prefix)
        value = self._after_prefix(value, self.value_shared_prefix)
        lengths = query.shape[2], key.shape[2]
        shift = None if self.pse_shift is None else self._cells(self.pse_shift, request, *lengths)
        seen = self._visible(request, *lengths)
        return Attention(query, key, value, self.scale_value, seen, shift, sink=self.learnable_sink)

    def _visible(self, request: _Request, queries: int, keys: int) -> Visible:
        mask, mode = self.atten_mask, self.sparse_mode
        if mask is not None:
            if mode <= SparseMode.ALL_MASK or mask.shape[-2:] != _COMPRESSED_MASK:
                if self.is_decoding:
                    # A single token's mask has a row for each request, and no sparse mode applies.
                    mask, mode = mask[:, None] if mask.dim() == 2 else mask, SparseMode.ALL_MASK
                mask = self._cells(mask, request, queries, keys)
            is_left_padded = self.query_padding_size is not None or self.kv_padding_size is not None
            if is_left_padded and mode == SparseMode.DEFAULT:
                mode = SparseMode.ALL_MASK
        return visible(mask, mode, self.pre_tokens, self.next_tokens, queries, keys)

    def _cells(self, x: Tensor, request: _Request, queries: int, keys: int) -> Tensor:
        """A request's part of a mask or a shift, which may be larger than the scores."""
        x = x[:, None] if x.dim() == 3 else x[(None,) * (4 - x.dim())]
        row, column = (0, 0) if self.is_packed else (request.queries.start, request.keys.start)
        x = x[request.batch] if len(x) > 1 else x
        x = x[:, :, row : row + queries] if x.shape[2] > 1 else x
        return x[..., column : column + keys]

    def _after_prefix(self, x: Tensor, prefix: Tensor) -> Tensor:
        if prefix is None:
            return x
        prefix = by_head(prefix, self.layout, self.keys.heads)
        if self.actual_shared_prefix_len:
            prefix = prefix.narrow(2, 0, self.actual_shared_prefix_len[0])
        return torch.cat([prefix.expand(len(x), -1, -1, -1), x], 2)

    def _antiquantisations(self) -> list[Antiquantisation | None]:
        """For the keys and the values. Their own parameters win over those that hold both."""
        if self.key_antiquant_scale is not None or self.value_antiquant_scale is not None:
            scales = self.key_antiquant_scale, self.value_antiquant_scale
            offsets = self.key_antiquant_offset, self.value_antiquant_offset
            modes = self.key_antiquant_mode, self.value_antiquant_mode
        else:
            both = self.antiquant_scale, self.antiquant_offset
            scales, offsets = ((None, None) if each is None else each for each in both)
            modes = self.antiquant_mode, self.antiquant_mode
        return [
            None if scale is None else Antiquantisation(scale, *rest)
            for scale, *rest in zip(scales, offsets, modes, strict=True)
        ]


def infer(out: Tensor, **arguments: Any) -> dict[str, Tensor]:
    """A query that sees no key, or that is only padding, gives zeros and a logarithm of inf."""
    call = _Call(**arguments)
    shape = by_head(out, call.out_layout, call.num_heads).shape
    attention = torch.zeros(shape, dtype=torch.promote_types(out.dtype, torch.float32))
    logarithms = torch.full((*shape[:3], 1), math.inf) if call.softmax_lse_flag else None
    for request in call.requests():
        result, largest, total = call.attention(request).forward()
        call.rows(attention, request)[:] = result
        if logarithms is not None:
            call.rows(logarithms, request)[:] = (largest + total.log()).where(total != 0, math.inf)
    if logarithms is not None and call.is_packed:
        logarithms = in_layout(logarithms, "TND")
    if (out.dtype == torch.int8) != (call.quant_scale2 is not None):
        raise ValueError("quantScale2 is needed exactly if the output is int8")
    if call.quant_scale2 is not None:
        attention = _quantised(attention, call.quant_scale2, call.quant_offset2)
    return {"attention": in_layout(attention, call.out_layout), "softmaxLse": logarithms}


def prompt(key: Tensor, value: Tensor, out: Tensor, **rest: Any) -> dict[str, Tensor]:
    return infer(out, key=[key], value=[value], is_prompt=True, **rest)


def _padded(
    name: str, lengths: Sequence[int] | None, rooms: list[int], padding: Tensor
) -> list[slice]:
    """Where each request lies in its row: at the start, or ending `padding` before the end."""
    if not lengths:
        return [slice(0, room) for room in rooms]
    lengths = [*lengths] * len(rooms) if len(lengths) == 1 else lengths[: len(rooms)]
    if len(lengths) < len(rooms):
        raise ValueError(f"{name} has {len(lengths)} lengths, and there are {len(rooms)} requests")
    gaps = None if padding is None else padding.flatten().clamp_min(0).expand(len(rooms)).tolist()
    spans = []
    for index, (length, room) in enumerate(zip(lengths, rooms, strict=True)):
        start = 0 if gaps is None else room - gaps[index] - length
        if not 0 <= start <= start + length <= room:
            raise ValueError(f"{name} has {length}, which does not fit in {room} positions")
        spans.append(slice(start, start + length))
    return spans


def _quantised(x: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
    shape = (x.shape[1], 1, -1) if scale.numel() > 1 else ()
    x = x * scale.reshape(shape)
    return (x if offset is None else x + offset.reshape(shape)).round().clamp(-128, 127)


FUNCTIONS: Functions = {
    **by_name(prompt, "PromptFlashAttentionV2 PromptFlashAttentionV3"),
    **by_name(
        infer,
        """
        IncreFlashAttention IncreFlashAttentionV2 IncreFlashAttentionV3 IncreFlashAttentionV4
        FusedInferAttentionScore FusedInferAttentionScoreV2 FusedInferAttentionScoreV3
        FusedInferAttentionScoreV4
        """,
    ),
}
