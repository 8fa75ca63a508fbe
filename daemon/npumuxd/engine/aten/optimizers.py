"""What optimizers and gradient scalers use. Lists are yielded, to be written one by one."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

import torch

from .tensors import Functions, Tensor, aten, named

_ROUNDINGS = {1: torch.round, 2: torch.floor, 3: torch.ceil, 5: torch.trunc, 7: torch.frac}


def _each(function: Callable[..., Tensor]) -> Callable[..., Iterator[Tensor]]:
    def call(*arguments: Any) -> Iterator[Tensor]:
        columns = (each.tolist() if torch.is_tensor(each) else each for each in arguments)
        return map(
            function, *(each if isinstance(each, list) else repeat(each) for each in columns)
        )

    return call


def unscale(slopes: list[Tensor], found: Tensor, factor: Tensor) -> tuple[list[Tensor], Tensor]:
    aten._amp_foreach_non_finite_check_and_unscale_(slopes, found, factor)
    return slopes, found


def update_scale(scale: Tensor, tracker: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    scale, tracker = scale.clone(), tracker.clone()
    return aten._amp_update_scale_(scale, tracker, *rest), tracker


def adamw(*arguments: Any) -> list[Tensor]:
    """One AdamW update. The vendor's `step` counts earlier updates, and ATen's this one too."""
    *tensors, step, lr, beta1, beta2, decay, eps, amsgrad, maximize = arguments
    weights, m, v, most, slope = (
        [] if each is None else [each.float().contiguous()] for each in tensors
    )
    settings = {"lr": lr, "beta1": beta1, "beta2": beta2, "weight_decay": decay, "eps": eps}
    steps = [step.float().reshape(()) + 1]
    aten._fused_adamw_(
        weights, slope, m, v, most, steps, **settings, amsgrad=amsgrad, maximize=maximize
    )
    return [*weights, *m, *v, *(most or [None])]


def round_off(x: Tensor, mode: int) -> Tensor:
    if mode not in _ROUNDINGS:
        raise ValueError(f"npumux does not support roundMode {mode}")
    return _ROUNDINGS[mode](x)


def _rounding_once(x: Tensor) -> Tensor:
    """The chip computes bfloat16 in float32, where ATen would round each intermediate result."""
    return x.float() if x.dtype is torch.bfloat16 else x


_ONE_BY_ONE: Functions = {
    **named("""
        Abs Acos Asin Atan Cos Cosh Erf Erfc Exp Expm1 Log Log10 Log1p Log2 Neg Reciprocal Sigmoid
        Sign Sin Sinh Sqrt Tan Tanh ZeroInplace=zero_ LerpScalar=lerp LerpList=lerp
        PowScalarAndTensor=pow
    """),
    **{
        f"{name}{operand}": function
        for name, function in named(
            "Add Sub Mul Div Pow Maximum=clamp_min Minimum=clamp_max"
        ).items()
        for operand in ("ScalarV2", "ScalarList", *["List"] * (name not in ("Add", "Sub")))
    },
    "RoundOffNumberV2": round_off,
    "Copy": lambda x: x,
    "Norm": lambda x, p: torch.linalg.vector_norm(x.float(), p),
    "AddListV2": lambda x, y, alpha: torch.add(_rounding_once(x), y, alpha=alpha),
    "SubListV2": lambda x, y, alpha: torch.sub(_rounding_once(x), y, alpha=alpha),
    **dict.fromkeys(
        ("AddcmulScalarV2", "AddcmulScalarList"),
        lambda x, y, z, value: x.addcmul(y, z, value=value),
    ),
    **dict.fromkeys(
        ("AddcdivScalarV2", "AddcdivScalarList"),
        lambda x, y, z, value: x.addcdiv(y, z, value=value),
    ),
}

FUNCTIONS: Functions = {
    **{f"Foreach{name}": _each(function) for name, function in _ONE_BY_ONE.items()},
    "ForeachNonFiniteCheckAndUnscale": unscale,
    "AmpUpdateScale": update_scale,
    "ApplyAdamWV2": adamw,
}
