"""Two tenants under the `share` policy, measured by their own clocks and not by the daemon's.

A tenant's share is the products that it finishes each second, over what a deep queue finishes when
it has the device to itself. So time that is lost in switching counts against us.
"""

import time
from contextlib import ExitStack
from functools import partial
from statistics import median

from npumux_tools.workloads.live import sizes_for

from .rows import Row, interleaved, rate, ratio_row, steps_per_second, value_row
from .stage import Program, Stage, staged

COMMAND_SECONDS = 0.001
TRIAL_SECONDS = 1.5
WEIGHTS = (50, 75, 90)
GROUP = 20
"""A deep queue holds four groups of this many products."""

Load = tuple[Program, bool]
"""A tenant, and whether it synchronises after each product."""


def measure() -> list[Row]:
    (size,) = sizes_for([COMMAND_SECONDS])
    with staged("--policy", "share") as stage:
        pairs = {
            weight: [stage.program("jobs", weight=each) for each in (weight, 100 - weight)]
            for weight in WEIGHTS
        }
        large, small = pairs[75]
        full, again, alone, deep, *mixed = interleaved(
            *[partial(_rates, size, (large, False))] * 2,
            partial(_rates, size, (large, True)),
            partial(_rates, size, (large, False), (small, False)),
            *(partial(_rates, size, (one, True), (other, False)) for one, other in pairs.values()),
        )
        held = [_held_percent(stage, size, *pair) for pair in pairs.values()]
    whole, whole_again = ([each for (each,) in series] for series in (full, again))
    most = 100 * median(own / total for (own,), total in zip(alone, whole, strict=True))
    rows = [
        value_row(
            "Weights 75 and 25, deep queues: the larger part of the work, %",
            "73-77",
            [100 * each[0] / sum(each) for each in deep],
            "",
        ),
        ratio_row(
            "Their throughput, over one tenant's",
            "≥ 0.98",
            rate,
            [*map(sum, deep)],
            whole,
            whole_again,
        ),
    ]
    for weight, rates, percent in zip(WEIGHTS, mixed, held, strict=True):
        share, throughput = _syncing_rows(weight, most, rates, whole)
        share.detail += f"; {percent:.0f}% by the daemon's clock"
        rows += share, throughput
    return rows


def _held_percent(stage: Stage, size: int, syncing: Program, deep: Program) -> float:
    """The part of the time for which the synchronising tenant holds the device."""

    def held_seconds() -> float:
        return stage.tenants()[syncing.process.pid].device_seconds

    with deep.running("products", size, 4, GROUP), syncing.running("synchronous_products", size):
        before, start = held_seconds(), time.monotonic()
        time.sleep(TRIAL_SECONDS)
        return 100 * (held_seconds() - before) / (time.monotonic() - start)


def _syncing_rows(
    weight: int, alone: float, rates: list[list[float]], whole: list[float]
) -> list[Row]:
    shares = [100 * each[0] / total for each, total in zip(rates, whole, strict=True)]
    target = f"≥ {min(weight, 0.95 * alone) - 2:.0f}"
    name = f"Weight {weight}, a sync after each 1 ms command: its share, %"
    return [
        value_row(name, target, shares, f"{alone:.0f}% alone"),
        ratio_row(
            "Both tenants' throughput, over one's", "≥ 0.95", rate, [*map(sum, rates)], whole
        ),
    ]


def _rates(size: int, *loads: Load) -> list[float]:
    """The products that each tenant finishes a second, while all of them run."""
    with ExitStack() as running:
        ends = [
            running.enter_context(
                program.running("synchronous_products", size)
                if syncs
                else program.running("products", size, 4, GROUP)
            )
            for program, syncs in reversed(loads)
        ]
        start = time.monotonic() + 0.1
        time.sleep(TRIAL_SECONDS)
        end = time.monotonic()
    return [
        steps_per_second([at for at in times if start <= at <= end]) * (1 if syncs else GROUP)
        for times, (_, syncs) in zip(reversed(ends), loads, strict=True)
    ]
