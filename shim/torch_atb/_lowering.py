"""What each param means in npumux's operators."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, NamedTuple

from npumux._protocol.codes import Code

from npumux import ArgumentError, Operator
from npumux._operators.trace import Trace, Value

from ._params import (
    ActivationParam,
    ActivationType,
    ConcatParam,
    ElewiseParam,
    GatherParam,
    LayerNormParam,
    LinearParam,
    RmsNormParam,
    SliceParam,
    SoftmaxParam,
    SplitParam,
    TransposeParam,
)


class Lowering(NamedTuple):
    inputs: int
    outputs: int
    lower: Callable[..., list[Value]]
    """It takes the trace, and then the inputs."""
    host_inputs: frozenset[int] = frozenset()


@singledispatch
def lowering(param: object) -> Lowering:
    raise unsupported(f"an operation from {type(param).__name__}")


def unsupported(what: str) -> ArgumentError:
    return ArgumentError(f"npumux does not support {what}", Code.RT_FEATURE_NOT_SUPPORT)


def refuse_changed(param: Any, *names: str) -> None:
    for name in names:
        if (value := getattr(param, name)) != getattr(type(param)(), name):
            raise unsupported(
                f"{name} {getattr(value, 'name', value)} in {type(param).__qualname__}"
            )


def apply(trace: Trace, name: str, *inputs: Value | None, **attributes: Any) -> Value:
    return Operator(name, **attributes)._lower(trace, inputs)[0]


def _plain(name: str, inputs: int = 1, outputs: int = 1, /, **attributes: Any) -> Lowering:
    operator = Operator(name, **attributes)
    return Lowering(inputs, outputs, lambda trace, *values: operator._lower(trace, values))


def _cast(trace: Trace, x: Value, dtype: str) -> Value:
    return x if x.spec.dtype == dtype else apply(trace, "Cast", x, dst_type=dtype)


_UNARY = {"COS": "Cos", "SIN": "Sin", "NEG": "Neg", "TANH": "Tanh"}
_BINARY = {"ADD": "Add", "SUB": "Sub", "MUL": "Mul", "REALDIV": "RealDiv"}
_TRUTHS = {
    "LESS": "Less",
    "GREATER": "Greater",
    "EQUAL": "Equal",
    "LOGICAL_AND": "aclnnLogicalAnd",
    "LOGICAL_OR": "aclnnLogicalOr",
    "LOGICAL_NOT": "aclnnLogicalNot",
}


@lowering.register
def _elewise(param: ElewiseParam) -> Lowering:
    kind = ElewiseParam.ElewiseType(param.elewise_type).name.removeprefix("ELEWISE_")

    def as_int8(trace: Trace, *inputs: Value) -> list[Value]:
        return [_cast(trace, apply(trace, _TRUTHS[kind], *inputs), "int8")]

    if kind in _UNARY:
        return _plain(_UNARY[kind])
    if kind in _BINARY:
        return _plain(_BINARY[kind], 2)
    if kind in _TRUTHS:
        return Lowering(1 if kind == "LOGICAL_NOT" else 2, 1, as_int8)
    if kind == "MULS":
        return _plain("Muls", value=param.muls_param.var_attr)
    if kind == "CAST" and param.out_tensor_type >= 0:
        return _plain("Cast", dst_type=param.out_tensor_type)
    raise unsupported(f"ELEWISE_{kind}{' with no out_tensor_type' * (kind == 'CAST')}")


@lowering.register
def _activation(param: ActivationParam) -> Lowering:
    is_tanh = param.gelu_mode == ActivationParam.GeLUMode.TANH_MODE
    kind = ActivationType(param.activation_type).name
    found = {
        "RELU": _plain("Relu"),
        "GELU": _plain("GeluV2", approximate="tanh" if is_tanh else "none"),
        "FAST_GELU": _plain("FastGelu"),
        "SWISH": _plain("Swish", scale=param.scale),
        "LOG": _plain("Log"),
        "SWIGLU_FORWARD": _plain("SwiGlu", dim=param.dim),
        "SIGMOID": _plain("Sigmoid"),
    }.get(kind.removeprefix("ACTIVATION_"))
    if found is None:
        raise unsupported(kind)
    return found


@lowering.register
def _linear(param: LinearParam) -> Lowering:
    refuse_changed(param, "out_data_type", "en_accum", "matmul_type", "quant_mode")

    def lower(trace: Trace, x: Value, weight: Value, bias: Value | None = None) -> list[Value]:
        bias = bias and _cast(trace, bias, x.spec.dtype)
        turns = {"adj_x1": param.transpose_a, "adj_x2": param.transpose_b}
        return [apply(trace, "BatchMatMulV2", x, weight, bias, **turns)]

    return Lowering(3 if param.has_bias else 2, 1, lower)


@lowering.register
def _layer_norm(param: LayerNormParam) -> Lowering:
    if param.layer_type != LayerNormParam.LayerNormType.LAYER_NORM_NORM:
        raise unsupported(LayerNormParam.LayerNormType(param.layer_type).name)
    norm = param.norm_param
    refuse_changed(norm, "quant_type", "dynamic_quant_type")

    def lower(trace: Trace, x: Value, gamma: Value, beta: Value) -> list[Value]:
        shape = x.spec.shape[norm.begin_norm_axis :]
        gamma, beta = gamma.reshape(shape), beta.reshape(shape)
        return [
            apply(trace, "aclnnLayerNorm", x, gamma, beta, normalizedShape=shape, eps=norm.epsilon)
        ]

    return Lowering(3, 1, lower)


@lowering.register
def _rms_norm(param: RmsNormParam) -> Lowering:
    if param.layer_type != RmsNormParam.RmsNormType.RMS_NORM_NORM:
        raise unsupported(RmsNormParam.RmsNormType(param.layer_type).name)
    norm = param.norm_param
    refuse_changed(norm, "quant_type", "dynamic_quant_type")

    def lower(trace: Trace, x: Value, gamma: Value) -> list[Value]:
        gamma = gamma if norm.rstd else gamma.reshape(x.spec.shape[-1:])
        if norm.model_type == RmsNormParam.ModelType.GEMMA_MODEL:
            gamma = apply(trace, "Adds", _cast(trace, gamma, "float32"), value=1.0)
        return Operator("RmsNorm", epsilon=norm.epsilon)._lower(trace, [x, gamma])[: 1 + norm.rstd]

    return Lowering(2, 1 + norm.rstd, lower)


@lowering.register
def _softmax(param: SoftmaxParam) -> Lowering:
    return _plain("SoftmaxV2", axes=param.axes)


@lowering.register
def _split(param: SplitParam) -> Lowering:
    parts = {"split_dim": param.split_dim, "num_split": param.split_num}
    if param.split_sizes:
        return _plain("SplitV", 1, param.split_num, size_splits=param.split_sizes, **parts)
    return _plain("Split", 1, param.split_num, **parts)


@lowering.register
def _gather(param: GatherParam) -> Lowering:
    return _plain("GatherV2", 2, axis=param.axis, batch_dims=param.batch_dims)


@lowering.register
def _concat(param: ConcatParam) -> Lowering:
    return _plain("Concat", 2, concat_dim=param.concat_dim)


@lowering.register
def _transpose(param: TransposeParam) -> Lowering:
    return _plain("Transpose", perm=param.perm)


@lowering.register
def _slice(param: SliceParam) -> Lowering:
    def lower(trace: Trace, x: Value) -> list[Value]:
        offsets = list(param.offsets)
        for axis, size in enumerate(x.spec.shape[: len(offsets)]):
            offsets[axis] += size * (offsets[axis] < 0)
        return [apply(trace, "Slice", x, offsets=offsets, size=param.size)]

    return Lowering(1, 1, lower)
