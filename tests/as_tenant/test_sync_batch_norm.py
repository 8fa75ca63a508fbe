"""The steps of a batch norm over several devices give what one norm of the whole batch gives."""

import pytest
import torch
import torch_npu
from torch.nn import functional
from torch.testing import assert_close

EPSILON, MOMENTUM, CHANNELS = 1e-2, 0.3, 3
ROWS = [2, 5, 3]
"""Each rank's part of the batch."""
CLOSE = {"atol": 1e-4, "rtol": 1e-4, "check_device": False}


def gather_statistics(parts, *rest):
    means, invstds = zip(*(torch.batch_norm_stats(each, EPSILON) for each in parts), strict=True)
    gather = torch.batch_norm_gather_stats_with_counts
    return gather(parts[0], torch.stack(means), torch.stack(invstds), *rest)


def gather_sums(parts, *rest):
    parts = [each.reshape(len(each), CHANNELS, 1, -1) for each in parts]
    sums, squares = zip(*(torch_npu.batch_norm_reduce(x, EPSILON) for x in parts), strict=True)
    gather = torch_npu.batch_norm_gather_stats_update
    return gather(parts[0], torch.stack(sums), torch.stack(squares), *rest)


@pytest.mark.parametrize("gather", [gather_statistics, gather_sums])
@pytest.mark.parametrize("plane", [(), (4, 5)], ids=str)
def test_parts_of_a_batch(gather, plane):
    x = (2 * torch.randn(sum(ROWS), CHANNELS, *plane) + 1).requires_grad_()
    weight, bias = (torch.randn(CHANNELS, requires_grad=True) for _ in range(2))
    running, slope = [torch.randn(CHANNELS), torch.rand(CHANNELS)], torch.randn_like(x)
    parts, slopes = (each.detach().npu().split(ROWS) for each in (x, slope))
    scale, shift, *updated = (each.detach().npu() for each in (weight, bias, *running))
    counts = torch.tensor([each[:, 0].numel() for each in parts]).npu()
    expected = functional.batch_norm(x, *running, weight, bias, True, MOMENTUM, EPSILON)
    expected.backward(slope)

    statistics = gather(parts, *updated, MOMENTUM, EPSILON, counts.float())
    outputs = [torch.batch_norm_elemt(each, scale, shift, *statistics, EPSILON) for each in parts]
    assert_close([torch.cat(outputs), *updated], [expected.detach(), *running], **CLOSE)

    pairs = [*zip(slopes, parts, strict=True)]
    reduce, wanted = torch.batch_norm_backward_reduce, [True] * 3
    local = [torch.stack(reduce(*each, *statistics, scale, *wanted)) for each in pairs]
    *sums, weight_gradient, bias_gradient = sum(local)
    shared = *statistics, scale, *sums, counts.int()
    gradient = torch.cat([torch.batch_norm_backward_elemt(*each, *shared) for each in pairs])
    found = gradient, weight_gradient, bias_gradient
    assert_close(found, (x.grad, weight.grad, bias.grad), **CLOSE)


def test_a_norm_without_weights_or_running_statistics():
    x = torch.randn(sum(ROWS), CHANNELS, 4)
    counts = 4.0 * torch.tensor(ROWS).npu()
    statistics = gather_statistics(x.npu().split(ROWS), None, None, MOMENTUM, EPSILON, counts)
    found = torch.batch_norm_elemt(x.npu(), None, None, *statistics, EPSILON)
    assert_close(found, functional.batch_norm(x, None, None, training=True, eps=EPSILON), **CLOSE)
