"""Losses, and the backward passes of activations. Each reorders an `aclnn` function's arguments."""

from collections.abc import Callable
from typing import Any

from .. import activations, losses
from ..tensors import Functions, Tensor, aten

_REDUCTIONS = {"none": 0, "mean": 1, "sum": 2}


def _loss(name: str, slope_at: int = 0) -> Callable[..., Any]:
    """Calls `aclnn`'s loss, which numbers its reduction, and takes a gradient as first argument."""

    def call(*arguments: Any) -> Any:
        given = [_REDUCTIONS[each] if isinstance(each, str) else each for each in arguments]
        return losses.FUNCTIONS[name](given.pop(slope_at), *given)

    return call


def nll_loss_gradient(x: Tensor, slope: Tensor, target: Tensor, *rest: Any) -> Tensor:
    weight, total, reduction, ignored = rest
    return _loss("NLLLossBackward")(slope, x, target, weight, reduction, ignored, total)


def _with_logits_gradient(x: Tensor, target: Tensor, slope: Tensor, *rest: Any) -> Tensor:
    """The gradient comes already spread over the elements, though they were reduced."""
    *weights, reduction = rest
    slope = slope / x.numel() if reduction == "mean" else slope
    return _loss("BinaryCrossEntropyWithLogitsBackward")(slope, x, target, *weights, "none")


def _l1_gradient(slope: Tensor, x: Tensor, target: Tensor, reduction: str) -> Tensor:
    return slope * (x - target).sign() / (x.numel() if reduction == "mean" else 1)


FUNCTIONS: Functions = {
    "ReluGrad": lambda slope, x: aten.threshold_backward(slope, x, 0),
    "SigmoidGrad": lambda y, slope: aten.sigmoid_backward(slope, y),
    "TanhGrad": lambda y, slope: aten.tanh_backward(slope, y),
    "GeluGrad": lambda slope, x, _: activations.FUNCTIONS["GeluBackward"](slope, x),
    "LeakyReluGrad": lambda slope, x, factor: aten.leaky_relu_backward(slope, x, factor, False),
    "EluGradV2": lambda slope, x, *settings: aten.elu_backward(slope, *settings, x),
    "HardtanhGrad": lambda x, slope, *bounds: aten.hardtanh_backward(slope, x, *bounds),
    "SoftmaxGrad": lambda y, slope, axes: y * (slope - (slope * y).sum(axes, True)),
    "LogSoftmaxGrad": lambda slope, y, axes: slope - y.exp() * slope.sum(axes, True),
    "NLLLoss": _loss("NLLLoss"),
    "NLLLossGrad": nll_loss_gradient,
    "MseLoss": _loss("MseLoss"),
    "MseLossGrad": _loss("MseLossBackward", slope_at=2),
    "LpLoss": _loss("L1Loss"),
    "L1LossGrad": _l1_gradient,
    "SmoothL1LossV2": _loss("SmoothL1Loss"),
    "SmoothL1LossGradV2": _loss("SmoothL1LossBackward", slope_at=2),
    "BinaryCrossEntropy": _loss("BinaryCrossEntropy"),
    "BinaryCrossEntropyGrad": _loss("BinaryCrossEntropyBackward", slope_at=2),
    "SigmoidCrossEntropyWithLogitsV2": _loss("BinaryCrossEntropyWithLogits"),
    "SigmoidCrossEntropyWithLogitsGradV2": _with_logits_gradient,
}
