"""Where a device differs from the CPU because of what torch_npu or PyTorch does on the host.

Each row excuses one kind of mismatch in some outputs. Everything else about the sample is still
compared, and outcomes.txt says which samples each row applies to.
"""

import dataclasses
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional


class Difference(NamedTuple):
    reason: str
    entries: str
    """A pattern for the entry's whole name."""
    mismatch: str
    """A pattern for the start of `forward 1: text`, where 1 is the output."""
    model: Callable | None = None
    """What the device computes instead, which its results must then match."""


def stable_sort(x, dim=-1, descending=False, **_):
    return x.sort(dim=dim, descending=descending, stable=True)


def compact_cross_entropy(*arguments, options, **keywords):
    policy = "compact" if options.acc_policy == "auto" else options.acc_policy
    options = dataclasses.replace(options, acc_policy=policy)
    return functional.linear_cross_entropy(*arguments, options=options, **keywords)


def batch_variance(x, *_):
    """A model of the third of a batch norm's results."""
    variance = x.float().var([0, *range(2, x.dim())], correction=0)
    return variance, variance, variance


def batch_norm_gradient(x, weight, _, *rest):
    """A model of a batch norm's first gradient, which the chip computes from the saved variance.

    Without running statistics torch_npu falls back to the CPU, which saves the inverse root.
    """
    *running, _, _, epsilon = rest
    data, out = x.detach().float(), x.clone()
    variance, mean = torch.var_mean(data, [0, *range(2, x.dim())], correction=0)
    saved = variance if running else (variance + epsilon).rsqrt()
    weight = None if weight is None else weight.detach().float()
    arguments = data, weight, None, None, mean, (saved + epsilon).rsqrt(), True, epsilon, [True] * 3
    backward = torch.ops.aten.native_batch_norm_backward
    out.register_hook(lambda slope: backward(slope.float(), *arguments)[0].to(x.dtype))
    return out


def as_bits(mask):
    return torch.from_numpy(np.packbits(mask.cpu().numpy(), bitorder="little")).to(mask.device)


def dropout_backward(slope, mask, scale):
    """torch_npu's masks have a bit for each element, so the sample's booleans are packed."""
    mask = as_bits(mask) if mask.device.type == "npu" else mask
    return torch.ops.aten.native_dropout_backward(slope, mask, scale)


ADAPTED = {"native_dropout_backward": dropout_backward}
"""What is called in place of an entry whose samples torch_npu needs in another form."""

NORMS = r"_?native_\w+_norm\w*|_batch_norm_with_update"

DIFFERENCES = (
    Difference(
        "float64 becomes float32",
        "to|double|float_power",
        r"\w+ 0: dtype is torch.float32, not torch.float64",
    ),
    Difference(
        "there is no channels-last format",
        ".*",
        ".*(Only contiguous_format|only supported contiguous)",
    ),
    Difference(
        "GELU is the tanh form",
        "nn.functional.gelu",
        r"\w+ 0: values",
        lambda x, **_: functional.gelu(x, approximate="tanh"),
    ),
    Difference("ties keep their order", "sort", "(forward 1|backward 0): values", stable_sort),
    Difference(
        "ties keep their order",
        "argsort",
        "forward 0: values",
        lambda *arguments, **keywords: stable_sort(*arguments, **keywords).indices,
    ),
    Difference(
        "ties keep their order", "msort", "backward 0: values", lambda x: stable_sort(x, 0).values
    ),
    Difference(
        "off the CPU, PyTorch accumulates with less precision",
        r"nn.functional.linear_cross_entropy.chunked\w*",
        r"backward \d: values",
        compact_cross_entropy,
    ),
    Difference(
        "3-D pooling gives int32 indices",
        ".*max_pool3d",
        "forward 1: dtype is torch.int32, not torch.int64",
    ),
    Difference(
        "pooling gives a mask in place of indices",
        r".*\.max_pool[12]d",
        "forward 1: (dtype is torch.int8|shape is)",
    ),
    Difference(
        "the variance is saved, not its inverse root",
        r"_?native_batch_norm\w*|_batch_norm_with_update",
        "forward 2: values",
        batch_variance,
    ),
    Difference(
        "what was saved is read as the variance",
        r"_?native_batch_norm\w*",
        "backward 0: values",
        batch_norm_gradient,
    ),
    Difference("statistics have other shapes", NORMS, "forward [12]: shape is"),
    Difference("statistics are float32", NORMS, "forward [12]: dtype is torch.float32"),
    Difference(
        "a scale of 1 ignores the mask",
        "native_dropout_backward",
        "forward 0: values",
        lambda slope, mask, scale: slope * scale * (mask | (scale == 1)),
    ),
    Difference(
        "PyTorch's gradient takes the mask's bits for booleans",
        "native_dropout_backward",
        "backward None: The size of tensor a",
    ),
    Difference(
        "PyTorch's gradient takes the mask's bits for booleans",
        "native_dropout_backward",
        "backward 0: values",
        lambda slope, mask, scale: slope * as_bits(mask) * scale,
    ),
    Difference("split points must be on the host", "tensor_split", ".*to be on cpu"),
    # The rest are in op-plugin's derivatives.yaml and its MatmulBackwardKernelNpuOpApi.cpp.
    Difference(
        "the target has no gradient",
        "nn.functional.binary_cross_entropy_with_logits",
        "backward 1: it is NoneType",
    ),
    Difference(
        "the window has no gradient",
        "stft",
        "backward None: .* not differentiable with respect to argument 'window'",
    ),
    Difference(
        "the gradient cannot reshape an empty matrix",
        "matmul|__rmatmul__",
        "backward None: cannot reshape tensor of 0 elements",
    ),
)


def is_same_kind(first, second):
    return (first.output, first.text.split()[0]) == (second.output, second.text.split()[0])


def reason_for(case, mismatch):
    text = f"{'backward' if case.backward else 'forward'} {mismatch.output}: {mismatch.text}"
    for each in DIFFERENCES:
        if not (re.fullmatch(each.entries, case.entry.full_name) and re.match(each.mismatch, text)):
            continue
        remaining = case.mismatches(each.model) if each.model else []
        if not any(x.output is None or is_same_kind(x, mismatch) for x in remaining):
            return each.reason
    return None
