"""Reads a request's keys or values from wherever inference keeps them."""

from typing import NamedTuple

import torch

from ..tensors import Tensor
from .layouts import by_head

_PER_CHANNEL, _PER_TOKEN, _PER_HEAD = range(3)


class Pages(NamedTuple):
    table: Tensor
    """For each request, the numbers of its blocks in order."""
    size: int


class Antiquantisation(NamedTuple):
    """An int8 element stands for `(element + offset) * scale`."""

    scale: Tensor
    offset: Tensor
    mode: int

    def apply(self, x: Tensor, batch: slice, positions: slice) -> Tensor:
        def spread(factor: Tensor) -> Tensor:
            if self.mode == _PER_TOKEN:
                return factor.reshape(-1, 1, factor.shape[-1], 1)[batch, :, positions]
            return factor.reshape(x.shape[1], 1, -1) if factor.numel() > 1 else factor.flatten()

        if self.mode not in (_PER_CHANNEL, _PER_TOKEN, _PER_HEAD):
            raise ValueError(f"npumux does not support antiquantMode {self.mode}")
        x = x.float()
        return (x if self.offset is None else x + spread(self.offset)) * spread(self.scale)


class Cache:
    """Keys or values: one tensor for the batch, a tensor for each request, or a pool of blocks."""

    def __init__(
        self,
        tensors: list[Tensor],
        layout: str,
        heads: int,
        pages: Pages | None,
        antiquantisation: Antiquantisation | None = None,
    ) -> None:
        if (tensors[0].dtype == torch.int8) != (antiquantisation is not None):
            raise ValueError("a key or value has an antiquant scale exactly if it is int8")
        self._pages, self._antiquantisation = pages, antiquantisation
        if pages is None:
            self._tensors = [by_head(each, layout, heads) for each in tensors]
        else:
            self._tensors = [_blocks(tensors[0], heads, pages.size)]
        self.heads = self._tensors[0].shape[1]
        self.is_one_tensor = pages is None and len(tensors) == 1

    def room(self, request: int) -> int:
        """The most positions that a request can have."""
        if self._pages:
            return int(self._pages.table.shape[1] * self._pages.size)
        return int(self._tensors[0 if self.is_one_tensor else request].shape[2])

    def read(self, batch: slice, positions: slice) -> Tensor:
        """Only a cache that is one tensor can be read for several requests at once."""
        if self._pages:
            count = -(-positions.stop // self._pages.size)
            numbers, pool = self._pages.table[batch.start, :count], self._tensors[0]
            if ((numbers < 0) | (numbers >= len(pool))).any():
                raise ValueError(f"blockTable names a block outside the cache's {len(pool)}")
            x = pool[numbers].transpose(0, 1).flatten(1, 2).flatten(2)[None]
        else:
            x = self._tensors[0][batch] if self.is_one_tensor else self._tensors[batch.start]
        x = x[:, :, positions]
        return self._antiquantisation.apply(x, batch, positions) if self._antiquantisation else x


def _blocks(pool: Tensor, heads: int, size: int) -> Tensor:
    """Views a pool as [block, head, position, feature]. With five axes, the feature has two."""
    if pool.dim() == 3:
        pool = by_head(pool, "BSH", heads)
    elif pool.dim() == 5:
        pool = pool.transpose(2, 3)
    if pool.dim() < 4 or pool.shape[2] != size:
        raise ValueError(
            f"with blockSize {size}, a paged cache must be [blocks, {size}, H] or "
            f"[blocks, N, {size}, D]"
        )
    return pool
