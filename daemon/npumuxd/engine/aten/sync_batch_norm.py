"""The steps of a batch norm whose batch is spread over several devices.

ATen has these only for CUDA. Each device reduces its own rows, the ranks exchange those statistics,
and each then normalises its rows with the statistics of the whole batch.
"""

import torch

from .tensors import Functions, Tensor, by_channel, other_axes


def local_statistics(x: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(x, other_axes(x), correction=0)
    return mean, (variance + epsilon).rsqrt()


def local_sums(x: Tensor) -> tuple[Tensor, Tensor]:
    return x.sum(other_axes(x)), x.square().sum(other_axes(x))


def gather_statistics(
    _: Tensor,
    means: Tensor,
    invstds: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    momentum: float,
    epsilon: float,
    counts: Tensor,
) -> tuple[Tensor, ...]:
    """Combines the results of `local_statistics`, which come in one row for each rank."""
    parts = (counts / counts.sum()).view(-1, 1)
    mean = (parts * means).sum(0)
    spreads = invstds.square().reciprocal() - epsilon + (means - mean).square()
    variance = torch.where(parts > 0, parts * spreads, 0).sum(0)
    running = _updated(running_mean, running_variance, mean, variance, counts.sum(), momentum)
    return *running, mean, (variance + epsilon).rsqrt()


def gather_sums(
    sums: Tensor,
    squares: Tensor,
    counts: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    momentum: float,
    epsilon: float,
) -> tuple[Tensor, ...]:
    """Combines the results of `local_sums`, which come in one row for each rank."""
    count = counts.sum()
    mean = sums.sum(0) / count
    variance = squares.sum(0) / count - mean.square()
    running = _updated(running_mean, running_variance, mean, variance, count, momentum)
    return *running, mean, (variance + epsilon).rsqrt()


def normalise(x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, invstd: Tensor) -> Tensor:
    scale = invstd if weight is None else invstd * weight
    out = (x - by_channel(mean, x)) * by_channel(scale, x)
    return out if bias is None else out + by_channel(bias, x)


def local_gradient_sums(
    slope: Tensor, x: Tensor, mean: Tensor, invstd: Tensor, *wanted: bool
) -> tuple[Tensor, ...]:
    """Returns two sums for the input's gradient, and the gradients of the weight and the bias."""
    plain = slope.sum(other_axes(x))
    centred = (slope * (x - by_channel(mean, x))).sum(other_axes(x))
    results, flags = (plain, centred, centred * invstd, plain), (wanted[0], *wanted)
    return tuple(each if flag else None for each, flag in zip(results, flags, strict=True))


def input_gradient(
    slope: Tensor,
    x: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor,
    plain_sum: Tensor,
    centred_sum: Tensor,
    counts: Tensor,
) -> Tensor:
    count = counts.sum()
    along = (x - by_channel(mean, x)) * by_channel(invstd.square() * centred_sum / count, x)
    scale = invstd if weight is None else invstd * weight
    return (slope - by_channel(plain_sum / count, x) - along) * by_channel(scale, x)


def _updated(
    running_mean: Tensor,
    running_variance: Tensor,
    mean: Tensor,
    variance: Tensor,
    count: Tensor,
    momentum: float,
) -> list[Tensor]:
    """The new running statistics. That of the variance is of its unbiased estimate."""
    pairs = (running_mean, mean), (running_variance, variance * count / (count - 1))
    return [None if old is None else old + momentum * (new - old) for old, new in pairs]


FUNCTIONS: Functions = {
    "BatchNormStats": local_statistics,
    "BatchNormReduce": local_sums,
    "BatchNormGatherStatsWithCounts": gather_statistics,
    "SyncBatchNormGatherStats": gather_sums,
    "BatchNormElemt": normalise,
    "BatchNormReduceBackward": local_gradient_sums,
    "BatchNormElemtBackward": input_gradient,
}
