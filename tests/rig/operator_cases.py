"""Calls of every operator, each with the same computation in PyTorch."""

import math
from typing import Any, NamedTuple

import torch
from torch.nn import functional


class Operand(NamedTuple):
    """An input that does not take the dtype under test."""

    shape: tuple
    dtype: str
    below: int = 2


class Case(NamedTuple):
    name: str
    inputs: list
    reference: Any
    attributes: dict


CASES = []


def case(names, inputs, reference, **attributes):
    CASES.extend(Case(name, inputs, reference, attributes) for name in names.split())


def truths(*shape):
    return Operand(shape, "bool")


def indices(shape, below, dtype="int64"):
    return Operand(shape, dtype, below)


PAIRS = [[(2, 1, 5), (4, 5)], [(), ()], [(3, 0), (1,)], [(7,), ()]]
SINGLES = [[(3, 40)], [()], [(0, 2)]]

for pair in PAIRS:
    case("Add aclnnAdd", pair, torch.add)
    case("Sub aclnnSub", pair, torch.sub)
    case("Mul aclnnMul", pair, torch.mul)
    case("Div RealDiv aclnnDiv", pair, torch.div)
    case("Maximum aclnnMaximum", pair, torch.maximum)
    case("Minimum aclnnMinimum", pair, torch.minimum)
    case("Pow aclnnPowTensorTensor", pair, torch.pow)
    case("LogicalAnd aclnnLogicalAnd", pair, torch.logical_and)
    case("LogicalOr aclnnLogicalOr", pair, torch.logical_or)
    case("SelectV2 aclnnSWhere", [truths(*pair[1]), *pair], torch.where)
for name, short in zip(
    ["Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"],
    ["Eq", "Ne", "Lt", "Le", "Gt", "Ge"],
    strict=True,
):
    compare = getattr(torch, short.lower())
    case(f"{name} aclnn{short}Tensor", PAIRS[0], compare)
    for number in (2, 0.5):
        case(f"aclnn{short}Scalar", [(40,)], lambda x, f=compare, n=number: f(x, n), other=number)

ROWS = [(4, 5), (5,)]
case("Select", [truths(6), (6,), (6,)], torch.where)
case("aclnnAdd aclnnInplaceAdd", ROWS, lambda x, y: torch.add(x, y, alpha=3), alpha=3)
case("aclnnSub aclnnInplaceSub", ROWS, lambda x, y: torch.sub(x, y, alpha=3), alpha=3)
case("aclnnInplaceMul", ROWS, torch.mul)
case("aclnnInplaceDiv", ROWS, torch.div)
for number in (3, 0.3):
    case("aclnnAdds aclnnInplaceAdds", [(9,)], lambda x, n=number: x + 2 * n, other=number, alpha=2)
    case("aclnnSubs aclnnInplaceSubs", [(9,)], lambda x, n=number: x - n, other=number)
    case("aclnnMuls aclnnInplaceMuls", [(9,)], lambda x, n=number: x * n, other=number)
    case("aclnnDivs aclnnInplaceDivs", [(9,)], lambda x, n=number: x / n, other=number)
    case("aclnnPowTensorScalar", [(9,)], lambda x, n=number: x**n, exponent=number)
case("Adds", [(9,)], lambda x: x + 0.25, value=0.25)
case("Muls", [(9,)], lambda x: x * 0.25, value=0.25)


def tanh_gelu(x):
    return functional.gelu(x, approximate="tanh")


def exact_gelu(x):
    # PyTorch's vectorised kernel turns infinity into NaN, and its plain one does not.
    return x * 0.5 * (1 + torch.erf(x / math.sqrt(2)))


for single in SINGLES:
    for (
        name
    ) in "Neg Exp Log Sqrt Rsqrt Reciprocal Sin Cos Tanh Erf Floor Ceil Sigmoid Relu".split():  # noqa: SIM905
        case(f"{name} aclnn{name}", single, getattr(torch, name.lower()))
    case("Sign aclnnSign", single, lambda x: torch.where(x != x, x, torch.sign(x)))
    case("Abs aclnnAbs", single, lambda x: x if x.dtype == torch.bool else x.abs())
    case("Square", single, torch.square)
    case("aclnnInplaceRelu", single, torch.relu)
    case("LogicalNot aclnnLogicalNot", single, torch.logical_not)
    case("Gelu aclnnGelu", single, tanh_gelu)
    case("GeluV2 aclnnGeluV2", single, exact_gelu)
    case("FastGelu aclnnFastGelu", single, lambda x: x * torch.sigmoid(1.702 * x))
    case("Swish aclnnSwish aclnnSilu", single, functional.silu)
    case("Identity", single, torch.clone)
case("GeluV2", [(40,)], tanh_gelu, approximate="tanh")
case("aclnnGeluV2", [(40,)], tanh_gelu, approximate=1)
case("Swish", [(40,)], lambda x: x * torch.sigmoid(2 * x), scale=2.0)
case("aclnnSwish", [(40,)], lambda x: x * torch.sigmoid(2 * x), betaOptional=2.0)
case("Exp", [(40,)], lambda x: 2 ** (x / 2 + 1), base=2.0, scale=0.5, shift=1.0)
case("Log", [(40,)], lambda x: torch.log10(x / 2 + 3), base=10.0, scale=0.5, shift=3.0)
case("SwiGlu aclnnSwiGlu", [(3, 8)], lambda x: functional.silu(x[:, :4]) * x[:, 4:])
case("SwiGlu aclnnSwiGlu", [(4, 3)], lambda x: functional.silu(x[:2]) * x[2:], dim=0)

for left, right in [((3, 5), (5, 4)), ((3, 0), (0, 2)), ((0, 5), (5, 2))]:
    case(
        "MatMul MatMulV2 BatchMatMul aclnnMatmul aclnnMm aclnnMatmulWeightNz",
        [left, right],
        torch.matmul,
    )
case(
    "MatMul MatMulV2",
    [(5, 3), (4, 5), (4,)],
    lambda x, y, b: x.T @ y.T + b,
    transpose_x1=True,
    transpose_x2=True,
)
case("BatchMatMul BatchMatMulV2 aclnnBatchMatMul", [(2, 3, 5), (1, 5, 4)], torch.matmul)
case(
    "BatchMatMulV2",
    [(2, 5, 3), (4, 5), (4,)],
    lambda x, y, b: x.mT @ y.T + b,
    adj_x1=True,
    adj_x2=True,
)
for shapes in [[(5,), (5,)], [(5,), (2, 5, 3)], [(2, 3, 5), (5,)], [(2, 1, 3, 5), (4, 5, 2)]]:
    case("aclnnMatmul", shapes, torch.matmul)
for shapes in [[(2, 3, 5), (4, 5), (4,)], [(5,), (4, 5)], [(2, 3, 0), (4, 0), (4,)]]:
    case("Linear", shapes, functional.linear)
case("aclnnTransMatmulWeight", [(3, 5)], torch.clone)
case(
    "aclnnWeightQuantBatchMatmulV2 aclnnWeightQuantBatchMatmulV3",
    [(3, 5), Operand((5, 4), "int8", 100), (4,), (4,)],
    lambda x, weight, scale, offset: x @ ((weight + offset) * scale),
)
for beta in (0, 2):
    case(
        "aclnnAddmm aclnnAddmmWeightNz",
        [(4,), (3, 5), (5, 4)],
        lambda *x, b=beta: torch.addmm(*x, beta=b, alpha=0.5),
        beta=beta,
        alpha=0.5,
    )

BOX = [(3, 4, 5)]
for axes, keep in [([1], False), ([-1, 0], True)]:
    for name, reduce in {
        "Sum": torch.sum,
        "Mean": torch.mean,
        "Max": torch.amax,
        "Min": torch.amin,
    }.items():

        def reduced(x, reduce=reduce, axes=axes, keep=keep):
            return reduce(x, axes, keep).to(x.dtype)

        case(f"Reduce{name} Reduce{name}D", BOX, reduced, axes=axes, keep_dims=keep)
        if name in ("Max", "Min"):
            case(f"aclnnA{name.lower()}", BOX, reduced, dim=axes, keepDim=keep)
case("ReduceProd ReduceProdD", BOX, lambda x: x.prod(0).to(x.dtype), axes=[0])
case("ReduceSum", BOX, torch.clone, axes=[])
case("ReduceSum", BOX, lambda x: x.sum().to(x.dtype), axes=[], noop_with_empty_axes=False)
for shape in [(3, 4, 5), (), (0, 3)]:
    case("aclnnReduceSum", [shape], lambda x: x.sum(0, dtype=torch.float64), dims=[0], dtype=11)
    case("aclnnMean", [shape], lambda x: x.double().mean(), dim=[], dtype=11)
case("aclnnProd", [(2, 3)], lambda x: x.prod(dtype=torch.float64), dtype=11)
case("ArgMaxV2", BOX, lambda x: x.argmax(1), dimension=1)
case("ArgMaxV2", BOX, lambda x: x.argmax(1, True), dimension=1, keep_dims=True)
case("ArgMaxD", BOX, lambda x: x.argmax(0), dimension=0, dtype=9)
case("ArgMaxD", BOX, lambda x: x.argmax(-1).int(), dimension=-1)
case("ArgMin", BOX, lambda x: x.argmin(0).int(), dimension=0, dtype=3)
for shape in [(3, 4, 5), ()]:
    case("aclnnArgMax", [shape], lambda x: x.argmax(-1, True), dim=-1, keepdim=True)
    case("aclnnArgMin", [shape], lambda x: x.argmin(0), dim=0)
for shape, axis in [((3, 40), -1), ((3, 40), 0), ((), 0), ((2, 0), 1)]:
    case("SoftmaxV2", [shape], lambda x, a=axis: x.softmax(a), axes=[axis])
    case("LogSoftmaxV2", [shape], lambda x, a=axis: x.log_softmax(a), axes=[axis])
    case("aclnnSoftmax", [shape], lambda x, a=axis: x.softmax(a), dim=axis)
    case("aclnnLogSoftmax", [shape], lambda x, a=axis: x.log_softmax(a), dim=axis)


def layer_norm(x, weight, bias, gives_variance=False):
    out, _, rstd = torch.native_layer_norm(x, (4, 5), weight, bias, 0.25)
    return (
        out,
        x.mean((1, 2), True).float(),
        (x.var((1, 2), False, True) if gives_variance else rstd).float(),
    )


def rms_norm(x, gamma):
    rstd = (x.square().mean(-1, True) + 0.25).rsqrt()
    return functional.rms_norm(x, gamma.shape, gamma, 0.25), rstd.float()


NORMED = [(3, 4, 5), (4, 5), (4, 5)]
case(
    "LayerNorm",
    NORMED,
    lambda *x: layer_norm(*x, True),
    begin_norm_axis=1,
    begin_params_axis=-2,
    epsilon=0.25,
)
for inputs in (NORMED, [(3, 4, 5), None, (4, 5)], [(3, 4, 5), None, None]):
    case("aclnnLayerNorm", inputs, layer_norm, normalizedShape=[4, 5], eps=0.25)
for shape in [(2, 3, 8), (0, 8)]:
    case("RmsNorm aclnnRmsNorm", [shape, (8,)], rms_norm, epsilon=0.25)

case("Cast", BOX, lambda x: x.float(), dst_type=0)
case("aclnnCast", BOX, lambda x: x.bool(), dtype=12)
case("aclnnInplaceCopy", [(4, 5), indices((5,), 9)], lambda x, y: x.clone().copy_(y))
case("aclnnInplaceFillScalar Fills", BOX, lambda x: torch.full_like(x, 3), value=3.0)
case("Fill", [()], lambda x: x.expand(2, 3), dims=[2, 3])
case("Transpose TransposeD", BOX, lambda x: x.permute(2, 0, 1), perm=[2, 0, 1])
case("aclnnPermute", BOX, lambda x: x.permute(1, 2, 0), dims=[1, -1, 0])
PARTS = [(2, 3), (2, 0), (2, 1)]
case("Concat ConcatV2 ConcatD", PARTS, lambda *x: torch.cat(x, -1), concat_dim=-1)
case("aclnnCat", [(0,), *PARTS], lambda *x: torch.cat(x, 1), dim=1)
case("Split SplitD", BOX, lambda x: x.chunk(2, 1), split_dim=1, num_split=2)
case(
    "SplitV",
    BOX,
    lambda x: x.split([1, 0, 4], -1),
    size_splits=[1, 0, -1],
    split_dim=-1,
    num_split=3,
)
case("aclnnSplitTensor", BOX, lambda x: x.split(2, 2), splitSections=2, dim=2)
case("aclnnSplitWithSize", BOX, lambda x: x.split([2, 1]), splitSize=[2, 1], dim=0)
case("Slice SliceD", BOX, lambda x: x[1:3, :, 2:], offsets=[1, 0, 2], size=[2, 4, -1])
case("aclnnSlice", BOX, lambda x: x[..., -4:99:3], dim=-1, start=-4, end=99, step=3)
case("aclnnSlice", BOX, lambda x: x[:, 3:1], dim=1, start=3, end=1)
case("Gather aclnnEmbedding", [(6, 4), indices((2, 3), 6)], lambda x, i: x[i])
case("GatherV2", [*BOX, indices((2, 3), 4, "int32")], lambda x, i: x[:, i], axis=1)
case(
    "GatherV2",
    [*BOX, indices((3, 2), 5)],
    lambda x, i: torch.stack([a[:, b] for a, b in zip(x, i, strict=True)]),
    axis=2,
    batch_dims=1,
)
case(
    "Gather",
    [(2, 5, 3), indices((2, 4), 5)],
    lambda x, i: torch.stack([x[0, i[0]], x[1, i[1]]]),
    batch_dims=1,
)
case("aclnnGatherV3", [*BOX, indices((2, 3), 4)], lambda x, i: x[:, i], dim=1)
case("aclnnLessScalar", [(40,)], lambda x: x <= 1, other=1)
case("aclnnGatherV2", [*BOX, indices((), 5)], lambda x, i: x[..., i], dim=-1)
for shape in [(7,), (), (0,)]:
    case("aclnnIndexSelect", [*BOX, indices(shape, 4)], lambda x, i: x.index_select(1, i), dim=1)
case(
    "GatherElements aclnnGather", [*BOX, indices((2, 6, 1), 4)], lambda x, i: x.gather(1, i), dim=1
)


def rotate_half(x):
    first, second = x.chunk(2, -1)
    return torch.cat((-second, first), -1)


ROTATIONS = [
    rotate_half,
    lambda x: torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2),
    lambda x: torch.cat([rotate_half(half) for half in x.chunk(2, -1)], -1),
]
for mode, rotate in enumerate(ROTATIONS):
    case(
        "RotaryPositionEmbedding aclnnRotaryPositionEmbedding aclnnRotaryPositionEmbeddingV2",
        [(2, 3, 4, 8), (1, 3, 1, 8), (1, 3, 1, 8)],
        lambda x, c, s, r=rotate: x * c + r(x) * s,
        mode=mode,
    )
case(
    "RotaryPositionEmbedding aclnnRotaryPositionEmbedding aclnnRotaryPositionEmbeddingV2",
    [(2, 3, 4, 8), (1, 3, 1, 8), (1, 3, 1, 8)],
    lambda x, c, s: (y := torch.cat([x[..., ::2], x[..., 1::2]], -1)) * c + rotate_half(y) * s,
    mode=3,
)
case(
    "aclnnRotaryPositionEmbeddingV2",
    [(2, 3, 4, 8), (1, 3, 1, 8), (1, 3, 1, 8), (8, 8)],
    lambda x, c, s, matrix: x * c + x @ matrix * s,
)


def attend(layout, allowed=None):
    """Four heads on two key heads. `allowed` is from the band or from causality."""

    def reference(q, k, v, mask=None):
        if layout == "BSH":
            q, k, v = q.unflatten(2, (4, -1)), k.unflatten(2, (2, -1)), v.unflatten(2, (2, -1))
        if layout in ("BSH", "BSND"):
            q, k, v = (each.transpose(1, 2) for each in (q, k, v))
        if mask is not None and mask.dtype == torch.bool:
            mask = ~(mask[:, None] if mask.ndim == 3 else mask)
        if allowed is not None:
            mask = allowed if mask is None else mask & allowed
        out = functional.scaled_dot_product_attention(q, k, v, mask, scale=0.25, enable_gqa=True)
        out = out if layout == "BNSD" else out.transpose(1, 2)
        return out.flatten(2) if layout == "BSH" else out

    return reference


ALL = torch.ones(5, 7, dtype=torch.bool)
QKV = {
    "BSH": [(2, 5, 32), (2, 7, 16), (2, 7, 16)],
    "BSND": [(2, 5, 4, 8), (2, 7, 2, 8), (2, 7, 2, 8)],
    **dict.fromkeys(("BNSD", "BNSD_BSND"), [(2, 4, 5, 8), (2, 2, 7, 8), (2, 2, 7, 8)]),  # noqa: RUF024
}
for layout, qkv in QKV.items():
    for mask, allowed in [(None, None), (truths(2, 5, 7), ALL.tril(1).triu(-2))]:

        def reference(q, k, v, _, mask, f=attend(layout, allowed)):  # noqa: B008
            return f(q, k, v, mask)

        case(
            "PromptFlashAttention",
            [*qkv, None, mask],
            reference,
            num_heads=4,
            num_key_value_heads=2,
            scale_value=0.25,
            input_layout=layout,
            pre_tokens=2,
            next_tokens=1,
        )
        case(
            "aclnnPromptFlashAttention",
            [*qkv, None, mask],
            reference,
            numHeads=4,
            numKeyValueHeads=2,
            scaleValue=0.25,
            inputLayout=layout,
            preTokens=2,
            nextTokens=1,
        )
case("Attention", QKV["BSND"], attend("BSND", ALL.tril(2)), scale=0.25, causal=True)
case("Attention", [*QKV["BNSD"], (5, 7)], attend("BNSD"), scale=0.25, layout="BNSD")
case("Attention", [*QKV["BSND"], truths(2, 4, 5, 7)], attend("BSND"), scale=0.25)
