"""Rotary position embedding, which turns pairs of features by an angle for each position."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from .by_name import by_name
from .tensors import Functions, Tensor, gradients, widened

_MODES = ("half", "interleave", "quarter", "interleave-half")


def rotate(x: Tensor, cos: Tensor, sin: Tensor, mode: str = "half") -> Tensor:
    """The mode says how features are paired. The last one moves the even features to the front."""
    if mode == "interleave-half":
        x = torch.cat([x[..., ::2], x[..., 1::2]], -1)
    distance = {"interleave": 1, "quarter": x.shape[-1] // 4}.get(mode, x.shape[-1] // 2)
    first, second = x.unflatten(-1, (-1, 2, distance)).unbind(-2)
    return x * cos + torch.stack((-second, first), -2).flatten(-3) * sin


def rotate_backward(slope: Tensor, cos: Tensor, sin: Tensor, x: Tensor, mode: int) -> Any:
    forward = partial(rotate, mode=_MODES[mode])
    found = gradients(forward, *map(widened, (slope, slope if x is None else x, cos, sin)))
    return (found[0], None, None) if x is None else found


def rotate_both(
    query: Tensor, key: Tensor, cos: Tensor, sin: Tensor, rotary_mode: str = "half"
) -> list[Tensor]:
    return [_rotate_start(each, cos, sin, rotary_mode) for each in (query, key)]


def rotate_by_position(
    positions: Tensor,
    query: Tensor,
    key: Tensor,
    cos_sin_cache: Tensor,
    mrope_section: Sequence[int] | None,
    head_size: int,
    is_neox_style: bool,
    cache_mode: int = 0,
) -> list[Tensor]:
    """With several rows of positions, as for images, each row turns its own section of features."""
    angles = widened(torch.embedding(cos_sin_cache, positions)).unflatten(-1, (2, -1))
    if positions.dim() > 1:
        owners = _owners(mrope_section or (), len(positions), angles.shape[-1], bool(cache_mode))
        angles = angles.gather(0, owners.expand(1, *angles.shape[1:]))[0]
    angles = angles.repeat(1, 1, 2) if is_neox_style else angles.repeat_interleave(2, -1)
    cos, sin, mode = angles[:, :1], angles[:, 1:], "half" if is_neox_style else "interleave"
    return [
        _rotate_start(each.reshape(len(each), -1, head_size), cos, sin, mode).reshape(each.shape)
        for each in (query, key)
    ]


def _owners(sections: Sequence[int], rows: int, count: int, is_interleaved: bool) -> Tensor:
    """For each angle, the row of positions that it comes from."""
    if len(sections) != rows or sum(sections) != count:
        raise ValueError(f"mropeSection must be {rows} numbers whose sum is {count}")
    sizes, index = torch.tensor(sections), torch.arange(count)
    if is_interleaved:
        return (index % rows).where(index // rows < sizes[index % rows], 0)
    return torch.repeat_interleave(sizes)


def _rotate_start(x: Tensor, cos: Tensor, sin: Tensor, mode: str) -> Tensor:
    """Features beyond those that have angles pass through."""
    size = cos.shape[-1]
    return torch.cat([rotate(widened(x[..., :size]), cos, sin, mode), x[..., size:]], -1)


FUNCTIONS: Functions = {
    "RotaryPositionEmbeddingGrad": rotate_backward,
    "InterleaveRope": lambda x, cos, sin: rotate(widened(x), cos, sin, "interleave-half"),
    **by_name(rotate_both, "ApplyRotaryPosEmb ApplyRotaryPosEmbV2"),
    **by_name(rotate_by_position, "RopeWithSinCosCache RopeWithSinCosCacheV2"),
}
