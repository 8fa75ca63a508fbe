"""Random numbers. They repeat for a seed and an offset, and are not those that an NPU draws."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .tensors import Functions, Tensor, aten

_SPREAD = 0x9E3779B1
"""Odd, so that under one seed no two offsets share the generator's 32 bits."""


def _seeded(draw: Callable[..., Any]) -> Callable[..., Any]:
    """Seeds the global generator for each call, which is safe as an engine runs one at a time."""

    def call(*arguments: Any, out: Tensor) -> Any:
        *rest, seed, offset = arguments
        start = zlib.crc32((seed % 2**64).to_bytes(8)) + offset * _SPREAD
        torch.default_generator.manual_seed(start % 2**32)
        return draw(out, *rest)

    return call


def _with_state_on_device(seeded: Callable[..., Any]) -> Callable[..., Any]:
    """Reads the seed and the offset from tensors. The call's own offset is added to the latter."""

    def call(*arguments: Any, out: Tensor) -> Any:
        *rest, seed, start, offset = arguments
        return seeded(*rest, seed.item(), start.item() + offset, out=out)

    return call


def _normal(out: Tensor, mean: Any, deviation: Any) -> Tensor:
    return (
        torch.randn(out.shape, dtype=torch.promote_types(out.dtype, torch.float32)) * deviation
        + mean
    )


def _dropout_mask(out: Tensor, chance: float) -> Tensor:
    """A bit for each element, set if it is kept."""
    kept = torch.rand(8 * out.numel()) >= chance
    return torch.from_numpy(np.packbits(kept.numpy(), bitorder="little"))


def _rrelu(noise: Tensor, x: Tensor, _: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    drawn = torch.ones(x.shape)
    result = aten.rrelu_with_noise(x.float().contiguous(), drawn, *rest)
    return drawn.view(noise.shape), result


def _rrelu_in_place(_: Tensor, x: Tensor, noise: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    drawn, result = _rrelu(noise, x, noise, *rest)
    return result, drawn


def dropped(x: Tensor, mask: Tensor, chance: float) -> Tensor:
    if mask.dtype != torch.uint8:
        raise ValueError(f"the mask has dtype {mask.dtype}, and must be bits in uint8")
    bits = np.unpackbits(mask.numpy().reshape(-1), bitorder="little")[: x.numel()]
    kept = torch.from_numpy(bits).view(torch.bool).view(x.shape)
    return torch.where(kept, x * (1 / (1 - chance) if chance < 1 else 0), 0)


_DRAWS: Functions = {
    "Uniform": lambda out, _, low, high: out.uniform_(low, high),
    "Normal": lambda out, _, mean, deviation: out.normal_(mean, deviation),
    "Random": lambda out, _, low, high: out.random_(low, high),
    "RandomWithoutFromTo": lambda out, _: out.random_(),
    **dict.fromkeys(
        ("Bernoulli", "BernoulliTensor"), lambda out, _, chance: out.bernoulli_(chance)
    ),
    "SimThreadExponential": lambda out, _, rate: out.exponential_(rate),
    **{f"Normal{a}{b}": _normal for a in ("Float", "Tensor") for b in ("Float", "Tensor")},
    "Randperm": lambda _, count: torch.randperm(count),
    "Multinomial": lambda _, weights, count, replaces: torch.multinomial(
        weights.double(), count, replaces
    ),
    "RReluWithNoise": _rrelu,
    "InplaceRReluWithNoise": _rrelu_in_place,
    **dict.fromkeys(("DropoutGenMask", "DropoutGenMaskV2"), _dropout_mask),
}

_SEEDED = {name: _seeded(draw) for name, draw in _DRAWS.items()}
_CAPTURABLE = "Uniform Normal Random RandomWithoutFromTo Multinomial DropoutGenMaskV2"


def _stateless_exponential(
    x: Tensor, seed: Tensor, start: Tensor, offset: int, rate: float, *, out: Tensor
) -> Tensor:
    return _SEEDED["SimThreadExponential"](x, rate, seed.item(), start.item() + offset, out=out)


FUNCTIONS: Functions = {
    **_SEEDED,
    **{f"{name}Tensor": _with_state_on_device(_SEEDED[name]) for name in _CAPTURABLE.split()},
    "StatelessExponentialTensor": _stateless_exponential,
    "DropoutDoMask": dropped,
}
