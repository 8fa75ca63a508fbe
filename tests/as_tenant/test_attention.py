"""torch_npu's attention operators, against the textbook formula for one request at a time."""

import math
from itertools import accumulate

import pytest
import torch
import torch_npu
from torch.testing import assert_close

HEADS, KEY_HEADS, SIZE, SCALE = 4, 2, 16, 0.25
BY_HEAD = {"num_heads": HEADS, "num_key_value_heads": KEY_HEADS}


@pytest.fixture(scope="module")
def triangle():
    return torch.ones(2048, 2048).triu(1).bool().npu()


def scores_of(query, key, hidden=None, shift=0):
    """Tensors here have the axes [head, position, feature]."""
    key = key.repeat_interleave(HEADS // KEY_HEADS, -3)
    scores = query.float() @ key.float().mT * SCALE + shift
    return scores if hidden is None else scores.masked_fill(hidden, -math.inf)


def attend(query, key, value, hidden=None, shift=0, sink=None):
    scores = scores_of(query, key, hidden, shift)
    if sink is not None:
        scores = torch.cat([scores, sink.view(-1, 1, 1).expand(*scores.shape[:-1], 1)], -1)
    weights = scores.softmax(-1)[..., : key.shape[-2]]
    return weights @ value.float().repeat_interleave(HEADS // KEY_HEADS, -3)


def causal(queries, keys):
    return torch.ones(queries, keys).triu(1 + keys - queries).bool()


def batch(queries, keys, count=2, **options):
    shapes = (HEADS, queries), (KEY_HEADS, keys), (KEY_HEADS, keys)
    return [torch.randn(count, *each, SIZE, **options) for each in shapes]


def packed(queries, keys, **options):
    """Tensors in the layout TND, and each request's part of them by head."""
    sides = (queries, HEADS), (keys, KEY_HEADS), (keys, KEY_HEADS)
    tensors = [torch.randn(sum(lengths), heads, SIZE, **options) for lengths, heads in sides]
    parts = (x.transpose(0, 1).split(side[0], 1) for x, side in zip(tensors, sides, strict=True))
    return tensors, [*zip(*parts, strict=True)]


def npu(tensors):
    return [each.npu() for each in tensors]


def assert_same_with_gradients(found, expected, inputs):
    found, slope = found.cpu(), torch.randn_like(expected)
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    gradients = (torch.autograd.grad(each, inputs, slope) for each in (found, expected))
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


def assert_close_in_half(found, expected):
    assert_close(found.cpu().float(), expected, atol=4e-3, rtol=4e-3)


def fused(*tensors, layout="BNSD", **more):
    more = {name: each.npu() if torch.is_tensor(each) else each for name, each in more.items()}
    return torch_npu.npu_fused_infer_attention_score(
        *npu(tensors), input_layout=layout, scale=SCALE, **BY_HEAD, **more
    )


@pytest.mark.parametrize("softmax_layout", ["", "TND"])
@pytest.mark.parametrize("has_sink", [False, True])
def test_packed_sequences_with_their_gradients(triangle, softmax_layout, has_sink):
    queries, keys = [3, 0, 5], [4, 0, 7]
    inputs, requests = packed(queries, keys, requires_grad=True)
    sink = torch.randn(HEADS, requires_grad=True) if has_sink else None
    hidden = [*map(causal, queries, keys)]
    parts = [attend(*each, mask, sink=sink) for each, mask in zip(requests, hidden, strict=True)]
    found, largest, total, *_ = torch_npu.npu_fusion_attention(
        *npu(inputs), HEADS, "TND", atten_mask=triangle, scale=SCALE, sparse_mode=3,
        actual_seq_qlen=[*accumulate(queries)], actual_seq_kvlen=[*accumulate(keys)],
        softmax_layout=softmax_layout, sink=sink.npu() if has_sink else None,
    )  # fmt: skip
    inputs += [sink] * has_sink
    assert_same_with_gradients(found, torch.cat(parts, 1).transpose(0, 1), inputs)
    if not has_sink:
        sums = [scores_of(*requests[each][:2], hidden[each]).logsumexp(-1) for each in (0, 2)]
        expected = torch.cat([(each.T if softmax_layout else each).flatten() for each in sums])
        assert_close((largest + total.log())[..., 7].flatten().cpu(), expected)


@pytest.mark.parametrize("mode", [0, 4])
def test_sequences_that_take_several_tiles(triangle, mode):
    inputs = [*batch(700, 900, requires_grad=True), torch.randn(2, HEADS, 1, 900).requires_grad_()]
    ahead = torch.arange(900) - torch.arange(700)[:, None] - 200
    hidden = (ahead < -50) | (ahead > 10) if mode else torch.rand(700, 900) < 0.5
    *tensors, shift = npu(inputs)
    settings = {"atten_mask": triangle, "pre_tockens": 50, "next_tockens": 10}
    found, *_ = torch_npu.npu_fusion_attention(
        *tensors, HEADS, "BNSD", shift, scale=SCALE, sparse_mode=mode,
        **(settings if mode else {"atten_mask": hidden.npu()}),
    )  # fmt: skip
    assert_same_with_gradients(found, attend(*inputs[:3], hidden, inputs[3] * SCALE), inputs)


def test_dropout_follows_the_bits_of_its_mask():
    inputs, bits = batch(5, 7, requires_grad=True), torch.randint(256, [48], dtype=torch.uint8)
    kept = (bits[:, None] >> torch.arange(8) & 1).flatten()[: 2 * HEADS * 35].view(2, HEADS, 5, 7)
    weights = scores_of(*inputs[:2]).softmax(-1) * kept / 0.5
    slope = torch.randn(2, HEADS, 5, SIZE)
    found, *_ = torch_npu.npu_fusion_attention(
        *npu(inputs), HEADS, "BNSD", scale=SCALE, keep_prob=0.5, dropout_mask=bits.npu()
    )
    assert_close(found.cpu(), weights @ inputs[2].repeat_interleave(2, 1))
    # The result is linear in the values, so their gradient must reproduce it with the same mask.
    found, *_ = torch_npu.npu_fusion_attention(*npu(inputs), HEADS, "BNSD", keep_prob=0.5)
    (gradient,) = torch.autograd.grad(found.cpu(), inputs[2], slope)
    assert_close((gradient * inputs[2]).sum(), (found.cpu() * slope).sum(), atol=1e-3, rtol=1e-4)


def test_the_gradient_of_some_keys_uses_the_statistics_of_all():
    """Ring attention computes each rank's share of the gradient in this way."""
    query, key, value = inputs = batch(4, 8, requires_grad=True)
    slope = torch.randn_like(query)
    expected = torch.autograd.grad(attend(*inputs), [key, value], slope)
    with torch.no_grad():
        out, largest, total, *_ = torch_npu.npu_fusion_attention(
            *npu(inputs), HEADS, "BNSD", scale=SCALE
        )
        found = torch_npu.npu_fusion_attention_grad(
            *npu([query, key[:, :, :3], value[:, :, :3], slope]), HEADS, "BNSD",
            softmax_max=largest, softmax_sum=total, attention_in=out, scale_value=SCALE,
        )  # fmt: skip
    assert_close([each.cpu() for each in found[1:3]], [each[:, :, :3] for each in expected])


@pytest.mark.parametrize("queries", [1, 5])
def test_a_shift_is_added_after_the_scale(queries):
    """llama.cpp passes its mask in this way."""
    inputs = batch(queries, 7, dtype=torch.half)
    shift = torch.randn(1, HEADS, queries, 7).half().masked_fill(causal(queries, 7), -math.inf)
    found, _ = fused(*(each.transpose(1, 2) for each in inputs), layout="BSND", pse_shift=shift)
    assert_close_in_half(found.transpose(1, 2), attend(*inputs, shift=shift))


@pytest.mark.parametrize("padding", [None, 1])
def test_padded_requests_have_lengths_of_their_own(triangle, padding):
    query, key, value = inputs = batch(6, 9, dtype=torch.half)
    sizes = {} if padding is None else dict.fromkeys(
        ["query_padding_size", "kv_padding_size"], torch.tensor([padding])
    )  # fmt: skip
    found, logarithms = fused(
        *inputs, atten_mask=triangle, sparse_mode=3, softmax_lse_flag=True,
        actual_seq_lengths=[2, 5], actual_seq_lengths_kv=[8, 6], **sizes,
    )  # fmt: skip
    expected, sums = torch.zeros(query.shape), torch.full([2, HEADS, 6], math.inf)
    for index, lengths in enumerate([(2, 8), (5, 6)]):
        rows, columns = (slice(-1 - each, -1) if padding else slice(each) for each in lengths)
        pair = query[index, :, rows], key[index, :, columns]
        expected[index, :, rows] = attend(*pair, value[index, :, columns], causal(*lengths))
        sums[index, :, rows] = scores_of(*pair, causal(*lengths)).logsumexp(-1)
    assert_close_in_half(found, expected)
    assert_close_in_half(logarithms[..., 0], sums)


POOLS = {
    "BSH": lambda x: x.flatten(2),
    "BNSD": lambda x: x.transpose(1, 2),
    "tiled": lambda x: x.unflatten(3, (-1, 8)).permute(0, 2, 3, 1, 4),
}


@pytest.mark.parametrize("pool", [None, *POOLS])
def test_packed_inference_reads_through_a_block_table(triangle, pool):
    queries, keys = [3, 1], [20, 9]
    (query, *cached), requests = packed(queries, keys, dtype=torch.half)
    more = {"actual_seq_lengths_kv": [*accumulate(keys)]}
    if pool:
        table = torch.tensor([[3, 0], [2, -1]], dtype=torch.int32)
        slots = [*range(48, 64), *range(4), *range(32, 41)]
        blocks = torch.full([2, 64, KEY_HEADS, SIZE], math.nan).half()
        blocks[:, slots] = torch.stack(cached)
        cached = [POOLS[pool](each.unflatten(0, (4, 16))).contiguous() for each in blocks]
        more = {"actual_seq_lengths_kv": keys, "block_table": table, "block_size": 16}
    found, _ = fused(
        query, *cached, layout="TND", atten_mask=triangle, sparse_mode=3,
        actual_seq_lengths=[*accumulate(queries)], **more,
    )  # fmt: skip
    parts = [attend(q, k, v, causal(q.shape[1], k.shape[1])) for q, k, v in requests]
    assert_close_in_half(found, torch.cat(parts, 1).transpose(0, 1))


def test_one_token_has_a_row_of_the_mask_for_each_request():
    inputs = batch(1, 7, dtype=torch.half)
    hidden = torch.arange(7) < torch.tensor([[2], [5]])
    expected = attend(*inputs, hidden[:, None, None])
    assert_close_in_half(fused(*inputs, atten_mask=hidden, next_tokens=0)[0], expected)
    found = torch_npu.npu_incre_flash_attention(
        *(each.transpose(1, 2).flatten(2).npu() for each in inputs),
        atten_mask=hidden.npu(), scale_value=SCALE, **BY_HEAD,
    )  # fmt: skip
    assert_close_in_half(found, expected.transpose(1, 2).flatten(2))


def test_an_int8_cache_and_an_int8_result():
    query = torch.randn(2, HEADS, 1, SIZE).half()
    stored = torch.randint(-128, 128, [2, 2, KEY_HEADS, 7, SIZE], dtype=torch.int8)
    scale, offset = (torch.rand(2, KEY_HEADS, 1, SIZE).half() * each for each in (0.02, 9))
    key, value = (stored + offset[:, None].float()) * scale[:, None]
    expected = torch.stack([
        attend(query[i], key[i, :, :n], value[i, :, :n]) for i, n in enumerate([7, 3])
    ])  # fmt: skip
    found = torch_npu.npu_incre_flash_attention(
        *npu([query, *stored]), antiquant_scale=scale.npu(), antiquant_offset=offset.npu(),
        quant_scale2=torch.tensor([40.0]).npu(), actual_seq_lengths=[7, 3], scale_value=SCALE,
        input_layout="BNSD", **BY_HEAD,
    )  # fmt: skip
    assert_close(found.cpu().float(), (expected * 40).clamp(-128, 127), atol=0.51, rtol=0)
    scales = torch.rand(2, 1, 2, 7) / 50
    found, _ = fused(
        query, *stored, key_antiquant_scale=scales[0], value_antiquant_scale=scales[1],
        key_antiquant_mode=1, value_antiquant_mode=1,
    )  # fmt: skip
    assert_close_in_half(found, attend(query, *stored * scales.view(2, 2, 1, 7, 1)))


def test_a_shared_prefix_and_a_rope_extend_the_keys():
    query, key, value = batch(3, 5, dtype=torch.half)
    prefixes = torch.randn(2, 1, KEY_HEADS, 6, SIZE).half()
    found, _ = fused(
        query, key, value, key_shared_prefix=prefixes[0], value_shared_prefix=prefixes[1],
        actual_shared_prefix_len=[4],
    )  # fmt: skip
    whole = torch.cat(
        [prefixes[..., :4, :].expand(-1, 2, -1, -1, -1), torch.stack([key, value])], 3
    )
    assert_close_in_half(found, attend(query, *whole))
    query_rope, key_rope, _ = batch(3, 5, dtype=torch.half)
    found, _ = fused(query, key, value, query_rope=query_rope, key_rope=key_rope)
    joined = torch.cat([query, query_rope], -1), torch.cat([key, key_rope], -1)
    assert_close_in_half(found, attend(*joined, value))


def test_results_for_parts_of_the_keys_are_merged():
    query, key, value = batch(3, 8)
    parts = [(query, key[:, :, each], value[:, :, each]) for each in (slice(5), slice(5, 8))]
    results, logarithms = zip(*(fused(*x, softmax_lse_flag=True) for x in parts), strict=True)
    found, _ = torch_npu.npu_attention_update(
        [each.flatten() for each in logarithms], [each.flatten(0, 2) for each in results], 0
    )
    assert_close(found.cpu(), attend(query, key, value).flatten(0, 2))


def test_a_ring_merges_packed_sequences():
    (query, *first), requests = packed([2, 3], [4, 1])
    (_, *second), more = packed([2, 3], [4, 1])
    lengths = {"actual_seq_qlen": [2, 5], "actual_seq_kvlen": [4, 5]}
    sides = [
        torch_npu.npu_fusion_attention(*npu([query, *each]), HEADS, "TND", scale=SCALE, **lengths)
        for each in (first, second)
    ]
    found, *_ = torch_npu.npu_ring_attention_update(
        *sides[0][:3],
        *sides[1][:3],
        actual_seq_qlen=torch.tensor([0, 2, 5]).npu(),
        input_layout="TND",
    )
    expected = [
        attend(q, torch.cat([k, k2], 1), torch.cat([v, v2], 1))
        for (q, k, v), (_, k2, v2) in zip(requests, more, strict=True)
    ]
    assert_close(found.cpu(), torch.cat(expected, 1).transpose(0, 1))
