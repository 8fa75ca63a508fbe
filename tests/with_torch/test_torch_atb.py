import pytest
import torch
from torch.nn import functional

import npumux
import torch_atb as atb
from rig.operator_cases import ROTATIONS

pytestmark = pytest.mark.tenant

Elewise, Activation = atb.ElewiseParam.ElewiseType, atb.ActivationType
Attention = atb.SelfAttentionParam


def elewise(name, **fields):
    return atb.ElewiseParam(Elewise[f"ELEWISE_{name}"], **fields)


def activation(name, **fields):
    return atb.ActivationParam(Activation[f"ACTIVATION_{name}"], **fields)


def layer_norm(**fields):
    param = atb.LayerNormParam
    return param(param.LayerNormType.LAYER_NORM_NORM, param.NormParam(**fields))


def rms_norm(**fields):
    param = atb.RmsNormParam
    return param(param.RmsNormType.RMS_NORM_NORM, param.NormParam(**fields))


def rope(mode):
    def reference(q, k, cos, sin, _):
        heads = (each.unflatten(1, (-1, 8)) for each in (q, k))
        return [(x * cos[:, None] + ROTATIONS[mode](x) * sin[:, None]).flatten(1) for x in heads]

    return reference


ONE, TWO, ROPE = [(4, 6)], [(4, 6), (6,)], [(3, 16), (3, 8), (3, 8), (3, 8), (1,)]
GEMMA = atb.RmsNormParam.ModelType.GEMMA_MODEL
CASES = [
    *((elewise(name), ONE, getattr(torch, name.lower())) for name in ("COS", "SIN", "NEG", "TANH")),
    *((elewise(name), TWO, getattr(torch, name.lower())) for name in ("ADD", "SUB", "MUL")),
    (elewise("REALDIV"), TWO, torch.div),
    (elewise("LESS"), TWO, lambda x, y: (x < y).char()),
    (elewise("GREATER"), TWO, lambda x, y: (x > y).char()),
    (elewise("LOGICAL_NOT"), ONE, lambda x: x.logical_not().char()),
    (elewise("MULS", muls_param=atb.ElewiseParam.MulsParam(1.5)), ONE, lambda x: x * 1.5),
    (elewise("CAST", out_tensor_type=atb.AclDataType.ACL_BF16), ONE, torch.Tensor.bfloat16),
    (activation("RELU"), ONE, torch.relu),
    (activation("GELU"), ONE, lambda x: functional.gelu(x, approximate="tanh")),
    (activation("GELU", gelu_mode=atb.ActivationParam.GeLUMode.NONE_MODE), ONE, functional.gelu),
    (activation("FAST_GELU"), ONE, lambda x: x * torch.sigmoid(1.702 * x)),
    (activation("SWISH"), ONE, functional.silu),
    (activation("SIGMOID"), ONE, torch.sigmoid),
    (activation("SWIGLU_FORWARD"), ONE, lambda x: functional.silu(x[:, :3]) * x[:, 3:]),
    (atb.LinearParam(), [(2, 4, 6), (5, 6), (1, 5)], lambda x, w, b: x @ w.T + b),
    (atb.LinearParam(True, False, False), [(6, 4), (6, 5)], lambda x, w: x.T @ w),
    (layer_norm(), ONE * 3, lambda x, w, b: functional.layer_norm(x, (4, 6), w, b)),
    (
        layer_norm(begin_norm_axis=1, epsilon=1),
        [*TWO, (6,)],
        lambda x, w, b: functional.layer_norm(x, (6,), w, b, 1),
    ),
    (rms_norm(), [(4, 6), (1, 6)], lambda x, g: functional.rms_norm(x, (6,), g[0], 1e-5)),
    (rms_norm(model_type=GEMMA), TWO, lambda x, g: functional.rms_norm(x, (6,), g + 1, 1e-5)),
    (atb.RopeParam(), ROPE, rope(2)),
    (atb.RopeParam(rotary_coeff=2), ROPE, rope(0)),
    (atb.RopeParam(rotary_coeff=8), ROPE, rope(1)),
    (atb.SoftmaxParam([0]), ONE, lambda x: x.softmax(0)),
    (atb.SplitParam(), ONE, lambda x: x.chunk(2)),
    (atb.SplitParam(1, 3, [1, 2, 3]), ONE, lambda x: x.split([1, 2, 3], 1)),
    (atb.ConcatParam(), ONE * 2, lambda *x: torch.cat(x)),
    (atb.TransposeParam([1, 0]), ONE, torch.t),
    (atb.SliceParam([1, -2], [-1, 1]), ONE, lambda x: x[1:, 4:5]),
]


@pytest.mark.parametrize(("param", "shapes", "reference"), CASES)
def test_params(param, shapes, reference):
    torch.manual_seed(0)
    inputs, operation = [torch.randn(shape) for shape in shapes], atb.Operation(param)
    expected = reference(*inputs)
    expected = [expected] if isinstance(expected, torch.Tensor) else [*expected]
    assert (operation.input_num, operation.output_num) == (len(inputs), len(expected))
    torch.testing.assert_close(operation.forward(inputs), expected)


@pytest.mark.parametrize("hidden", [None, -10000.0, 1.0])
def test_attention_keeps_sequences_apart_in_a_graph_too(hidden):
    param = Attention(
        head_num=4, kv_head_num=2, qk_scale=0.5, calc_type=Attention.CalcType.PA_ENCODER
    )
    masks = [] if hidden is None else [torch.full((8, 8), hidden).triu(1)]
    param.mask_type = Attention.MaskType(len(masks))
    builder = atb.Builder("attention")
    names = [builder.add_input(str(n)) for n in range(4 + len(masks))]
    builder.mark_output(builder.add_node(names, param).get_output(0))
    qkv = [torch.randn(7, heads, 8) for heads in (4, 2, 2)]
    for operation in (atb.Operation(param), builder.build()):
        for lengths in ([7], [2, 5], [5, 2]):
            expected = [
                functional.scaled_dot_product_attention(
                    *(x.transpose(0, 1) for x in own),
                    is_causal=bool(masks),
                    scale=0.5,
                    enable_gqa=True,
                ).transpose(0, 1)
                for own in zip(*(x.split(lengths) for x in qkv), strict=True)
            ]
            (out,) = operation.forward([*qkv, *masks, torch.tensor(lengths, dtype=torch.int32)])
            torch.testing.assert_close(out, torch.cat(expected))


def test_outputs_stay_on_the_device_unless_every_input_is_from_the_cpu():
    gather, table = atb.Operation(atb.GatherParam()), torch.tensor([5.0, 6.0])
    (out,) = gather.forward([npumux.tensor(table), torch.tensor([1, 1])])
    assert isinstance(out, npumux.Tensor)
    assert (
        out.torch().tolist() == gather.forward([table, torch.tensor([1, 1])])[0].tolist() == [6, 6]
    )


def test_both_builders_and_a_param_that_is_used_again():
    param = elewise("ADD")
    add = atb.Operation(param)
    param.elewise_type = Elewise.ELEWISE_MUL
    inner = (
        atb.GraphBuilder("inner")
        .set_input_output(["x", "y"], ["out"])
        .add_operation(add, ["x", "x"], ["sum"])
        .reshape("sum", lambda shape: [1] + shape[:1] + shape[1:], "sum")  # noqa: RUF005
        .add_operation(atb.Operation(param), ["sum", "y"], ["out"])
        .build()
    )
    builder = atb.Builder("outer")
    x, y = builder.add_input("x"), builder.add_input("y")
    first = builder.add_node([x, y], inner)
    builder.reshape(first.get_output(0), lambda shape: shape[1:], "flat")
    builder.mark_output(builder.add_node(["flat", y], param).get_output(0))
    builder.mark_output(first.get_output(0))
    outer = builder.build()
    assert (add.name, outer.name, outer.input_num, outer.output_num) == (
        "ElewiseOperation",
        "outer",
        2,
        2,
    )
    outputs = outer.forward([torch.tensor([1, 2]), torch.tensor([3, 4])])
    assert [each.tolist() for each in outputs] == [[18, 64], [[6, 16]]]


def test_failures_are_runtime_errors_that_name_the_cause():
    def builder():
        return atb.GraphBuilder("g").set_input_output(["x"], ["y"])

    add = atb.Operation(elewise("ADD"))
    for mistake, words in [
        (lambda: atb.Operation(atb.ElewiseParam()), "ELEWISE_UNDEFINED"),
        (lambda: atb.Operation(atb.LayerNormParam()), "LAYER_NORM_UNDEFINED"),
        (lambda: atb.Operation(atb.LinearParam(en_accum=True)), "en_accum True"),
        (lambda: atb.Operation(Attention(calc_type=Attention.CalcType.DECODER)), "DECODER"),
        (lambda: add.forward([torch.ones(1)]), "takes 2 inputs, not 1"),
        (lambda: add.forward([torch.ones(2), torch.ones(3)]), "do not broadcast"),
        (lambda: builder().add_operation(None, ["x"], ["y"]), "node 0.* has no operation"),
        (lambda: builder().add_operation(add, ["x"], ["y"]), "node 0 .* has 2 inputs"),
        (lambda: atb.Builder("g").mark_output("x"), "'x' is no node's output"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            mistake()
