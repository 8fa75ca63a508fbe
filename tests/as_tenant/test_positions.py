"""Rotary embedding against the multiplication of complex numbers, and KV caches against loops."""

import pytest
import torch
import torch_npu
from torch.testing import assert_close

HALVES, NEIGHBOURS = (slice(0, 4), slice(4, 8)), (slice(0, 8, 2), slice(1, 8, 2))


def npu(*tensors):
    return [each.npu() for each in tensors]


def turned(x, angles, source=HALVES, target=None):
    """Turns the first eight features, taken as four complex numbers."""
    z = torch.complex(*(x[..., each].float() for each in source)) * (1j * angles).exp()
    out = x.float().clone()
    real, imaginary = target or source
    out[..., real], out[..., imaginary] = z.real, z.imag
    return out


def tables(angles, pairs=HALVES):
    spread = angles.repeat_interleave(2, -1) if pairs == NEIGHBOURS else torch.cat([angles] * 2, -1)
    return spread.cos(), spread.sin()


@pytest.mark.parametrize(("mode", "pairs"), [("half", HALVES), ("interleave", NEIGHBOURS)])
def test_query_and_key_are_turned_in_place(mode, pairs):
    query, key, angles = (torch.randn(2, 3, *each) for each in [(4, 8), (2, 8), (1, 4)])
    both = npu(query, key)
    torch_npu.npu_apply_rotary_pos_emb(*both, *npu(*tables(angles, pairs)), "BSND", mode)
    assert_close([x.cpu() for x in both], [turned(x, angles, pairs) for x in (query, key)])


def test_neighbours_are_turned_into_halves():
    x, angles = torch.randn(2, 3, 5, 8), torch.randn(2, 1, 5, 4)
    found = torch_npu.npu_interleave_rope(*npu(x, *tables(angles)))
    assert_close(found.cpu(), turned(x, angles, NEIGHBOURS, HALVES))


@pytest.mark.parametrize(
    ("settings", "rows", "pairs"),
    [
        ({}, None, HALVES),
        ({"rotary_mode": "interleave"}, None, NEIGHBOURS),
        ({"mrope_section": [2, 1, 1]}, [0, 0, 1, 2], HALVES),
        ({"mrope_section": [2, 1, 1], "cache_mode": "interleave"}, [0, 1, 2, 0], HALVES),
    ],
)
def test_angles_are_looked_up_by_position(settings, rows, pairs):
    every, positions = torch.randn(9, 4), torch.randint(9, [3, 5] if rows else [5])
    angles = every[positions[rows].T, range(4)] if rows else every[positions]
    query, key = torch.randn(5, 36), torch.randn(5, 12)
    cache = torch.cat([every.cos(), every.sin()], -1)
    found = torch_npu.npu_mrope(*npu(positions, query, key, cache), 12, **settings)
    expected = [turned(x.view(5, -1, 12), angles[:, None], pairs).flatten(1) for x in (query, key)]
    assert_close([each.cpu() for each in found], expected)


@pytest.mark.parametrize("mode", ["Norm", "PA_NZ"])
def test_tokens_go_to_their_slots_and_padding_goes_nowhere(mode):
    tokens, slots = torch.randn(2, 3, 2, 16).half(), [9, -1, 2]
    before = torch.randn(2, 3, 4, 2, 16).half()
    after = before.clone()
    after[:, 2, 1], after[:, 0, 2] = tokens[:, 0], tokens[:, 2]
    if mode == "PA_NZ":
        before, after = before.transpose(2, 3).contiguous(), after.transpose(2, 3)
    caches = npu(*before)
    slots = torch.tensor(slots, dtype=torch.int32).npu()
    torch_npu.npu_scatter_pa_kv_cache(*npu(*tokens), *caches, slots, cache_mode=mode)
    assert_close(torch.stack(caches).cpu(), after)


def test_requests_are_gathered_from_their_blocks():
    caches, table = torch.randn(2, 3, 4, 2, 8).half(), torch.tensor([[2, 0], [1, 0]]).int()
    found = npu(*torch.ones(2, 8, 2, 8).half())
    torch_npu.npu_gather_pa_kv_cache(*npu(*caches, table, torch.tensor([6, 2]).int()), *found)
    expected = torch.cat([caches[:, 2], caches[:, 0, :2], caches[:, 1, :2]], 1)
    assert_close(torch.stack(found).cpu(), expected)


def test_each_request_is_written_at_its_own_position():
    cache, new, starts = torch.zeros(2, 3, 6, 32), torch.randn(2, 3, 2, 32), torch.tensor([4, 1])
    expected = cache.clone()
    expected[0, :, 4:], expected[1, :, 1:3] = new
    assert_close(torch_npu.scatter_update(*npu(cache, starts, new), -2).cpu(), expected)
    listed = torch_npu.npu_scatter_list(npu(*cache), *npu(starts, new), None, "update", -2)
    assert_close(torch.stack(listed).cpu(), expected)
    scales = torch.rand(1, 1, 1, 32) / 20 + 0.01
    found = torch_npu.npu_quant_scatter(*npu(cache.char(), starts.int(), new, scales), None, -2, -1)
    assert_close(found.cpu(), (expected / scales).round().clamp(-128, 127).char())


@pytest.mark.parametrize(
    ("mode", "index", "slots"),
    [
        ("Norm", [[3, 1], [0, 2]], [3, 1, 4, 6]),
        ("PA", [7, 0, 2, 5], [7, 0, 2, 5]),
        ("PA_NZ", [7, 0, 2, 5], [7, 0, 2, 5]),
        ("PA_BLK_BNSD", [4, 0], [4, 5, 0, 1]),
    ],
)
def test_latent_attention_caches_a_norm_and_a_rope(mode, index, slots):
    kv, gamma, angles = torch.randn(2, 1, 2, 24), torch.randn(16), torch.randn(2, 1, 2, 4)
    shape = (2, 1, 4) if mode == "Norm" else (2, 4, 1)
    caches = npu(torch.zeros(*shape, 8), torch.zeros(*shape, 16))
    torch_npu.npu_kv_rmsnorm_rope_cache(
        *npu(kv, gamma, *tables(angles), torch.tensor(index)), *caches, cache_mode=mode
    )
    rope = turned(kv[..., 16:], angles, NEIGHBOURS, HALVES)
    latent = torch.rms_norm(kv[..., :16], [16], gamma, 1e-5)
    for found, tokens in zip(caches, (rope, latent), strict=True):
        expected = torch.zeros(8, tokens.shape[-1])
        expected[slots] = tokens.flatten(0, 2)
        if mode == "PA_NZ":
            expected = expected.view(2, 4, -1, 8).transpose(1, 2)
        assert_close(found.cpu().flatten(), expected.flatten())
