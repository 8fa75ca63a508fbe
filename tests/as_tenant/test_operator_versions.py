"""torch_npu chooses among an operator's versions by what is exported. Its choice must work."""

import pytest
import torch
import torch_npu
from torch.nn import functional
from torch.testing import assert_close


@pytest.mark.parametrize("mode", ["half", "interleave"])
def test_rotary_embedding(mode):
    inputs = [torch.randn(size, 8, size, 16, requires_grad=True) for size in (2, 1, 1)]
    x, cos, sin = inputs
    if mode == "half":
        turned = torch.cat([-x[..., 8:], x[..., :8]], -1)
    else:
        turned = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
    expected = x * cos + turned * sin
    found = torch_npu.npu_rotary_mul(*(each.npu() for each in inputs), mode).cpu()
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(each.sum(), inputs) for each in (found, expected)))


INFERENCE = {
    "prompt": lambda *qkv, **rest: torch_npu.npu_prompt_flash_attention(
        *qkv, num_heads=4, scale_value=0.25, **rest
    ),
    "fused": lambda *qkv, **rest: torch_npu.npu_fused_infer_attention_score(
        *qkv, num_heads=4, scale=0.25, **rest
    )[0],
    "fused_v2": lambda *qkv, **rest: torch_npu.npu_fused_infer_attention_score_v2(
        *qkv, num_query_heads=4, softmax_scale=0.25, **rest
    )[0],
}


@pytest.mark.parametrize("layout", ["BNSD", "BNSD_BSND"])
@pytest.mark.parametrize("call", INFERENCE)
def test_attention_for_inference(call, layout):
    qkv = [torch.randn(2, heads, 6, 16) for heads in (4, 2, 2)]
    expected = functional.scaled_dot_product_attention(*qkv, is_causal=True, enable_gqa=True)
    found = INFERENCE[call](
        *(each.npu() for each in qkv),
        atten_mask=torch.ones(2048, 2048).triu(1).bool().npu(),
        input_layout=layout,
        num_key_value_heads=2,
        sparse_mode=2,
    )
    assert_close(found.cpu(), expected if layout == "BNSD" else expected.transpose(1, 2))


CALLS = {
    "scalar >= tensor": lambda x: torch.ge(torch.tensor(1.0), x.round()),
    "rrelu_": lambda x: functional.rrelu(x.clone(), 0.25, 0.25, training=True, inplace=True),
    "rounding lists": lambda x: [
        getattr(torch, f"_foreach_{name}")([x, 3 * x])
        for name in ("round", "floor", "ceil", "trunc", "frac")
    ],
    "masked softmax": lambda x: torch._masked_softmax(x[None], x[None] > 1, 3, 2),
    "attention's projection": lambda x: torch._transform_bias_rescale_qkv(x, x[0, 0], 2),
}


@pytest.mark.parametrize("call", CALLS)
def test_pytorchs_own_calls(call):
    x = torch.randn(2, 32, 96)
    assert_close(CALLS[call](x.npu()), CALLS[call](x), check_device=False)


def test_rms_norm_of_a_sum_in_place():
    x, y, gamma = torch.randn(3, 8), torch.randn(3, 8), torch.randn(8)
    first, second = x.npu(), y.npu()
    torch_npu.npu_add_rms_norm_v2(first, second, gamma.npu(), 1e-6)
    assert_close([first.cpu(), second.cpu()], [torch.rms_norm(x + y, [8], gamma, 1e-6), x + y])


def test_the_versions_that_are_compatible_with_pytorch(python, monkeypatch):
    monkeypatch.setenv("TORCH_NPU_USE_COMPATIBLE_IMPL", "1")
    done = python("""
import torch
from torch.nn import functional as F

def run(x, weight):
    pooled, indices = F.max_pool2d(F.gelu(F.conv2d(x, weight)), 2, return_indices=True)
    y = F.layer_norm(pooled, [4])
    y = F.scaled_dot_product_attention(y, y, y)[0].bmm(y[1])
    return y, indices.long(), *torch.autograd.grad(y.sin().sum(), [x, weight])

torch.manual_seed(0)
inputs = [torch.randn(shape, requires_grad=True) for shape in [(2, 3, 10, 10), (2, 3, 3, 3)]]
found = [each.cpu() for each in run(*(each.npu() for each in inputs))]
torch.testing.assert_close(found, [*run(*inputs)], atol=1e-3, rtol=1e-3)
""")
    assert done.returncode == 0, done.stdout + done.stderr
