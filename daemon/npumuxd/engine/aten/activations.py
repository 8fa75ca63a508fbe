"""Activations, and their backward passes."""

import torch
from torch.nn import functional

from .tensors import Functions, Tensor, aten, gradients, named


def _swiglu(x: Tensor, dim: int) -> Tensor:
    gate, value = x.chunk(2, dim)
    return functional.silu(gate) * value


def _along_channels(weight: Tensor, x: Tensor) -> Tensor:
    """One weight for each channel, unless it comes shaped to broadcast."""
    return weight.reshape(-1, *[1] * (x.dim() - 2)) if weight.dim() == 1 else weight


def prelu(x: Tensor, weight: Tensor) -> Tensor:
    return torch.where(x > 0, x, x * _along_channels(weight, x))


FUNCTIONS: Functions = {
    **named(
        """
        Hardswish Mish LogSigmoid Celu Elu Hardshrink Softshrink Hardtanh LeakyRelu
        Threshold Softplus Glu LogSigmoidForward HardsigmoidBackward HardswishBackward
        HardswishBackwardV2=hardswish_backward MishBackward SiluBackward SigmoidBackward
        TanhBackward HardshrinkBackward SoftshrinkBackward ThresholdBackward LeakyReluBackward
        EluBackward HardtanhBackward SoftplusBackward GluBackward
        """,
        aten,
    ),
    "Hardsigmoid": lambda x: aten.hardsigmoid(x if x.is_floating_point() else x.float()),
    "Prelu": prelu,
    "PreluBackward": lambda slope, x, weight: gradients(prelu, slope, x, weight),
    # The vendor's first GELU is the approximation, whichever was asked for.
    "GeluBackward": lambda slope, x: aten.gelu_backward(slope, x, approximate="tanh"),
    "GeluBackwardV2": lambda slope, x, how: aten.gelu_backward(slope, x, approximate=how),
    "SoftmaxBackward": lambda slope, y, dim: aten._softmax_backward_data(slope, y, dim, y.dtype),
    "LogSoftmaxBackward": lambda slope, y, dim: aten._log_softmax_backward_data(
        slope, y, dim, y.dtype
    ),
    "LogSigmoidBackward": lambda slope, x: slope * torch.sigmoid(-x),
    "FastGeluBackward": lambda slope, x: aten.silu_backward(slope, 1.702 * x),
    "SwiGluGrad": lambda slope, x, dim: gradients(lambda x: _swiglu(x, dim), slope, x)[0],
}
