"""Rotary position embedding."""

from typing import Any

import torch

from .tensors import Functions, Tensor, gradients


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


FUNCTIONS: Functions = {"RotaryPositionEmbeddingGrad": rotary_backward}
