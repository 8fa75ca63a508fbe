"""Attention and its gradients, for a batch of sequences that have the same lengths.

The scores are computed a tile at a time, so that memory grows with a sequence's length and not
with its square. Tensors have the axes [batch, head, position, feature].
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import torch

from ..tensors import Tensor, widened

SCORES_AT_ONCE = 1 << 21
_FEWEST_ROWS = 16


class SparseMode(IntEnum):
    DEFAULT = 0
    """The mask applies, and so does a window around the diagonal from the first key."""
    ALL_MASK = 1
    CAUSAL = 2
    CAUSAL_FROM_THE_END = 3
    BAND = 4
    """A window around the diagonal that ends at the last key."""


class Visible(NamedTuple):
    """Query `i` sees the keys from `i - before` to `i + after` at which the mask is false."""

    mask: Tensor
    before: int
    after: int


def visible(mask: Tensor, mode: int, before: int, after: int, queries: int, keys: int) -> Visible:
    """Applies a sparse mode. The causal and band modes need a mask, but never read it."""
    if mask is None:
        return Visible(None, queries, keys)
    match mode:
        case SparseMode.DEFAULT:
            return Visible(mask, before, after)
        case SparseMode.ALL_MASK:
            return Visible(mask, queries, keys)
        case SparseMode.CAUSAL:
            return Visible(None, queries, 0)
        case SparseMode.CAUSAL_FROM_THE_END:
            return Visible(None, queries, keys - queries)
        case SparseMode.BAND:
            return Visible(None, before - (keys - queries), after + keys - queries)
    raise ValueError(f"npumux does not support sparseMode {mode}")


class Dropout(NamedTuple):
    bits: Tensor
    """A bit for each score, set if it is kept."""
    first_bit: int
    keep_chance: float


class Result(NamedTuple):
    out: Tensor
    largest: Tensor
    """Each query's largest score."""
    total: Tensor
    """Each query's sum of `exp(score - largest)`."""


class Gradients(NamedTuple):
    query: Tensor
    key: Tensor
    value: Tensor
    shift: Tensor
    sink: Tensor


class _Tile(NamedTuple):
    batch: slice
    queries: slice
    keys: slice

    def rows(self, x: Tensor) -> Tensor:
        return x[self.batch, :, self.queries]

    def columns(self, x: Tensor) -> Tensor:
        return x[self.batch, :, self.keys]

    def cells(self, x: Tensor) -> Tensor:
        """Its part of a tensor that broadcasts to the scores."""
        parts = self.batch, slice(None), self.queries, self.keys
        axes = zip(parts, x.shape, strict=True)
        return x[tuple(part if size > 1 else slice(None) for part, size in axes)]


@dataclass
class Attention:
    query: Tensor
    key: Tensor
    value: Tensor
    scale: float
    visible: Visible
    shift: Tensor = None
    """It is multiplied by `shift_scale`, and added to the scaled scores."""
    shift_scale: float = 1
    sink: Tensor = None
    """For each head, the score of one more key, whose value is zero."""
    dropout: Dropout | None = None

    def __post_init__(self) -> None:
        self.query, self.key, self.value = map(widened, (self.query, self.key, self.value))
        batch, heads, queries, size = self.query.shape
        _, key_heads, keys, _ = self.key.shape
        agree = self.key.shape[::3] == (batch, size) and self.key.shape[:3] == self.value.shape[:3]
        if not agree or heads % key_heads:
            shapes = [list(each.shape) for each in (self.query, self.key, self.value)]
            raise ValueError(f"query, key and value do not agree: as BNSD they are {shapes}")
        self._shape = batch, heads, queries, keys
        for name, each in ("the mask", self.visible.mask), ("the pse", self.shift):
            sizes = () if each is None else zip(each.shape, self._shape, strict=True)
            if any(size not in (1, full) for size, full in sizes):
                raise ValueError(f"{name} has shape {list(each.shape)}, not {list(self._shape)}")

    def forward(self) -> Result:
        """A query that sees no key gives zeros."""
        rows = self._shape[:3]
        out = self.query.new_zeros(*rows, self.value.shape[-1])
        largest, total = (
            out.new_full((*rows, 1), torch.finfo(out.dtype).min),
            out.new_zeros(*rows, 1),
        )
        if self.sink is not None:
            largest[:], total[:] = self.sink.view(-1, 1, 1), 1
        for tile in self._tiles():
            scores = self._scores(tile)
            peak = torch.maximum(scores.amax(-1, keepdim=True), tile.rows(largest))
            weights = scores.sub_(peak).exp_()
            whole = weights.sum(-1, keepdim=True)
            if self.sink is not None:
                whole += (tile.rows(largest) - peak).exp()
            if self.dropout:
                weights *= self._kept(tile, self.dropout)
            tile.rows(out)[:] = _times(weights, tile.columns(self.value)) / whole.clamp_min(1)
            tile.rows(largest)[:], tile.rows(total)[:] = peak, whole
        return Result(out, largest, total)

    def backward(self, slope: Tensor, result: Result) -> Gradients:
        """`result` may be that of a longer sequence, of which these keys are a part."""
        slope, total = slope.to(self.query.dtype), result.total.clamp_min(1)
        mean = (slope * result.out).sum(-1, keepdim=True)
        query, key, value = (slope.new_zeros(x.shape) for x in (self.query, self.key, self.value))
        shift = None if self.shift is None else slope.new_zeros(self.shift.shape)
        for tile in self._tiles():
            weights = self._scores(tile).sub_(tile.rows(result.largest)).exp_()
            weights /= tile.rows(total)
            kept = weights * self._kept(tile, self.dropout) if self.dropout else weights
            tile.columns(value).add_(_over_rows(kept, tile.rows(slope), key.shape[1]))
            scores = _times(tile.rows(slope), tile.columns(self.value).mT).mul_(kept)
            scores.addcmul_(weights, tile.rows(mean), value=-1)
            tile.rows(query)[:] = _times(scores, tile.columns(self.key))
            tile.columns(key).add_(_over_rows(scores, tile.rows(self.query), key.shape[1]))
            if shift is not None:
                cells = tile.cells(shift)
                cells.add_(scores.sum_to_size(cells.shape), alpha=self.shift_scale)
        sink = None
        if self.sink is not None:
            sink = -((self.sink.view(-1, 1, 1) - result.largest).exp() / total * mean).sum(
                (0, 2, 3)
            )
        return Gradients(query.mul_(self.scale), key.mul_(self.scale), value, shift, sink)

    def _tiles(self) -> Iterator[_Tile]:
        """Each tile has all the keys that its queries may see."""
        batch, heads, queries, keys = self._shape
        rows = max(SCORES_AT_ONCE // max(heads * keys, 1), _FEWEST_ROWS)
        sequences = max(rows // max(queries, 1), 1)
        for start in range(0, queries, rows):
            stop = min(start + rows, queries)
            seen = slice(max(start - self.visible.before, 0), min(stop + self.visible.after, keys))
            if seen.start < seen.stop:
                for first in range(0, batch, sequences):
                    yield _Tile(slice(first, first + sequences), slice(start, stop), seen)

    def _scores(self, tile: _Tile) -> Tensor:
        scores = _times(tile.rows(self.query) * self.scale, tile.columns(self.key).mT)
        if self.shift is not None:
            scores.add_(tile.cells(self.shift), alpha=self.shift_scale)
        mask, before, after = self.visible
        if mask is not None:
            scores.masked_fill_(tile.cells(mask).bool(), -math.inf)
        _, queries, keys = tile
        most, least = keys.stop - 1 - queries.start, keys.start - (queries.stop - 1)
        if most > after or least < -before:
            ahead = _indices(keys) - _indices(queries)[:, None]
            outside = (ahead > min(after, most)) | (ahead < max(-before, least))
            scores.masked_fill_(outside, -math.inf)
        return scores

    def _kept(self, tile: _Tile, dropout: Dropout) -> Tensor:
        """The factor that dropout gives each weight."""
        batch, heads, queries, keys = self._shape
        planes = torch.arange(batch * heads).view(batch, heads, 1, 1)[tile.batch]
        index = (planes * queries + _indices(tile.queries)[:, None]) * keys + dropout.first_bit
        index = index + _indices(tile.keys)
        bits = dropout.bits.take(index >> 3) >> (index & 7).byte() & 1
        return bits.to(self.query.dtype) * (1 / dropout.keep_chance if dropout.keep_chance else 0)


def _indices(span: slice) -> Tensor:
    return torch.arange(span.start, span.stop)


def _times(rows: Tensor, shared: Tensor) -> Tensor:
    """Multiplies each head's rows by the matrix that its group of heads shares."""
    return (_grouped(rows, shared.shape[1]) @ shared).view(*rows.shape[:3], -1)


def _over_rows(left: Tensor, right: Tensor, groups: int) -> Tensor:
    """Sums the outer products of the rows, over all heads of each group."""
    return _grouped(left, groups).mT @ _grouped(right, groups)


def _grouped(rows: Tensor, groups: int) -> Tensor:
    return rows.reshape(len(rows), groups, -1, rows.shape[-1])
