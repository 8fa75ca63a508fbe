"""The routing of a mixture of experts, against loops over tokens and their choices."""

from itertools import accumulate

import pytest
import torch
from torch.testing import assert_close

from rig.torch_npu_calls import call

CHOICES = torch.tensor([[2, 0], [1, 2], [2, 3], [0, 2]], dtype=torch.int32)
SORTED = [1, 6, 2, 0, 3, 4, 7, 5]
"""The choices' numbers, in the order of their experts."""
PLACES = [3, 0, 2, 4, 5, 7, 1, 6]
"""Where each choice is in that order."""
SIZES = [2, 1, 4, 1]
TOKENS = [each // 2 for each in SORTED]


@pytest.mark.parametrize("renorm", [0, 1])
def test_a_softmax_gate(renorm):
    x, finished = torch.randn(3, 8), torch.tensor([False, True, False])
    chances, experts = x.softmax(-1).topk(2)
    experts[1] = 8
    found = call("npu_moe_gating_top_k_softmax_v2", x, k=2, finished=finished, renorm=renorm)
    assert_close(found[:2], [chances / chances.sum(1, True) ** renorm, experts.int()])
    rows = torch.tensor([[0, 3], [1, 4], [2, 5]], dtype=torch.int32)
    assert_close(
        call("npu_moe_gating_top_k_softmax", x, finished, 2), [chances, experts.int(), rows]
    )


@pytest.mark.parametrize(("mode", "experts"), [(0, [0, 1]), (1, [3, 2])])
def test_a_gate_chooses_within_the_best_group(mode, experts):
    chances, bias = torch.tensor([[0.9, 0.1, 0.6, 0.5]]), torch.tensor([0, 0, 0, 0.2])
    y, found, _ = call(
        "npu_moe_gating_top_k", chances.logit(), 2, bias=bias, k_group=1, group_count=2,
        group_select_mode=mode, norm_type=1, routed_scaling_factor=3.0,
    )  # fmt: skip
    assert found.tolist() == [experts]
    assert_close(y, 3 * chances[:, experts] / chances[:, experts].sum())


def route(x, **settings):
    settings = {"active_expert_range": [0, 4], "expert_tokens_num_type": 1} | settings
    x, rows, counts, scales = call(
        "npu_moe_init_routing_v2", x, CHOICES, expert_num=4, expert_tokens_num_flag=True, **settings
    )
    return x, rows.tolist(), counts.tolist(), scales


def test_tokens_are_sorted_by_expert():
    x = torch.randn(4, 16)
    assert_close(route(x)[:3], (x[TOKENS], PLACES, SIZES))
    assert route(x, row_idx_type=1, expert_tokens_num_type=0)[1:3] == (SORTED, [*accumulate(SIZES)])
    found, rows, pairs, _ = route(x, active_expert_range=[1, 3], expert_tokens_num_type=2)
    assert_close(found[:5], x[TOKENS[2:7]])
    assert (rows, pairs[:3]) == ([1, -1, 0, 2, 3, -1, -1, 4], [[1, 1], [2, 4], [0, 0]])
    smooth = torch.rand(4, 16)
    found, _, _, scales = route(x, scale=smooth, quant_mode=1)
    smoothed = x[TOKENS] * smooth[CHOICES.flatten()[SORTED]]
    assert_close(scales, smoothed.abs().amax(1) / 127)
    assert_close(found.float(), smoothed / scales[:, None], atol=0.501, rtol=0)


def test_choices_beyond_an_experts_capacity_are_dropped():
    x, weights = torch.randn(4, 16), torch.rand(4, 2)
    found, rows, counts, _ = route(x, drop_pad_mode=1, expert_capacity=2)
    assert (rows, counts) == ([4, 0, 2, 5, -1, 6, 1, -1], SIZES)
    assert_close(found.flatten(0, 1), torch.cat([x, torch.zeros(1, 16)])[[0, 3, 1, 4, 0, 1, 2, 4]])
    rows = torch.tensor(rows, dtype=torch.int32)
    joined = call("npu_moe_finalize_routing", found, None, None, None, weights, rows, CHOICES, 3)
    assert_close(joined, x * (weights * (rows.view(4, 2) >= 0)).sum(1, keepdim=True))


def test_a_whole_layer_of_experts():
    x, skip, weight, bias = (torch.randn(each) for each in [(4, 8), (4, 8), (4, 8, 8), (4, 8)])
    chances, experts, rows = call("npu_moe_gating_top_k_softmax", torch.randn(4, 4), None, 2)
    moved, rows, owners = call("npu_moe_init_routing", x, rows, experts, 4)
    ends = call("npu_moe_compute_expert_tokens", owners, 4).long()
    (y,) = call(
        "npu_grouped_matmul", [moved], [weight], group_list=ends, split_item=2, group_type=0
    )
    found = call("npu_moe_finalize_routing", y, skip, None, bias, chances, rows, experts)
    results = (x[:, None, None] @ weight[experts])[:, :, 0] + bias[experts]
    assert_close(found, skip + (chances[..., None] * results).sum(1))


def test_tokens_from_several_ranks_are_sorted_by_expert():
    x, sizes = torch.randn(5, 8).half(), torch.tensor([[1, 2], [1, 1]], dtype=torch.int32)
    found, _, order, counts = call("npu_moe_re_routing", x, sizes)
    assert (order.tolist(), counts.tolist()) == ([0, 3, 1, 2, 4], [2, 3])
    assert_close(found, x[order])


def test_permuting_and_unpermuting_have_gradients():
    inputs = x, weights = [torch.randn(4, size, requires_grad=True) for size in (8, 2)]
    factors, slope = torch.randn(8, 8), torch.randn(4, 8)
    moved, places = call("npu_moe_token_permute", x, CHOICES)
    assert places.tolist() == PLACES
    found = call("npu_moe_token_unpermute", moved * factors, places, weights)
    expected = x * (factors[PLACES].view(4, 2, 8) * weights[..., None]).sum(1)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(each, inputs, slope) for each in (found, expected)))


@pytest.mark.parametrize("drops", [False, True])
def test_routing_by_a_map_has_gradients(drops):
    is_chosen = torch.zeros(4, 4, dtype=torch.bool).scatter(1, CHOICES.long(), True)
    inputs = x, weights = [torch.randn(4, size, requires_grad=True) for size in (8, 4)]
    # With room for two, expert 2 drops two tokens, and experts 1 and 3 are padded with token 0.
    tokens = [0, 3, 1, 0, 0, 1, 2, 0] if drops else TOKENS
    experts = [0, 0, 1, 1, 2, 2, 3, 3] if drops else CHOICES.flatten()[SORTED]
    moved, moved_weights, indices = call(
        "npu_moe_token_permute_with_routing_map", x, is_chosen, probs=weights, num_out_tokens=8,
        drop_and_pad=drops,
    )  # fmt: skip
    found = call(
        "npu_moe_token_unpermute_with_routing_map", moved * moved_weights[:, None].sin(), indices,
        x.shape, probs=weights, routing_map=is_chosen, drop_and_pad=drops,
    )  # fmt: skip
    expected = torch.zeros(4, 8)
    for token, expert in zip(tokens, experts, strict=True):
        expected[token] += x[token] * weights[token, expert].sin() * weights[token, expert]
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(each.sin().sum(), inputs) for each in (found, expected)))


def test_choices_outside_the_active_experts_come_last_and_those_below_them_last_of_all():
    experts = torch.tensor([[5], [0], [2], [4], [1]], dtype=torch.int32)
    _, order, *_ = call(
        "npu_moe_init_routing_v2",
        torch.ones(5, 4),
        experts,
        active_num=5,
        expert_num=8,
        expert_tokens_num_type=1,
        expert_tokens_num_flag=True,
        active_expert_range=[1, 3],
        row_idx_type=1,
    )
    assert order.tolist() == [4, 2, 3, 0, 1]
