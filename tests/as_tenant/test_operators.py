"""Single operators that the sweep cannot compare with the CPU."""

import pytest
import torch
import torch_npu
from torch.nn import functional
from torch.testing import assert_close


@pytest.mark.parametrize(
    ("draw", "mean", "variance"),
    [
        (lambda x: x.uniform_(2, 4), 3, 1 / 3),
        (lambda x: x.normal_(1, 2), 1, 4),
        (lambda x: x.bernoulli_(0.25), 0.25, 0.1875),
        (lambda x: x.exponential_(2), 0.5, 0.25),
        (lambda x: x.random_(0, 10), 4.5, 8.25),
        (lambda x: torch.normal(x.fill_(5), 3), 5, 9),
        (lambda x: torch.multinomial(x.new_tensor([1, 0, 3]), len(x), True), 1.5, 0.75),
        (lambda x: functional.dropout(x.fill_(1), 0.2), 1, 0.25),
    ],
)
def test_random_numbers_have_their_moments(draw, mean, variance):
    drawn = draw(torch.empty(100_000, device="npu")).cpu().double()
    assert_close(
        [drawn.mean().item(), drawn.var().item()],
        [mean, variance],
        rtol=0.03,
        atol=0,
        check_dtype=False,
    )


def test_dropout_keeps_the_same_elements_on_the_way_back():
    x = torch.ones(1000, device="npu", requires_grad=True)
    (y := functional.dropout(x, 0.5)).sum().backward()
    assert x.grad.equal(y)


ORDERS = {
    "BNSD": lambda x: x,
    "BSND": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.transpose(1, 2).flatten(2),
    "SBH": lambda x: x.permute(2, 0, 1, 3).flatten(2),
}
AHEAD = torch.arange(7) - torch.arange(5)[:, None]
MODES = [
    ({"sparse_mode": 1}, AHEAD % 3 == 1),
    ({"sparse_mode": 2}, AHEAD > 0),
    ({"sparse_mode": 3}, AHEAD > 2),
    ({"sparse_mode": 4, "pre_tockens": 1, "next_tockens": 0}, (AHEAD > 2) | (AHEAD < 1)),
]


@pytest.mark.parametrize("layout", ORDERS)
@pytest.mark.parametrize(("mode", "hidden"), MODES)
def test_fused_attention_in_each_layout_and_mode(layout, mode, hidden):
    inputs = [torch.randn(2, *each, 16, requires_grad=True) for each in ((4, 5), (2, 7), (2, 7))]
    expected = functional.scaled_dot_product_attention(*inputs, ~hidden, enable_gqa=True)
    expected = ORDERS[layout](expected)
    mask = hidden if mode["sparse_mode"] == 1 else torch.ones(2048, 2048).triu(1).bool()
    arranged = (ORDERS[layout](each).npu() for each in inputs)
    found, *_ = torch_npu.npu_fusion_attention(
        *arranged, 4, layout, atten_mask=mask.npu(), scale=0.25, **mode
    )
    found, slope = found.cpu(), torch.randn_like(expected)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(each, inputs, slope) for each in (found, expected)))


def test_integers_that_are_divided_in_place_are_truncated():
    assert torch.tensor([7, -7, 8], dtype=torch.int32).npu().div_(2).tolist() == [3, -3, 4]


@pytest.mark.parametrize("function", [torch._foreach_add, torch._foreach_sub])
def test_a_scaled_sum_of_bfloat16_lists_is_rounded_once(function):
    x, y = torch.randn(2, 20, 7).bfloat16()
    found = function([*x.npu()], [*y.npu()], alpha=5)
    expected = function([*x.float()], [*y.float()], alpha=5)
    assert torch.stack(found).cpu().equal(torch.stack(expected).bfloat16())


def test_a_convolution_whose_padding_names_all_four_sides():
    """torch_npu passes this call's padding as top, bottom, left and right."""
    operands = torch.randn(1, 3, 5, 5), torch.randn(2, 3, 2, 2), torch.randn(2)
    found = torch._nnpack_spatial_convolution(*(each.npu() for each in operands), (1, 2))
    assert_close(found.cpu(), functional.conv2d(*operands, padding=(1, 2)))


def test_the_gradient_of_a_largest_difference_in_half_precision():
    x, y = torch.randn(2, 5, 10).half()
    on_npu, on_cpu = x.npu().requires_grad_(), x.float().requires_grad_()
    torch.cdist(on_npu, y.npu(), torch.inf).backward(torch.ones(5, 5).half().npu())
    torch.cdist(on_cpu, y.float(), torch.inf).sum().backward()
    assert_close(on_npu.grad.cpu().float(), on_cpu.grad)
