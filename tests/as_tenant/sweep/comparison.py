"""Runs one of PyTorch's operator samples on the CPU and on the device, and lists what differs."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import torch
from torch.testing._internal.opinfo.core import OpInfo, SampleInput
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

WIDER = {torch.float32: torch.float64, torch.float16: torch.float32, torch.bfloat16: torch.float32}
"""The dtypes that are swept, and the dtype in which a result of each gets its reference."""

ROUNDINGS = {torch.float32: 16, torch.float16: 4, torch.bfloat16: 4}
"""The error that is allowed, in epsilons. Half precision rounds once for each operator, since it
is computed in float32. float32 also rounds at each step within an operator."""

NUDGES = 4
"""On how many neighbouring inputs the CPU's own error is measured. On one it may be lucky."""


class Mismatch(NamedTuple):
    output: int | None
    """Which result or gradient differs, or None if the device raised."""
    text: str


class Case(NamedTuple):
    entry: OpInfo
    sample: SampleInput
    dtype: torch.dtype
    backward: bool
    function: Callable
    """What is called with the sample: the entry, or something in its place."""

    def run(self, device, wide=None, nudge=0):
        """Returns the results or the gradients, on the host.

        The inputs are first shrunk by `nudge` epsilons, and cast to the dtype `wide`.
        """
        dtypes = dict.fromkeys(WIDER, wide) if wide else {}
        arguments, keywords = tree_map(
            partial(moved, device=device, dtypes=dtypes, nudge=nudge),
            ((self.sample.input, *self.sample.args), self.sample.kwargs),
            is_leaf=lambda each: type(each) is torch.Size,
        )
        results = tree_leaves(self.function(*arguments, **keywords))
        if self.backward:
            inputs, outputs = (
                [each for each in side if getattr(each, "requires_grad", False)]
                for side in (tree_leaves((arguments, keywords)), results)
            )
            slopes = [*map(slope, outputs)]
            results = outputs and torch.autograd.grad(outputs, inputs, slopes, allow_unused=True)
        return [
            each.detach().cpu().to_dense() if torch.is_tensor(each) else each for each in results
        ]

    def mismatches(self, model=None):
        """Compares the device with the CPU, which computes the model if one is given."""
        on_cpu = self._replace(function=model or self.function)
        expected = on_cpu.run("cpu")
        try:
            actual = self.run("npu")
        except Exception as error:
            return [Mismatch(None, " ".join(str(error).split()))]
        if len(actual) != len(expected):
            return [Mismatch(None, f"there are {len(actual)} outputs, not {len(expected)}")]
        rerun = cache(partial(on_cpu.run, "cpu"))
        found = [
            Mismatch(index, text)
            for index, pair in enumerate(zip(actual, expected, strict=True))
            for text in differences(*pair, self.dtype, lambda at=index, **how: rerun(**how)[at])
        ]
        others = [each for each in found if not each.text.startswith("values")]
        return others if found != others and self.has_arbitrary_values() else found

    def has_arbitrary_values(self):
        """Whether the results are random or uninitialised, so that only their form can agree."""
        with Draws() as draws:
            self._replace(backward=False).run("cpu")
        return (
            draws.happened or self.entry.has_nondeterministic_output or "empty" in self.entry.name
        )


class Draws(TorchDispatchMode):
    """Notices whether random numbers are drawn."""

    happened = False

    def __torch_dispatch__(self, function, _, arguments=(), keywords=None):
        before = torch.get_rng_state()
        result = function(*arguments, **keywords or {})
        self.happened |= not before.equal(torch.get_rng_state())
        return result


def moved(value, device, dtypes, nudge):
    """Copies an argument to a device. A view stays a view, with its strides and its offset."""
    if isinstance(value, str | torch.device) and str(value) == "cpu":
        return device
    if isinstance(value, torch.dtype):
        return dtypes.get(value, value)
    if not torch.is_tensor(value):
        return value
    size = value.untyped_storage().nbytes() // value.itemsize
    whole = value.detach().as_strided([size], [1], 0)
    if nudge and value.is_floating_point():
        whole = whole * (1 - nudge * torch.finfo(value.dtype).eps)
    whole = whole.to(device, dtypes.get(value.dtype), copy=True)
    view = whole.as_strided(value.shape, value.stride(), value.storage_offset())
    return view.requires_grad_(value.requires_grad)


def slope(output):
    """An output's gradient: uneven multiples of 1/16, which every dtype holds exactly."""
    steps = (torch.arange(output.numel()) * 7 % 31 - 15.5) * 2 / 16
    return steps.view(output.shape).to(output.dtype).to(output.device)


def differences(actual, expected, dtype, rerun):
    """Yields each way in which one output differs. Another dtype or shape hides no wrong value."""
    if not (torch.is_tensor(actual) and torch.is_tensor(expected)):
        if type(actual) is not type(expected):
            yield f"it is {type(actual).__name__}, not {type(expected).__name__}"
        elif actual != expected:
            yield f"it is {actual}, not {expected}"
        return
    if actual.dtype != expected.dtype:
        yield f"dtype is {actual.dtype}, not {expected.dtype}"
    if actual.shape != expected.shape:
        yield f"shape is {[*actual.shape]}, not {[*expected.shape]}"
    if actual.numel() != expected.numel():
        return
    if expected.is_floating_point() or expected.is_complex():
        dtypes = WIDER.keys() & {dtype, expected.dtype}
        tolerance = max(ROUNDINGS[each] * torch.finfo(each).eps for each in dtypes)
        ratio = excess(actual, expected, tolerance, rerun)
        if ratio > 1:
            yield f"values are off by {ratio:.3g} times what is allowed"
    elif not actual.flatten().long().equal(expected.flatten().long()):
        yield "values are not equal"


def reals(tensor):
    parts = torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
    return parts.flatten().double()


def excess(actual, expected, tolerance, rerun):
    """Returns the device's largest error, as a multiple of the error that is allowed.

    An element is right if it is within the tolerance of the CPU's. Otherwise its error is measured
    from the reference. It may be twice the CPU's own largest error, plus the tolerance of its size
    and of a typical element's, because a sum that cancels keeps the errors of its terms.
    """
    wide = WIDER.get(expected.dtype, torch.float64)
    actual, expected = reals(actual), reals(expected)
    is_right = actual.isclose(expected, tolerance, 0, equal_nan=True)
    if is_right.all():
        return 0
    reference = reals(rerun(nudge=0, wide=wide))
    is_right |= actual.isclose(reference, 0, 0, equal_nan=True)
    sizes = reference.abs().nan_to_num(0, 0)
    typical = sizes[sizes > 0].median().nan_to_num(0)
    error = (actual - reference).abs()
    ratio = torch.inf
    for nudge in range(NUDGES):
        narrow, exact = reals(rerun(nudge=nudge)), reals(rerun(nudge=nudge, wide=wide))
        cpu_errors = (narrow - exact).abs().nan_to_num(0, 0)
        ratios = error / (2 * cpu_errors.max() + tolerance * (sizes + typical))
        ratio = min(ratio, ratios.nan_to_num(torch.inf).masked_fill(is_right, 0).max().item())
        if ratio <= 1:
            break
    return ratio
