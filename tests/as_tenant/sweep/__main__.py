"""Runs PyTorch's own operator samples on `npu`, and compares each with the CPU. Run it as a tenant.

torch_npu gives up on a process after one failed launch, so each entry gets a process of its own.
"""

import multiprocessing
import os
import random
import re
import tempfile
import warnings
from collections import defaultdict
from functools import partial

import click
import torch
import torch_npu  # noqa: F401
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

ON_DEVICE, FALLBACK, DIFFERS, REFUSED, WRONG = VERDICTS = (
    "right on the device",
    "right through torch_npu's CPU fallback",
    "a difference of torch_npu's own",
    "refused by name",
    "wrong",
)
"""An entry gets the worst verdict of its samples."""

LEFT_OUT = re.compile(r"(linalg|fft|special|signal|sparse)\.|jiterator")
OUR_REFUSAL = re.compile(r"acl\w+: (207000|100024|161002): .*(npumux|not support|dtype).*")
TOLERANCES = {"float32": 2e-4, "float16": 2e-2, "bfloat16": 1e-1, "int64": 1e-5, "bool": 1e-5}

DIFFERENCES = {
    "float64 becomes float32": "(to|double|float_power): .*float32 != torch.float64",
    "there is no channels-last format": ".*: .*(Only contiguous_format|only supported contiguous)",
    "GELU is always the tanh approximation": r"nn.functional.gelu: .*difference: 0\.000.*'none'",
    "3-D pooling gives int32 indices": r".*max_pool3d: .*int32 != torch.int64.*item \[1\]",
    "pooling gives a mask, not indices": r".*\.max_pool[12]d: .*'shape'.*item \[1\]",
    "saved statistics have other shapes": r"_?native_\w+_norm\w*: .*'shape'.*item \[1\]",
    "dropout's mask is bits": "native_dropout_backward: ",
    "split points must be on the host": "tensor_split: .*to be on cpu",
}
"""What torch_npu does before any operator is called, and the pattern of `entry: detail` for it."""


class Draws(TorchDispatchMode):
    """Notices random numbers, which the device draws differently."""

    happened = False

    def __torch_dispatch__(self, function, _, arguments=(), keywords=None):
        if torch.Tag.nondeterministic_seeded not in function.tags:
            return function(*arguments, **keywords or {})
        before = torch.get_rng_state()
        result = function(*arguments, **keywords or {})
        self.happened |= not before.equal(torch.get_rng_state())
        return result


def moved(device, value):
    """A view stays a view, with its strides and its offset."""
    if not torch.is_tensor(value):
        return device if isinstance(value, str | torch.device) and str(value) == "cpu" else value
    whole = value.detach().as_strided([value.untyped_storage().nbytes() // value.itemsize], [1], 0)
    view = whole.to(device, copy=True).as_strided(
        value.shape, value.stride(), value.storage_offset()
    )
    return view.requires_grad_(value.requires_grad)


def outcome(entry, sample, device, backward):
    given = (sample.input, *sample.args), sample.kwargs
    arguments, keywords = tree_map(
        partial(moved, device), given, is_leaf=lambda x: type(x) is torch.Size
    )
    results = tree_leaves(entry(*arguments, **keywords))
    if backward:
        inputs, outputs = (
            [each for each in side if getattr(each, "requires_grad", False)]
            for side in (tree_leaves((arguments, keywords)), results)
        )
        slopes = [torch.arange(x.numel()).cos().view(x.shape).to(x) for x in outputs]
        results = outputs and torch.autograd.grad(outputs, inputs, slopes, allow_unused=True)
    return [each.detach().cpu() if torch.is_tensor(each) else each for each in results]


def judge_sample(entry, sample, dtype, backward):
    with Draws() as draws:  # Some gradients get lost under a dispatch mode.
        outcome(entry, sample, "cpu", backward=False)
    expected = outcome(entry, sample, "cpu", backward)
    try:
        actual = outcome(entry, sample, "npu", backward)
    except Exception as error:
        refusal = OUR_REFUSAL.search(str(error))
        return (REFUSED, refusal[0]) if refusal else differing(entry, sample, error)
    if draws.happened or entry.has_nondeterministic_output or "empty" in entry.name:
        actual, expected = ([each.shape for each in side] for side in (actual, expected))
    tolerance = TOLERANCES[str(dtype).removeprefix("torch.")]
    try:
        torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    except (AssertionError, TypeError) as error:
        return differing(entry, sample, error)
    return ON_DEVICE, ""


def differing(entry, sample, error):
    detail = f"{' '.join(str(error).split()):.400} for {sample.summary():.300}"
    for reason, pattern in DIFFERENCES.items():
        if re.match(pattern, f"{entry.full_name}: {detail}"):
            return DIFFERS, reason
    return WRONG, detail


def judge(place, dtype, backward):
    entry, worst = op_db[place], (ON_DEVICE, "")
    torch.manual_seed(0)
    with tempfile.TemporaryFile("w+") as log, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
        for sample in entry.sample_inputs("cpu", dtype, requires_grad=backward):
            verdict = judge_sample(entry, sample, dtype, backward)
            worst = max(worst, verdict, key=lambda each: VERDICTS.index(each[0]))
            if verdict[0] != ON_DEVICE and not is_usable():
                break
        log.seek(0)
        said = log.read() + "".join(str(each.message) for each in warned)
    if worst[0] == ON_DEVICE and "fall back to run on the CPU" in said:
        worst = FALLBACK, ""
    return entry.full_name, *worst


def is_usable():
    try:
        return torch.ones(1, device="npu").add(1).item() == 2
    except RuntimeError:
        return False


@click.command()
@click.option("--dtype", default="float32", type=click.Choice([*TOLERANCES]))
@click.option("--backward", is_flag=True, help="Compare gradients.")
@click.option("--part", type=int, help="Only this many entries, chosen with a fixed seed.")
@click.argument("names", nargs=-1)
def main(dtype, backward, part, names):
    dtype = getattr(torch, dtype)
    places = [
        place
        for place, entry in enumerate(op_db)
        if dtype in (entry.supported_backward_dtypes if backward else entry.supported_dtypes)("cpu")
        and not LEFT_OUT.match(entry.name)
        and (not names or entry.full_name in names)
    ]
    places = sorted(random.Random(0).sample(places, part)) if part else places
    tally = defaultdict(list)
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        results = pool.imap(partial(judge, dtype=dtype, backward=backward), places)
        for _ in places:
            name, verdict, detail = results.next(timeout=300)
            tally[verdict].append(name)
            if verdict != ON_DEVICE:
                print(f"{name}: {verdict}: {detail}".removesuffix(": "), flush=True)
    for verdict in VERDICTS:
        print(f"{len(tally[verdict]):4} {len(tally[verdict]) / len(places):4.0%} {verdict}")
    raise SystemExit(bool(tally[WRONG]))


if __name__ == "__main__":
    main()
