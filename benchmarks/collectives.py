"""An all-reduce between two ranks, beside Gloo on the CPU in the same processes."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from .rows import Row, duration, interleaved, ratio_row
from .stage import staged

RANKS = 2
CASES = (("64 MiB", 64 << 20, 5, "≤ 1"), ("4 KiB", 4 << 10, 300, "≤ 2"))
"""Each has a name, a size, the repeats of a trial, and a target."""


def measure() -> list[Row]:
    rows = []
    with staged("--devices", str(RANKS)) as stage, ThreadPoolExecutor(RANKS) as pool:
        store = stage.directory / "store"
        start = partial(stage.program, "all_reduce", store, RANKS, env={"GLOO_SOCKET_IFNAME": "lo"})
        ranks = [*pool.map(start, range(RANKS))]

        def slowest(*call: object) -> float:
            return float(max(pool.map(lambda rank: rank.ask("all_reduce", *call), ranks)))

        for name, size, repeats, target in CASES:
            trials = [partial(slowest, each, size, repeats) for each in ("npu", "cpu", "cpu")]
            interleaved(*trials[:2], rounds=1)  # Connects, and touches the pages.
            label = f"An all-reduce of {name} between {RANKS} ranks, over Gloo"
            rows.append(ratio_row(label, target, duration, *interleaved(*trials)))
    return rows
