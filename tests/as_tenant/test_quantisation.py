"""Quantisation and quantised products, against their formulas in plain PyTorch."""

import numpy as np
import pytest
import torch
from torch.nn.functional import silu
from torch.testing import assert_close

from rig.torch_npu_calls import call


def integers(*shape, bits=8):
    return torch.randint(-(1 << bits - 1), 1 << bits - 1, shape, dtype=torch.int8)


def packed(x):
    """Two int4 to a byte with the first one low, viewed as int32."""
    nibbles = x.numpy().astype(np.uint8) & 0xF
    return torch.from_numpy((nibbles[..., ::2] | nibbles[..., 1::2] << 4).copy().view("<i4"))


def scales(*shape):
    """They have few enough bits for the cube unit to hold them exactly."""
    return torch.randint(1, 64, shape) / 4096


def assert_rounds(found, exact):
    assert_close(found.float(), exact.float().clamp(-128, 127), atol=0.501, rtol=0)


def assert_close_in_half(found, expected):
    assert_close(found.float(), expected.float(), atol=2e-3, rtol=2e-3)


def test_static_quantisation_and_its_inverse():
    x, scale, offset = torch.randn(4, 16), torch.rand(16) * 99, torch.randn(16)
    assert_rounds(
        call("npu_quantize", x, scale, offset, torch.qint8, -1, False), x * scale + offset
    )
    assert_rounds(call("npu_quantize", x, 1 / scale[:4], None, torch.qint8, 0), x * scale[:4, None])
    small = (x * 4).round().clamp(-8, 7).char()
    found = call("npu_quantize", x, torch.full([16], 4.0), None, torch.quint4x2, -1, False)
    assert_close(found, packed(small))
    for stored in small, packed(small):
        found = call("npu_anti_quant", stored, scale, offset=offset)
        assert_close_in_half(found, (small + offset) * scale)
    table, ends = torch.rand(2, 16) * 30, torch.tensor([1, 4])
    assert_rounds(call("npu_group_quant", x, table, ends), x * table[[0, 1, 1, 1]])


def test_dynamic_quantisation():
    x, smooth = torch.randn(2, 2, 16).half(), torch.rand(2, 16).half()
    x[1, 1] = 0
    found, scale = call(
        "npu_dynamic_quant", x, smooth_scales=smooth, group_index=torch.tensor([2, 4]).int()
    )
    smoothed = x.float() * smooth[:, None]
    assert_close(scale, smoothed.abs().amax(-1) / 127)
    assert_rounds(found, (smoothed / scale[..., None]).nan_to_num(0))
    found, scale = call("npu_dynamic_quant", x[0], dst_type=torch.quint4x2)
    assert_close(scale, x[0].float().abs().amax(-1) / 7)
    assert_close(found, packed((x[0] / scale[:, None]).round().char()))
    found, scale, offset = call("npu_dynamic_quant_asymmetric", x[0])
    assert_rounds(found, x[0] / scale[:, None] + offset[:, None])
    assert (found.amin(-1).tolist(), found.amax(-1).tolist()) == ([-128] * 2, [127] * 2)


def test_a_scale_and_an_offset_are_packed_for_the_cube_unit():
    found = call("npu_trans_quant_param", torch.tensor([1.0, -0.1]), torch.tensor([3.0, -1.0]))
    assert found.tolist() == [0x4060_3F80_0000, 0x7FE0_BDCC_C000]


@pytest.mark.parametrize("bits", [8, 4])
def test_products_of_integers(bits):
    x, weight, scale = integers(5, 32, bits=bits), integers(32, 16, bits=bits), scales(16)
    sums, rows, bias = x.int() @ weight.int(), torch.rand(5), integers(16).int()
    factors = (packed(x), packed(weight)) if bits == 4 else (x, weight)
    found = call("npu_quant_matmul", *factors, scale, bias=bias, output_dtype=torch.half)
    assert_close_in_half(found, (sums + bias) * scale)
    found = call("npu_quant_matmul", *factors, scale, pertoken_scale=rows, output_dtype=torch.half)
    assert_close_in_half(found, sums * scale * rows[:, None])
    if bits == 8:
        offset = integers(16).float()
        assert_rounds(
            call("npu_quant_matmul", x, weight, scale, offset=offset), sums * scale + offset
        )
        assert_close(call("npu_quant_matmul", x, weight, scale, output_dtype=torch.int32), sums)
        found = call("npu_dequant_bias", sums, scale, rows, bias.float(), output_dtype=torch.half)
        assert_close_in_half(found, sums * scale * rows[:, None] + bias)


def test_a_gate_is_quantised():
    sums, weights, rows = integers(4, 32).int(), scales(2, 32), torch.rand(4)
    found, scale = call(
        "npu_dequant_swiglu_quant", sums, weight_scale=weights, activation_scale=rows,
        group_index=torch.tensor([3, 1]), activate_left=True, quant_mode=1,
    )  # fmt: skip
    x = sums * weights[[0, 0, 0, 1]] * rows[:, None]
    gated = silu(x[:, :16]) * x[:, 16:]
    assert_close(scale, gated.abs().amax(-1) / 127)
    assert_rounds(found, gated / scale[:, None])
    smooth = torch.rand(1, 16)
    found, factor = call("npu_swiglu_quant", x, smooth_scales=smooth, quant_mode=1)
    gated = x[:, :16] * silu(x[:, 16:]) * smooth
    assert_close(factor, 127 / gated.abs().amax(-1))
    assert_rounds(found, gated * factor[:, None])


OWNERS = [0, 0, 2, 2, 2]
GROUP_LISTS = [[2, 2, 5], [2, 0, 3], [[0, 2], [2, 3], [1, 0]]]


def grouped(x, weight, kind=0, **more):
    more = {name: [each] if torch.is_tensor(each) else each for name, each in more.items()}
    (y,) = call(
        "npu_grouped_matmul", [x], [weight], group_list=torch.tensor(GROUP_LISTS[kind]),
        split_item=2, group_type=0, group_list_type=kind, **more,
    )  # fmt: skip
    return y


def by_row(x, weight):
    return (x[:, None].double() @ weight[OWNERS].double())[:, 0]


@pytest.mark.parametrize("kind", range(3))
def test_each_group_of_rows_has_its_own_weights(kind):
    x, weight, bias = torch.randn(5, 16), torch.randn(3, 16, 8), torch.randn(3, 8)
    assert_close(grouped(x, weight, kind, bias=bias), by_row(x, weight).float() + bias[OWNERS])


def test_groups_in_lists_and_along_the_inner_axis():
    xs, weights = [torch.randn(2, 4), torch.randn(3, 6)], [torch.randn(4, 5), torch.randn(6, 5)]
    products = [x @ weight for x, weight in zip(xs, weights, strict=True)]
    assert_close(call("npu_grouped_matmul", xs, weights, group_type=-1), products)
    x, slope, ends = torch.randn(5, 4).half(), torch.randn(5, 6).half(), torch.tensor([2, 2, 5])
    expected = torch.stack(
        [x[a:b].T.float() @ slope[a:b].float() for a, b in [(0, 2), (2, 2), (2, 5)]]
    )
    (found,) = call(
        "npu_grouped_matmul", [x.T], [slope], group_list=ends, split_item=2, group_type=2
    )
    assert_close_in_half(found, expected)
    found = call("npu_grouped_matmul_add", torch.ones(3, 4, 6), x, slope, ends)
    assert_close(found, expected + 1)


def test_quantised_groups():
    x, weight, scale, rows = integers(5, 32), integers(3, 32, 16), scales(3, 16), torch.rand(5)
    found = grouped(
        x, weight, scale=scale, per_token_scale=rows, act_type=5, output_dtype=torch.half
    )
    assert_close_in_half(found, silu(by_row(x, weight) * scale[OWNERS] * rows[:, None]))
    small, blocks = integers(3, 32, 16, bits=4), scales(3, 2, 16)
    real = small * blocks.repeat_interleave(16, 1)
    found = grouped(
        x, packed(small), scale=blocks.view(torch.int32).long(), bias=8 * real.sum(1),
        per_token_scale=rows, output_dtype=torch.half,
    )  # fmt: skip
    assert_close_in_half(found, by_row(x, real) * rows[:, None])
    x, offsets = torch.randn(5, 32).half(), integers(3, 2, 16, bits=4).half()
    found = grouped(x, packed(small), antiquant_scale=blocks.half(), antiquant_offset=offsets)
    assert_close_in_half(found, by_row(x, real + (offsets * blocks).repeat_interleave(16, 1)))


def test_a_feed_forward_layer_for_each_expert():
    x, up, down = (torch.randn(each).half() / 3 for each in [(5, 16), (3, 16, 8), (3, 8, 16)])
    found = call("npu_ffn", x, up, down, "silu", expert_tokens=GROUP_LISTS[1])
    assert_close_in_half(found, by_row(silu(by_row(x, up)), down))
    linear, gate = (x.float() @ up[0].float()).chunk(2, -1)
    found = call("npu_ffn", x, up[0], down[0, :4], "reglu", inner_precise=1)
    assert_close_in_half(found, linear * gate.relu() @ down[0, :4].float())
