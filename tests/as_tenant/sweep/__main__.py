"""Compares PyTorch's own operator samples on `npu` with the CPU. `make sweep` runs it as a tenant.

Each entry of PyTorch's table is run forward and backward in three dtypes. outcomes.txt holds the
outcome of every sample, and the sweep fails if one changes, even for the better.
"""

import difflib
import gc
import multiprocessing
import os
import re
import tempfile
import warnings
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import click
import torch
import torch_npu  # noqa: F401
from comparison import WIDER, Case
from known_differences import ADAPTED, reason_for
from torch.testing._internal.common_methods_invocations import op_db

OUTCOMES = Path(__file__).with_name("outcomes.txt")
LEFT_OUT = re.compile(r"(linalg|fft|special|signal|sparse)\.|jiterator")
ENTRIES = {each.full_name: each for each in op_db if not LEFT_OUT.match(each.name)}
REFUSAL = re.compile(
    r"100024: npumux has no operator '(\w+)'"
    r"|(acl\w+)GetWorkspaceSize: (?:207000: |161002: \w+: \w+ has dtype)"
)
FALLBACK = "uses torch_npu's CPU fallback"
VERDICTS = ("WRONG", "refused", "differs", "right")
"""From worst to best. In the summary, an entry has the worst verdict of its samples."""
LARGE = 100_000
"""The few samples with more elements than this are slow, so they run only forward in float32."""
ENTRY_TIMEOUT_S = 600


def verdicts(case):
    """Yields a verdict for each thing that is not right about a sample."""
    for mismatch in case.mismatches():
        place = "" if mismatch.output is None else f" in output {mismatch.output}"
        if refusal := REFUSAL.search(mismatch.text):
            yield f"refused ({refusal[refusal.lastindex]})"
        elif reason := reason_for(case, mismatch):
            yield f"differs{place} ({reason})"
        else:
            yield f"WRONG{place} ({mismatch.text:.300} for {case.sample.summary():.300})"


def as_ranges(numbers):
    """Turns 1, 2, 3 and 5 into "1-3,5"."""
    firsts = [each for each in numbers if each - 1 not in numbers]
    lasts = [each for each in numbers if each + 1 not in numbers]
    return ",".join(f"{a}-{b}" if a < b else f"{a}" for a, b in zip(firsts, lasts, strict=True))


def is_large(sample):
    return torch.is_tensor(sample.input) and sample.input.numel() > LARGE


def outcome(entry, dtype, backward):
    """Says how many samples are right, and which have each other verdict."""
    torch.manual_seed(0)
    samples = [*entry.sample_inputs_func(entry, "cpu", dtype, backward)]
    if backward or dtype is not torch.float32:
        samples = [each for each in samples if not is_large(each)]
    right, others = 0, defaultdict(list)
    for number, sample in enumerate(samples):
        case = Case(entry, sample, dtype, backward, ADAPTED.get(entry.name, entry))
        found = dict.fromkeys(verdicts(case))
        right += not found
        for verdict in found:
            others[verdict].append(number)
    parts = (f"{verdict} at {as_ranges(numbers)}" for verdict, numbers in others.items())
    return "; ".join([f"{right} of {len(samples)} right", *parts])


def sweep(name):
    """Returns an entry's lines of outcomes.txt. Dtypes that fare alike share a line."""
    entry, dtypes = ENTRIES[name], defaultdict(list)
    with tempfile.TemporaryFile("w+") as log, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
        for direction, supported in (
            ("forward", entry.supported_dtypes("cpu")),
            ("backward", entry.supported_backward_dtypes("cpu")),
        ):
            for dtype in (each for each in WIDER if each in supported):
                text = outcome(entry, dtype, direction == "backward")
                dtypes[direction, text].append(str(dtype).removeprefix("torch."))
        log.seek(0)
        said = log.read() + "".join(str(each.message) for each in warned)
    lines = [f"{name} | {way} | {' '.join(each)} | {text}" for (way, text), each in dtypes.items()]
    return lines + [f"{name} | {FALLBACK}"] * ("fall back to run on the CPU" in said)


def sweep_all(names):
    """Each entry gets a process of its own, since torch_npu warns of a fallback only once."""
    os.environ["TASK_QUEUE_ENABLE"] = "0"  # A refusal then raises at its call, and does not last.
    gc.freeze()
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        for name, result in [(name, pool.apply_async(sweep, [name])) for name in names]:
            try:
                yield name, result.get(ENTRY_TIMEOUT_S)
            except Exception as error:
                yield name, [f"{name} | WRONG (its process ended with {error!r})"]


def print_summary(lines):
    tally = defaultdict(Counter)
    for _, direction, dtypes, text in (row for x in lines if len(row := x.split(" | ")) == 4):
        for dtype in dtypes.split():
            tally[f"{direction} {dtype}"][next(each for each in VERDICTS if each in text)] += 1
    print(f"{'Entries':18}", *(f"{each.lower():>8}" for each in reversed(VERDICTS)))
    for mode, counts in tally.items():
        print(f"{mode:18}", *(f"{counts[each]:8}" for each in reversed(VERDICTS)))
    print(f"Entries that use the CPU fallback: {sum(each.endswith(FALLBACK) for each in lines)}")


@click.command()
@click.option("--renew", is_flag=True, help="Write the outcomes down, except for wrong ones.")
@click.argument("names", nargs=-1, type=click.Choice([*ENTRIES]), metavar="[ENTRY]...")
def main(renew, names):
    """Sweep the named entries, or all of them."""
    kept = defaultdict(list)
    for line in OUTCOMES.read_text().splitlines():
        kept[line.partition(" | ")[0]].append(line)
    gone = [(name, []) for name in kept if not names and name not in ENTRIES]
    swept, failed = [], False
    for name, lines in chain(gone, sweep_all(names or sorted(ENTRIES))):
        swept += lines
        is_wrong = any("WRONG" in each for each in lines)
        failed |= is_wrong or (lines != kept[name] and not renew)
        for change in difflib.Differ().compare(kept[name], lines):
            if change.startswith(("+", "-")):
                print(change, flush=True)
        if renew and not is_wrong:
            kept[name] = lines
            OUTCOMES.write_text("".join(f"{x}\n" for each in sorted(kept) for x in kept[each]))
    print_summary(swept)
    if failed:
        raise click.ClickException(
            "the outcomes above are wrong or have changed. If a change is meant, run "
            "`make sweep SWEEP=--renew`."
        )


if __name__ == "__main__":
    main()
