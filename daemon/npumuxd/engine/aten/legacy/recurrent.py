"""One layer and direction of an LSTM, from which torch_npu builds the others.

It gives the states and gates of every step, which ATen's LSTM does not.
"""

from typing import Any

import torch

from ..tensors import Functions, Tensor, gradients

_BACKWARDS = "REDIRECTIONAL"


def lstm(
    x: Tensor, weight: Tensor, bias: Tensor, mask: Tensor, h: Tensor, c: Tensor, *settings: str
) -> list[Tensor]:
    """The weight has rows for the input and then the state. Where the mask is 0, nothing moves."""
    direction, gate_order = settings
    if mask is not None and mask.dim() != 3:
        raise ValueError("npumux needs seq_length as a mask, with the shape of y")
    width = x.shape[-1]
    from_inputs = (x @ weight[:width] + bias).unbind()
    h, c = h.reshape(x.shape[1], -1), c.reshape(x.shape[1], -1)
    order = slice(None, None, -1 if direction == _BACKWARDS else 1)
    steps = []
    for step in range(len(x))[order]:
        gates = torch.addmm(from_inputs[step], h, weight[width:]).chunk(4, -1)
        i, j, f, o = (gates[gate_order.index(name)] for name in "ijfo")
        i, j, f, o = i.sigmoid(), j.tanh(), f.sigmoid(), o.sigmoid()
        cell = f * c + i * j
        squashed = cell.tanh()
        if mask is None:
            y = h = o * squashed
            c = cell
        else:
            y = o * squashed * mask[step]
            h, c = torch.where(mask[step] != 0, y, h), torch.where(mask[step] != 0, cell, c)
        steps.append((y, h, c, i, j, f, o, squashed))
    return [torch.stack(each) for each in zip(*steps[order], strict=True)]


def lstm_backward(x: Tensor, weight: Tensor, bias: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    """Runs the layer again, and so reads none of the saved states and gates."""
    _, h, c, _, _, y_slope, h_slope, c_slope = rest[:8]
    mask, *_, direction, gate_order = rest[13:]
    mask = mask if mask is not None and mask.dim() else None
    last = 0 if direction == _BACKWARDS else -1

    def weighted(weight: Tensor, bias: Tensor, x: Tensor, h: Tensor, c: Tensor) -> Tensor:
        y, h, c, *_ = lstm(x, weight, bias, mask, h, c, direction, gate_order)
        return (y * y_slope).sum() + (h[last] * h_slope).sum() + (c[last] * c_slope).sum()

    return gradients(weighted, 1, weight, bias, x, h, c)


FUNCTIONS: Functions = {"DynamicRNN": lstm, "DynamicRNNGrad": lstm_backward}
