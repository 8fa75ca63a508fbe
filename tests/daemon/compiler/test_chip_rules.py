"""Which calls each chip refuses. The expected verdicts are those of the vendor's manual."""

from dataclasses import astuple, is_dataclass

import pytest

from npumux_protocol.chip import CHIPS
from npumux_protocol.codes import AclError
from npumux_protocol.dtypes import BY_NAME
from npumux_protocol.enums import Format
from npumux_protocol.messages import AttributeSpec, Interface, KernelSpec, TensorSpec
from npumux_protocol.operators import ACLNN, ACLOP, LEGACY
from npumux_protocol.operators.chip_rule import NEGATIVE_EXPONENT
from npumux_protocol.operators.chip_tables import ACLNN_TABLES
from npumux_protocol.operators.signature import Attribute, Kind, Operand, Output, Support
from npumuxd.compiler.operator import SIGNATURES, compile_operator

A2, P3 = "Ascend910B4", "Ascend310P3"
NULL = TensorSpec(-1, 2, (), ())
INVALID, PLANNING_FAILED = 161002, 561103
BLANKS = {Kind.INTS: (1,), Kind.BOOLS: (True,) * 3}


def t(dtype, *dims, format="ND"):
    return TensorSpec(BY_NAME[dtype], Format[format], dims, ())


def compiled(name, chip=A2, **given):
    """Compiles an aclnn call from its arguments by name. Attributes that are left out are blank."""
    signature = SIGNATURES[Interface.ACLNN][name]
    given["self"] = given.pop("self_", None)
    inputs, outputs, attributes = [], [], {}
    for each in signature.parameters:
        value = given.pop(each.name, None)
        if isinstance(each, Operand) and each.support is not Support.IGNORED:
            (outputs if isinstance(each, Output) else inputs).append(value or NULL)
            if each.many:
                attributes[each.name] = 1
        elif value is not None:
            attributes[each.name] = value
        elif isinstance(each, Attribute) and each.default is None and not each.optional:
            attributes[each.name] = BLANKS.get(each.kind, 0)
    attributes |= {key: value for key, value in given.items() if value is not None}
    pairs = tuple(AttributeSpec(key, (value,)) for key, value in attributes.items())
    spec = KernelSpec(Interface.ACLNN, name, tuple(inputs), tuple(outputs), pairs)
    return compile_operator(signature, spec, CHIPS[chip])


def verdict(name, chip=A2, **given):
    return compiled(name, chip, **given).chip_refusal_code


def unary(dtype):
    return {"self_": t(dtype, 2, 3), "out": t(dtype, 2, 3)}


def convolution(dtype, format="NCHW"):
    image = t(dtype, 1, 1, 4, 4, format=format)
    return {"input": image, "weight": t(dtype, 1, 1, 1, 1, format=format), "out": image}


def prompt(dtype="float16", size=16, mask=None, **more):
    query, key = t(dtype, 2, 4, 8, size), t(dtype, 2, 4, 12, size)
    tensors = {"query": query, "key": key, "value": key, "attenMask": mask and t("bool", *mask)}
    return tensors | {"inputLayout": "BNSD"} | more


def max_dim(dtype):
    return {"self_": t(dtype, 2, 3), "values": t(dtype, 3), "indices": t("int64", 3)}


def batch_norm(dtype):
    image, channels = t(dtype, 2, 3, 4, 4, format="NCHW"), t(dtype, 3)
    return {"input": image, "out": image, "saveMean": channels, "saveInvstd": channels}


def same(dtype, names):
    return dict.fromkeys(names.split(), t(dtype, 2, 2, 2))


CALLS = {
    "MaxDim": max_dim,
    "InplaceMaskedFillScalar": lambda x: {"self_": t(x, 2), "mask": t("bool", 2)},
    "Dot": lambda x: {"self_": t(x, 2), "other": t(x, 2), "out": t(x)},
    "Neg": unary,
    "Gelu": unary,
    "PromptFlashAttention": lambda x: prompt(x, numHeads=4, attentionOut=t(x, 2, 4, 8, 16)),
    "Convolution": convolution,
    "Baddbmm": lambda x: same(x, "self_ batch1 batch2 out"),
    "Mv": lambda x: {"self_": t(x, 2, 2), "vec": t(x, 2), "out": t(x, 2)},
    "LayerNorm": lambda x: same(x, "input out") | {"normalizedShape": (2,)},
    "RmsNorm": lambda x: same(x, "x yOut") | {"gamma": t(x, 2)},
    "BatchNorm": batch_norm,
}


@pytest.mark.parametrize(
    ("name", "accepted", "refused"),
    [
        ("MaxDim", "int64", "int32"),
        ("InplaceMaskedFillScalar", "int8", "uint8"),
        ("Dot", "int32", "int64"),
        ("Neg", "int32", "int16"),
        ("PromptFlashAttention", "bfloat16", "float32"),
        ("Convolution", "float32", "int32"),
        ("Baddbmm", "float16", "int32"),
        ("Mv", "float32", "int64"),
        ("Gelu", "bfloat16", "float64"),
        ("LayerNorm", "float32", "float64"),
        ("RmsNorm", "float32", "float64"),
        ("BatchNorm", "float32", "float64"),
    ],
)
def test_dtypes(name, accepted, refused):
    assert compiled(name, **CALLS[name](accepted)).chip_refusal == ""
    blueprint = compiled(name, **CALLS[name](refused))
    assert blueprint.chip_refusal_code == INVALID
    assert blueprint.chip_refusal.startswith(f"Ascend910B4 refuses aclnn{name}: ")
    assert f" is {refused}, and must be " in blueprint.chip_refusal


def test_a_list_may_be_of_the_promoted_dtype():
    def remainder(first, second):
        tensors = {"self_": t(first, 2), "other": t(second, 2), "out": t("int32", 2)}
        return verdict("RemainderTensorTensor", **tensors)

    assert (remainder("int8", "int32"), remainder("int8", "int8")) == (0, INVALID)


@pytest.mark.parametrize("name", ["Cosh", "Sinh"])
def test_an_output_must_hold_the_result(name):
    assert verdict(name, self_=t("int32", 2), out=t("float32", 2)) == 0
    assert verdict(name, self_=t("float32", 2), out=t("int32", 2)) == INVALID


def test_an_output_of_another_shape_fails_at_the_call_unless_it_ran_before():
    assert verdict("Tril", **unary("float32")) == 0
    assert verdict("Tril", self_=t("float32", 2, 3), out=t("float32", 0)) == INVALID
    with pytest.raises(AclError, match="self and out must have the same shape") as caught:
        compiled("Tril", self_=t("float32", 2, 3), out=t("float32", 2, 2))
    assert caught.value.code == INVALID


def test_bounds_may_broadcast_the_input_of_a_clamp():
    large = t("float32", 2, 3)
    assert verdict("ClampMaxTensor", self_=t("float32", 3), bound=large, out=large) == 0


def test_a_call_with_nothing_to_compute_is_not_judged():
    assert verdict("Neg", self_=t("int16", 0), out=t("int16", 0)) == 0


@pytest.mark.parametrize(("format", "code"), [("NCHW", 0), ("ND", INVALID)])
def test_images_need_a_format_that_names_their_axes(format, code):
    image = t("float32", 1, 1, 4, 4, format=format)
    assert verdict("Convolution", **convolution("float32", format)) == code
    assert verdict("AdaptiveAvgPool2d", self_=image, out=image, outputSize=(4, 4)) == code


@pytest.mark.parametrize(("rank", "code"), [(6, 0), (7, INVALID)])
def test_matmul_has_a_highest_rank(rank, code):
    x = t("float16", *[2] * rank)
    assert verdict("Matmul", self_=x, mat2=x, out=x) == code


def test_a_rank_too_low_to_compute_with_fails_at_the_call():
    with pytest.raises(AclError, match="self has fewer than 2 dimensions") as caught:
        compiled("Triu", self_=t("float32", 3), out=t("float32", 3))
    assert caught.value.code == INVALID


@pytest.mark.parametrize(("dilation", "code"), [((1, 1), 0), ((1, 2), INVALID), ((2,), INVALID)])
def test_max_pool_is_not_dilated(dilation, code):
    image, indices = (t(each, 1, 1, 4, 4, format="NCHW") for each in ("float32", "int32"))
    tensors = {"self_": image, "out": image, "indices": indices}
    assert verdict("MaxPool2dWithIndices", dilation=dilation, **tensors) == code


@pytest.mark.parametrize(("dtype", "code"), [("float32", 0), ("int32", INVALID)])
def test_only_floats_have_negative_powers(dtype, code):
    call = unary(dtype) | {"exponent": BY_NAME["int64"].value}
    assert verdict("PowTensorScalar", **call) == 0
    assert verdict("PowTensorScalar", **call, **{NEGATIVE_EXPONENT: True}) == code


def training(chip=A2, **more):
    statistics = t("float32", 2, 4, 8, 8)
    outputs = {"softmaxMax": statistics, "softmaxSum": statistics, "attention": statistics}
    return verdict("FlashAttentionScore", chip, **prompt(headNum=4, **outputs, **more))


def inference(name, chip=A2, **more):
    return verdict(name, chip, **prompt(numHeads=4, attention=t("float16", 2, 4, 8, 16), **more))


@pytest.mark.parametrize(
    ("mask", "mode", "in_training", "in_inference"),
    [
        (None, 0, 0, 0),
        ((8, 12), 0, 0, 0),
        ((1, 1, 8, 12), 1, 0, 0),
        ((2, 1, 8, 12), 0, 0, 0),
        ((2, 4, 8, 12), 0, 0, 0),
        ((2048, 2048), 3, 0, 0),
        ((2, 1, 1, 12), 0, PLANNING_FAILED, PLANNING_FAILED),
        ((8, 12), 2, PLANNING_FAILED, PLANNING_FAILED),
        ((2, 8, 12), 0, PLANNING_FAILED, 0),
        ((16, 16), 0, PLANNING_FAILED, 0),
        ((1, 1, 2048, 2048), 4, PLANNING_FAILED, 0),
        (None, 2, 0, PLANNING_FAILED),
        (None, 5, 0, PLANNING_FAILED),
    ],
)
def test_attention_masks(mask, mode, in_training, in_inference):
    assert training(mask=mask, sparseMode=mode) == in_training
    for name in ("PromptFlashAttentionV3", "FusedInferAttentionScoreV3"):
        assert inference(name, mask=mask, sparseMode=mode) == in_inference


@pytest.mark.parametrize(("layout", "dims"), [("BSH", (2, 8, 64)), ("SBH", (8, 2, 64))])
def test_the_sizes_of_attention_follow_its_layout(layout, dims):
    tensors = dict.fromkeys(("query", "key", "value"), t("float16", *dims))
    assert training(mask=(2, 4, 8, 8), inputLayout=layout, **tensors) == 0
    assert training(mask=(2, 1, 1, 8), inputLayout=layout, **tensors) == PLANNING_FAILED


def test_a_query_of_one_token_may_have_a_padding_mask():
    query = t("float16", 2, 4, 1, 16)
    assert training(mask=(2, 1, 1, 12), query=query) == 0
    assert inference("FusedInferAttentionScoreV3", mask=(2, 12), query=query) == 0


def test_a_mask_that_npumux_cannot_apply_fails_at_the_call_with_the_chips_code():
    with pytest.raises(AclError, match="attenMask must have shape") as caught:
        training(mask=(5, 5))
    assert caught.value.code == PLANNING_FAILED
    with pytest.raises(AclError) as caught:
        compiled("PromptFlashAttention", **CALLS["PromptFlashAttention"]("float16") | {
            "attenMask": t("bool", 5, 5)
        })  # fmt: skip
    assert caught.value.code == PLANNING_FAILED


def test_head_sizes():
    assert (training(size=768), training(size=784)) == (0, INVALID)
    assert training(value=t("float16", 2, 4, 12, 32)) == INVALID
    name = "PromptFlashAttentionV3"
    assert (inference(name, size=512), inference(name, size=528)) == (0, PLANNING_FAILED)


def test_the_310p_has_no_bfloat16():
    assert verdict("Gelu", P3, **unary("float16")) == 0
    assert verdict("Gelu", P3, **unary("bfloat16")) == INVALID
    cast = {"self_": t("float32", 2), "dtype": BY_NAME["bfloat16"].value, "out": t("bfloat16", 2)}
    assert (verdict("Cast", A2, **cast), verdict("Cast", P3, **cast)) == (0, INVALID)


@pytest.mark.parametrize(
    ("chip", "dtype", "math_type", "code"),
    [
        (P3, "float32", 0, INVALID),
        (P3, "float32", 1, 0),
        (P3, "float16", 0, 0),
        (A2, "float32", 0, 0),
    ],
)
def test_the_310p_multiplies_float32_only_as_float16(chip, dtype, math_type, code):
    assert verdict("Matmul", chip, cubeMathType=math_type, **same(dtype, "self_ mat2 out")) == code
    assert verdict("Convolution", chip, cubeMathType=math_type, **convolution(dtype)) == code


def test_the_310p_has_attention_for_inference_only():
    assert inference("PromptFlashAttentionV3", P3) == 0
    assert training(P3) == PLANNING_FAILED


def test_the_legacy_cast_needs_its_dst_type():
    def refusal(*attributes):
        spec = KernelSpec(Interface.ACLOP, "Cast", (t("float32", 2),), (t("int32", 2),), attributes)
        return compile_operator(SIGNATURES[Interface.ACLOP]["Cast"], spec).chip_refusal

    assert refusal() == "Ascend910B4 refuses Cast: attribute dst_type is missing"
    assert refusal(AttributeSpec("dst_type", (3,))) == ""


def test_the_tables_name_only_operators_and_operands_that_exist():
    names = [name for table in ACLNN_TABLES for row in table for name in row.split()]
    assert len(names) == len(set(names))
    assert set(names) <= {each.name for each in ACLNN}
    for signature in (*ACLNN, *ACLOP, *LEGACY):
        fields = (x for rule in signature.chip_rules if is_dataclass(rule) for x in astuple(rule))
        named = {name for each in fields if isinstance(each, str) for name in each.split()}
        assert named <= {each.name for each in signature.parameters}, signature.name
