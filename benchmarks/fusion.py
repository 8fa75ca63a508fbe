"""What graphs and super kernels save, and what they cost."""

from npumux_tools.daemons import private_daemon

from .rows import Row, interleaved, microseconds, ratio_row
from .trials import python_trial


def super_kernel() -> list[Row]:
    return [
        _row("100 tiny operators fused, over one by one", "≤ 0.33", "fused", "one-by-one"),
        _row("The same with a sync each time", "≤ 0.33", "fused-and-sync", "one-by-one-and-sync"),
    ]


def cache() -> list[Row]:
    return [
        _row("Cache hit of a graph, over its compilation", "≤ 0.10", "hit", "compilation"),
        _row("The same from a new, equal graph", "", "shared-hit", "compilation"),
    ]


def decoder() -> list[Row]:
    return [_row("Decoder block, over NumPy", "≤ 1.15", "decoder", "numpy-decoder")]


def _row(measure: str, reach: str, ours: str, baseline: str) -> Row:
    with private_daemon() as directory:
        trials = (python_trial(directory, "graphs", each) for each in (ours, baseline, baseline))
        return ratio_row(measure, reach, microseconds, *interleaved(*trials))
