"""Elementwise functions."""

from typing import Any

import torch

from .tensors import Functions, Tensor, aten, named

_ROUNDINGS = {0: None, 1: "trunc", 2: "floor"}


def divide(x: Tensor, y: Tensor, mode: int) -> Tensor:
    return torch.div(x, y, rounding_mode=_ROUNDINGS[mode])


def remainder(x: Any, y: Any) -> Tensor:
    """An integer divided by zero leaves itself as the remainder, as on the chip."""
    if torch.result_type(x, y).is_floating_point:
        return torch.remainder(x, y)
    if not torch.is_tensor(y):
        return torch.remainder(x, y) if y else x
    return torch.where(y == 0, x, torch.remainder(x, y.masked_fill(y == 0, 1)))


FUNCTIONS: Functions = {
    **named("""
        Acos Acosh Asin Asinh Atan Atanh Atan2 Cos Cosh Sin Sinh Sinc Tan Tanh Erf Erfc Erfinv Exp
        Exp2 Expm1 Log Log10 Log1p Log2 LogAddExp=logaddexp LogAddExp2=logaddexp2 Sqrt Rsqrt
        Reciprocal Sigmoid Ceil Floor Frac Round Trunc IsFinite=isfinite IsNegInf=isneginf
        IsPosInf=isposinf IsClose=isclose Signbit Gcd Complex Polar AngleV2=angle Lerp Lerps=lerp
        NanToNum Clamp ClampTensor=clamp ClampMin ClampMinTensor=clamp_min ClampMax
        ClampMaxTensor=clamp_max LogicalNot LogicalAnd LogicalOr LogicalXor BitwiseNot
        LeftShift=bitwise_left_shift LeftShifts=bitwise_left_shift RightShift=bitwise_right_shift
        FloorDivide FloorDivides=floor_divide XLogYTensor=xlogy XLogYScalarOther=xlogy
        XLogYScalarSelf=xlogy
    """),
    **{
        f"{name}{operand}": function
        for name, function in named("""
            Eq Ne Lt Le Gt Ge Fmod BitwiseAnd BitwiseOr BitwiseXor
        """).items()
        for operand in ("Tensor", "Scalar")
    },
    **{
        f"{name}{operands}": function
        for name, function in (("Pow", torch.pow), ("Remainder", remainder))
        for operands in ("TensorTensor", "TensorScalar", "ScalarTensor")
    },
    "AddV3": lambda number, x, alpha: torch.add(number, x, alpha=alpha),
    "AddRelu": lambda x, y, alpha: torch.add(x, y, alpha=alpha).relu_(),
    **dict.fromkeys(("Rsub", "Rsubs"), lambda x, y, alpha: torch.rsub(x, y, alpha=alpha)),
    **dict.fromkeys(("DivMod", "DivMods"), divide),
    "Addcdiv": lambda x, y, z, value: torch.addcdiv(x, y, z, value=value),
    "Addcmul": lambda x, y, z, value: torch.addcmul(x, y, z, value=value),
    "RoundDecimals": lambda x, decimals: torch.round(x, decimals=decimals),
    "Logit": lambda x, eps: torch.logit(x, None if eps < 0 else eps),
    "LogitGrad": lambda x, slope, eps: aten.logit_backward(slope, x, None if eps < 0 else eps),
    "MaskedScale": lambda x, mask, scale: x * mask * scale,
}
