"""torch_npu's fused gates, norms, losses and token filters, against plain PyTorch."""

from math import inf

import pytest
import torch
import torch_npu
from torch.nn import functional
from torch.testing import assert_close

HALF = {"atol": 2e-2, "rtol": 2e-2, "check_dtype": False}


def leaves(*shapes):
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def on_npu(*tensors):
    return [each if each is None else each.npu() for each in tensors]


def check_with_gradients(found, expected, inputs):
    found, slope = found.cpu().reshape(expected.shape), torch.randn_like(expected)
    assert_close(found, expected, atol=1e-5, rtol=1e-4)
    gradients = (torch.autograd.grad(each, inputs, slope) for each in (found, expected))
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("dim", "how", "left"), [(-1, "tanh", False), (1, "none", True)])
def test_geglu(dim, how, left):
    (x,) = leaves((2, 6, 8))
    gate, value = x.chunk(2, dim)[:: 1 if left else -1]
    found, _ = torch_npu.npu_geglu(x.npu(), dim, int(how == "tanh"), left)
    check_with_gradients(found, functional.gelu(gate, approximate=how) * value, [x])


@pytest.mark.parametrize("how", ["none", "tanh"])
def test_gelu_mul(how):
    x = torch.randn(3, 8)
    expected = functional.gelu(x[:, :4], approximate=how) * x[:, 4:]
    assert_close(torch_npu.npu_gelu_mul(x.npu(), approximate=how).cpu(), expected)


@pytest.mark.parametrize("interleaved", [True, False])
def test_clipped_swiglu(interleaved):
    x = 3 * torch.randn(6, 8)
    gate, value = (x[:, ::2], x[:, 1::2]) if interleaved else x.chunk(2, 1)
    expected = functional.silu(1.5 * gate.clamp(max=2)) / 1.5 * (value.clamp(-2, 2) + 0.5)
    options = {"alpha": 1.5, "limit": 2.0, "bias": 0.5, "interleaved": interleaved}
    found = torch_npu.npu_clipped_swiglu(x.npu(), group_index=torch.tensor([1, 3]).npu(), **options)
    assert_close(found.cpu()[:4], expected[:4])


def test_add_layer_norm():
    x, y, gamma, beta = inputs = leaves((2, 3, 8), (2, 3, 8), 8, 8)
    found, mean, _, total = torch_npu.npu_add_layer_norm(*on_npu(*inputs), 1e-3, True)
    expected = functional.layer_norm(x + y, [8], gamma, beta, 1e-3)
    assert_close(mean.cpu(), (x + y).mean(-1, keepdim=True))
    check_with_gradients(torch.stack([found, total]), torch.stack([expected, x + y]), inputs)


def test_deep_norm():
    x, branch, beta, gamma = inputs = leaves((2, 3, 8), (2, 3, 8), 8, 8)
    *_, found = torch_npu.npu_deep_norm(*on_npu(*inputs), 0.7, 1e-3)
    expected = functional.layer_norm(0.7 * x + branch, [8], gamma, beta, 1e-3)
    check_with_gradients(found, expected, inputs)


def test_rms_norms():
    x, y, gamma = torch.randn(3, 8), torch.randn(3, 8), torch.randn(8)
    found, rstd = torch_npu.npu_gemma_rms_norm(x.npu(), gamma.npu(), 0.1)
    assert_close(found.cpu(), functional.rms_norm(x, [8], 1 + gamma, 0.1))
    assert_close(rstd.cpu(), (x.square().mean(1, keepdim=True) + 0.1).rsqrt())
    halves = on_npu(x.half(), y.half(), gamma.half())
    wide, narrow, _, total = torch_npu.npu_add_rms_norm_cast(*halves, 0.1)
    expected = functional.rms_norm(x + y, [8], gamma, 0.1)
    assert_close([wide.cpu(), narrow.cpu(), total.cpu()], [expected, expected, x + y], **HALF)


def test_group_norms():
    x, gamma, beta = inputs = leaves((2, 6, 3, 4), 6, 6)
    normal = functional.group_norm(x, 3, gamma, beta, 1e-3)
    found, *_ = torch_npu.npu_group_norm_swish(x.npu(), 3, gamma.npu(), beta.npu(), 1e-3, 1.7)
    check_with_gradients(found, normal * torch.sigmoid(1.7 * normal), inputs)
    found, mean, _ = torch_npu.npu_group_norm_silu(x.detach().npu(), None, None, 3, 1e-3)
    assert_close(found.cpu(), functional.silu(functional.group_norm(x, 3, eps=1e-3)))
    assert_close(mean.cpu(), x.reshape(2, 3, -1).mean(-1))


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_cross_entropy(reduction):
    (x,), target, weight = leaves((5, 7)), torch.tensor([0, 3, 6, 3, 1]), torch.rand(7)
    options = {"reduction": reduction, "ignore_index": 3, "label_smoothing": 0.1}
    found, log_probs, *_ = torch_npu.npu_cross_entropy_loss(*on_npu(x, target, weight), **options)
    assert_close(log_probs.cpu(), x.log_softmax(-1))
    check_with_gradients(found, functional.cross_entropy(x, target, weight, **options), [x])


@pytest.mark.parametrize("keeps_logits", [True, False])
def test_a_loss_over_two_shards_of_the_vocabulary(keeps_logits):
    x, weight = (each.half().float().requires_grad_() for each in leaves((10, 4), (256, 4)))
    target, slope = torch.tensor([0, 127, 128, 255, 5, 200, 9, 130, 64, 129]), torch.rand(10)
    expected = functional.cross_entropy(x @ weight.T, target, reduction="none")
    of_x, of_weight = torch.autograd.grad(expected, [x, weight], slope)

    x, shards = x.detach().half().npu(), weight.detach().half().npu().chunk(2)
    parts = [
        torch_npu.npu_fused_linear_online_max_sum(x, each, target.npu(), at, at + 128, keeps_logits)
        for each, at in zip(shards, (0, 128), strict=True)
    ]
    assert parts[0][3].tolist() == [0b10101100, 0b11111110]
    most = torch.maximum(parts[0][0], parts[1][0])
    total = sum(each[1] * (each[0] - most).exp() for each in parts)
    predicted = torch.where(target.npu() < 128, *(each[2] + each[0] - most for each in parts))
    gradients = []
    for shard, (*_, mask, own_target, logits) in zip(shards, parts, strict=True):
        loss, softmax = torch_npu.npu_fused_cross_entropy_loss_with_max_sum(
            most, total, predicted, vocab_parallel_logits=logits
        )
        assert_close(loss.cpu(), expected, **HALF)
        gradients.append(
            torch_npu.npu_fused_linear_cross_entropy_loss_with_max_sum_backward(
                slope.npu(), x, shard, mask, own_target, 0.0, most, total, softmax
            )
        )
    assert_close(sum(each[0] for each in gradients).cpu(), of_x, **HALF)
    assert_close(torch.cat([each[1] for each in gradients]).cpu(), of_weight, **HALF)


PROBS = torch.tensor([[0.1, 0.4, 0.05, 0.3, 0.15]] * 3)


def kept_tokens(logits):
    assert_close(logits[logits > -inf], PROBS.log()[logits > -inf])
    return [row.isfinite().nonzero().flatten().tolist() for row in logits]


def test_top_k_and_top_p():
    k, p = torch.tensor([2, 4, 0], dtype=torch.int32), torch.tensor([0.5, 0.8, 0.0])
    for given, expected in (
        ((None, k), [[1, 3], [0, 1, 3, 4], [0, 1, 2, 3, 4]]),
        ((p, None), [[1, 3], [1, 3, 4], [1]]),
        ((p, k), [[1], [1, 3, 4], [1]]),
    ):
        found = torch_npu.npu_top_k_top_p(*on_npu(PROBS.log(), *given))
        assert kept_tokens(found.cpu()) == expected


def test_sampling_meets_the_noise_in_the_candidates_order():
    k, p = torch.tensor([3, 0, 0], dtype=torch.int32), torch.tensor([1, 0.6, 1])
    noise, min_p = torch.tensor([[1, 1, 0.01, 1, 0.001]] * 3), torch.tensor([0, 0, 0.2])
    inputs = on_npu(PROBS.log(), k, p)
    tokens, kept = torch_npu.npu_top_k_top_p_sample(
        *inputs, noise.npu(), min_ps=min_p.npu(), is_need_logits=True
    )
    assert kept_tokens(kept.cpu()) == [[1, 3, 4], [1, 3], [0, 1, 3, 4]]
    assert tokens.tolist() == [4, 1, 3]
    draws = [
        torch_npu.npu_top_k_top_p_sample(*inputs, post_sample="multiNomial")[0] for _ in range(30)
    ]
    assert {*torch.stack(draws)[:, 1].tolist()} == {1, 3}


def test_an_argument_that_is_not_implemented_is_named(python):
    done = python(
        "import torch, torch_npu\n"
        "x, target = torch.ones(2, 3).npu(), torch.zeros(2).long().npu()\n"
        "print(torch_npu.npu_cross_entropy_loss(x, target, lse_square_scale_for_zloss=0.5)[0])"
    )
    assert done.returncode
    assert "does not support lseSquareScaleForZloss 0.5" in done.stderr
