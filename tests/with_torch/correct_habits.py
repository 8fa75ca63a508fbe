"""Correct PyTorch code that looks, from the daemon, much like a bug."""

import torch
import torch_npu  # noqa: F401


def fresh(*shape):
    """A tensor in memory that nothing has used, and not in a block that the allocator has kept."""
    torch.npu.empty_cache()
    return torch.empty(*shape, device="npu")


def cpu_fallback():
    torch.hypot(*torch.ones(2, 8).npu(), out=fresh(8)).sum().item()


def frozen_batch_norm():
    layer = torch.nn.BatchNorm2d(3).eval().npu()
    layer(torch.ones(2, 3, 4, 4).npu()).sum().backward()


def cache_that_is_filled_by_index():
    cache, rows = fresh(8, 4), torch.tensor([1, 5]).npu()
    cache[rows] = torch.ones(2, 4).npu()
    assert cache[rows].sum().item() == 8


def copy_of_a_half_filled_buffer():
    buffer = fresh(8, 4)
    buffer[:4] = 1
    assert buffer.t().contiguous()[:, :4].sum().item() == 16


def product_with_no_addend():
    scores, ones = fresh(1, 4, 4), torch.ones(1, 4, 4).npu()
    assert torch.baddbmm(scores, ones, ones, beta=0).sum().item() == 64


def columns_in_two_streams():
    matrix, streams = fresh(64, 64), [torch.npu.Stream(), torch.npu.Stream()]
    for first, stream in enumerate(streams):
        with torch.npu.stream(stream):
            matrix[:, first::2].fill_(1)
    torch.npu.synchronize()
    assert matrix.sum().item() == 64 * 64


def prefetching():
    side, total = torch.npu.Stream(), 0
    for batch in torch.ones(20, 64):
        with torch.npu.stream(side):
            loaded = batch.pin_memory().to("npu", non_blocking=True)
        torch.npu.current_stream().wait_stream(side)
        loaded.record_stream(torch.npu.current_stream())
        total += loaded.sum()
    assert total.item() == 20 * 64


cpu_fallback()
frozen_batch_norm()
cache_that_is_filled_by_index()
copy_of_a_half_filled_buffer()
product_with_no_addend()
columns_in_two_streams()
prefetching()
