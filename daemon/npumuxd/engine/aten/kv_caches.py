"""Writes to KV caches, which touch only the positions that they name.

A paged cache is a pool of blocks, and a token's slot is its block's number times the block size,
plus its place in the block. In the order that the vendor calls NZ, a block holds a run of each
token's features, then the next run of each token's, and so on.
"""

from typing import Any

import torch

from .by_name import by_name
from .quantisation import along, to_integers
from .rotary import rotate
from .tensors import Functions, Tensor, widened

_RUN_BYTES = 32


def scatter_pages(
    key: Tensor,
    key_cache: Tensor,
    slot_mapping: Tensor,
    cache_mode: str,
    value: Tensor = None,
    value_cache: Tensor = None,
) -> dict[str, None]:
    for tokens, cache in (key, key_cache), (value, value_cache):
        if tokens is not None:
            _store(_by_slot(cache, cache_mode), slot_mapping, tokens)
    return {"keyCache": None, "valueCache": None}


def gather_pages(
    key_cache: Tensor,
    value_cache: Tensor,
    block_tables: Tensor,
    seq_lens: Tensor,
    key: Tensor,
    value: Tensor,
    seq_offset: Tensor,
    cache_mode: str,
    is_seq_lens_cumsum: bool,
) -> tuple[Tensor, Tensor]:
    """Packs the requests' tokens end to end. A block that is not in the pool gives zeros."""
    lengths = (seq_lens.diff() if is_seq_lens_cumsum else seq_lens).long()
    requests = torch.repeat_interleave(lengths)[: len(key)]
    positions = torch.arange(len(requests)) - (lengths.cumsum(0) - lengths)[requests]
    for tokens, cache in (key, key_cache), (value, value_cache):
        pool = _by_slot(cache, cache_mode)
        size = pool.shape[1]
        columns = positions // size + (0 if seq_offset is None else seq_offset[requests] // size)
        blocks = block_tables[requests, columns.clamp_max(block_tables.shape[1] - 1)]
        is_missing = (columns >= block_tables.shape[1]) | (blocks < 0) | (blocks >= len(pool))
        found = pool[blocks.masked_fill(is_missing, 0), positions % size]
        found[is_missing] = 0
        tokens[: len(found)] = found.reshape(len(found), *tokens.shape[1:])
    return key, value


def scatter_update(data: Tensor, indices: Tensor, updates: Tensor, axis: int) -> Tensor:
    """Each index is where an item of the batch goes along `axis`, or a pair (item, where)."""
    if axis % data.dim() == 0:
        raise ValueError("axis must not be the batch's")
    items, starts = indices.T if indices.dim() == 2 else (torch.arange(len(indices)), indices)
    positions = starts[:, None] + torch.arange(updates.shape[axis])
    _check_range("indices", positions, data.shape[axis])
    data.movedim(axis, 1)[items[:, None], positions] = updates.movedim(axis, 1).to(data.dtype)
    return data


def quantised_update(
    updates: Tensor, quant_scales: Tensor, quant_zero_points: Tensor, quant_axis: int, **rest: Any
) -> Tensor:
    x = widened(updates) / along(quant_scales, updates, quant_axis)
    if quant_zero_points is not None:
        x += along(quant_zero_points, updates, quant_axis)
    return scatter_update(updates=to_integers(x, torch.int8), **rest)


def scatter_list(
    var: list[Tensor], indice: Tensor, updates: Tensor, mask: Tensor, axis: int
) -> list[Tensor]:
    """Each index is where one tensor is written along `axis`, or a pair (where, how many)."""
    axis = axis - 1 if axis > 0 else axis  # It counts the axes of `updates`.
    for number, (target, index) in enumerate(zip(var, indice.tolist(), strict=True)):
        if mask is None or mask[number]:
            start, count = index if indice.dim() == 2 else (index, updates[number].shape[axis])
            target.narrow(axis, start, count).copy_(updates[number].narrow(axis, 0, count))
    return var


def latent_cache(
    kv: Tensor,
    gamma: Tensor,
    cos: Tensor,
    sin: Tensor,
    index: Tensor,
    key_cache: Tensor,
    ckv_cache: Tensor,
    key_rope_scale: Tensor,
    ckv_scale: Tensor,
    key_rope_offset: Tensor,
    ckv_offset: Tensor,
    epsilon: float,
    cache_mode: str,
    is_output_kv: bool,
) -> tuple[Tensor, ...]:
    """Normalises the latent part of `kv`, turns the rest, and caches both, for latent attention."""
    latent, rope = widened(kv).tensor_split([len(gamma)], -1)
    latent = torch.rms_norm(latent, [len(gamma)], gamma.to(latent.dtype), epsilon)
    rope = rotate(rope, cos, sin, "interleave-half")
    sides = (
        (rope, key_cache, key_rope_scale, key_rope_offset),
        (latent, ckv_cache, ckv_scale, ckv_offset),
    )
    for x, cache, scale, offset in sides:
        if (cache.dtype == torch.int8) != (scale is not None):
            raise ValueError("a cache has a scale exactly if it is int8")
        if scale is not None:
            x = to_integers(x * scale + (0 if offset is None else offset), torch.int8)
        pool, slots = _latent_slots(cache, index, cache_mode, len(x), x.shape[2])
        _store(pool, slots.flatten(), x.transpose(1, 2).flatten(0, 1))
    return None, None, *((rope, latent) if is_output_kv else (None, None))


def _latent_slots(
    cache: Tensor, index: Tensor, mode: str, batch: int, length: int
) -> tuple[Tensor, Tensor]:
    if mode == "Norm":
        # Each request's row of the cache is taken as its one block.
        room, index = cache.shape[2], index.reshape(batch, length)
        _check_range("index", index.clamp_min(0), room)
        slots = index + torch.arange(batch)[:, None] * room
        return cache.transpose(1, 2), slots.where(index >= 0, -1)
    size = cache.shape[1]
    if "BLK" in mode:
        # There is an index for each block's first token.
        starts = index.reshape(batch, -1).repeat_interleave(size, 1)[:, :length]
        index = (starts + torch.arange(length) % size).where(starts >= 0, -1)
    if "NZ" in mode:
        run = _RUN_BYTES // cache.itemsize
        cache = cache.view(len(cache), -1, size, run).transpose(1, 2)
    return cache, index


def _by_slot(cache: Tensor, mode: str) -> Tensor:
    """Views a pool with the axes of block and place first."""
    return cache.transpose(1, 2) if mode == "PA_NZ" else cache


def _store(pool: Tensor, slots: Tensor, tokens: Tensor) -> None:
    """A negative slot marks a token that is only padding."""
    if slots.shape != tokens.shape[:1] or tokens[0].numel() != pool[0, 0].numel():
        raise ValueError(
            f"tokens of shape {list(tokens.shape)} and slots of shape {list(slots.shape)} do not "
            f"fit a cache whose slots hold {list(pool.shape[2:])} (is cacheMode right?)"
        )
    is_real, size = slots >= 0, pool.shape[1]
    slots = slots[is_real]
    _check_range("a slot", slots, len(pool) * size)
    pool[slots // size, slots % size] = tokens[is_real].reshape(-1, *pool.shape[2:]).to(pool.dtype)


def _check_range(name: str, positions: Tensor, room: int) -> None:
    if ((positions < 0) | (positions >= room)).any():
        raise ValueError(f"{name} is outside the cache, which has {room} positions")


FUNCTIONS: Functions = {
    **by_name(scatter_pages, "ScatterPaKvCache ScatterPaCache"),
    **by_name(gather_pages, "GatherPaKvCache"),
    "ScatterUpdate": scatter_update,
    **by_name(quantised_update, "InplaceQuantScatter"),
    **by_name(scatter_list, "ScatterList"),
    **by_name(latent_cache, "KvRmsNormRopeCache KvRmsNormRopeCacheV2"),
}
