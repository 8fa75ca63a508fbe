"""Losses, and their backward passes. A reduction is 0 (none), 1 (the mean) or 2 (the sum)."""

from collections.abc import Callable
from typing import Any

from .tensors import Functions, Tensor, aten, gradients, named

_BATCH_MEAN = 3
"""A further reduction of `KlDiv`: the sum, divided by the size of the first dimension."""


def _backward(loss: Callable[..., Tensor], of: int = 0) -> Callable[..., Tensor]:
    """Makes the backward pass of a loss, with respect to its argument at index `of`."""

    def call(slope: Tensor, *arguments: Any) -> Tensor:
        before, x, after = arguments[:of], arguments[of], arguments[of + 1 :]
        return gradients(lambda x: loss(*before, x, *after), slope, x)[0]

    return call


def _with_long_target(function: Callable[..., Any], place: int) -> Callable[..., Any]:
    return lambda *each: function(*each[:place], each[place].long(), *each[place + 1 :])


def kl_div(x: Tensor, target: Tensor, reduction: int, is_log: bool) -> Tensor:
    if reduction != _BATCH_MEAN:
        return aten.kl_div(x, target, reduction, log_target=is_log)
    losses = aten.kl_div(x, target, 0, log_target=is_log)
    return losses.sum() / (len(losses) if losses.dim() else 1)


def ctc_loss(*arguments: Any) -> tuple[Tensor, None]:
    """Leaves `logAlpha` unwritten. ATen lays it out differently, and our backward needs none."""
    return aten._ctc_loss(*arguments)[0], None


def softmax_cross_entropy(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's loss, and its gradient if that row's labels add up to 1."""
    logs = logits.log_softmax(-1)
    return -(labels * logs).sum(-1), logs.exp() - labels


FUNCTIONS: Functions = {
    **named(
        """
        L1Loss=l1_loss MseLoss MseLossBackward SoftMarginLoss SoftMarginLossBackward
        SmoothL1Loss=smooth_l1_loss SmoothL1LossBackward=smooth_l1_loss_backward BinaryCrossEntropy
        BinaryCrossEntropyBackward BinaryCrossEntropyWithLogits
        """,
        aten,
    ),
    "NLLLoss": _with_long_target(aten.nll_loss_forward, 1),
    "NLLLoss2d": _with_long_target(aten.nll_loss2d_forward, 1),
    "NLLLossBackward": _with_long_target(aten.nll_loss_backward, 2),
    "NLLLoss2dBackward": _with_long_target(aten.nll_loss2d_backward, 2),
    "MultilabelMarginLoss": _with_long_target(aten.multilabel_margin_loss_forward, 1),
    "L1LossBackward": _backward(aten.l1_loss),
    "BinaryCrossEntropyWithLogitsBackward": _backward(aten.binary_cross_entropy_with_logits),
    "SoftmaxCrossEntropyWithLogits": softmax_cross_entropy,
    "KlDiv": kl_div,
    "KlDivBackward": _backward(kl_div),
    "KlDivTargetBackward": _backward(kl_div, of=1),
    "CtcLoss": ctc_loss,
    "CtcLossBackward": _backward(lambda *arguments: ctc_loss(*arguments)[0]),
}
