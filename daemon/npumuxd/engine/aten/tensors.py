"""The types of the ATen mappings, and some shorthands for writing them."""

from collections.abc import Callable
from typing import Any

import torch

from npumux_protocol.names import snake_case

Tensor = Any
Functions = dict[str, Callable[..., Any]]

aten = torch.ops.aten


def named(table: str, home: Any = torch) -> Functions:
    """Maps each `Name` to `home.name`, in snake case, and each `Name=other` to `home.other`."""
    pairs = (item.partition("=")[::2] for item in table.split())
    return {name: getattr(home, function or snake_case(name)) for name, function in pairs}


def widened(x: Tensor) -> Tensor:
    """Converts to float32, which is how half precision is computed. Float64 is left as it is."""
    return x if x.dtype == torch.float64 else x.float()


def gradients(forward: Callable[..., Tensor], slope: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
    """Differentiates `forward` with autograd, given its output's gradient. None gives None."""
    leaves = [None if each is None else each.detach().requires_grad_() for each in inputs]
    given = [each for each in leaves if each is not None]
    found = iter(torch.autograd.grad((forward(*leaves) * slope).sum(), given))
    return tuple(None if each is None else next(found) for each in leaves)


def other_axes(x: Tensor) -> list[int]:
    """Every axis but the channels'."""
    return [0, *range(2, x.dim())]


def by_channel(values: Tensor, x: Tensor) -> Tensor:
    return values.reshape(x.shape[1], *[1] * (x.dim() - 2))
