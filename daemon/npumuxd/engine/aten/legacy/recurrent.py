"""One layer and direction of an LSTM, from which torch_npu builds the others, and its cell.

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
        memory = f * c + i * j
        squashed = memory.tanh()
        if mask is None:
            y = h = o * squashed
            c = memory
        else:
            y = o * squashed * mask[step]
            h, c = torch.where(mask[step] != 0, y, h), torch.where(mask[step] != 0, memory, c)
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


def cell(x: Tensor, input_weight: Tensor, state_weight: Tensor, *rest: Tensor) -> list[Tensor]:
    bias, h, c = rest[:3]
    weight = torch.cat([input_weight, state_weight])
    return lstm(x, weight, 0 if bias is None else bias, None, h, c, "UNIDIRECTIONAL", "ifjo")


def cell_backward(x: Tensor, input_weight: Tensor, state_weight: Tensor, *rest: Tensor) -> Any:
    """It is not given the bias, so it cannot run the cell again, and reads the saved gates."""
    _, h, c, _, _, y_slope, h_slope, c_slope, i, j, f, o, squashed = rest[:13]
    if len(i) != 1:
        raise ValueError(f"npumux implements this for one step, not for {len(i)}")
    h_slope = y_slope + h_slope
    c_slope = c_slope + h_slope * o * (1 - squashed.square())
    slopes = (
        c_slope * j * i * (1 - i),
        c_slope * c * f * (1 - f),
        c_slope * i * (1 - j.square()),
        h_slope * squashed * o * (1 - o),
    )
    gates = torch.cat(slopes, -1)[0]
    of_parameters = x.mT @ gates, h.mT @ gates, gates.sum(0)
    return *of_parameters, gates @ input_weight.T, gates @ state_weight.T, c_slope * f


FUNCTIONS: Functions = {
    "DynamicRNN": lstm,
    "DynamicRNNGrad": lstm_backward,
    "DynamicRNNV2": cell,
    "DynamicRNNV2Grad": cell_backward,
}
