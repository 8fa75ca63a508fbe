"""What graphs and super kernels save, and what they cost."""

from .rows import Row, duration, interleaved, ratio_row
from .stage import staged

COMPILATION = "compiling", True, False
ROWS = [
    (
        "100 tiny operators fused, over one by one",
        "≤ 0.33",
        ("tiny", True, 20),
        ("tiny", False, 20),
    ),
    ("The same with a sync each time", "≤ 0.33", ("tiny", True, 1), ("tiny", False, 1)),
    ("Cache hit of a graph, over compiling it", "≤ 0.10", ("compiling", False, False), COMPILATION),
    ("The same from a new, equal graph", "", ("compiling", False, True), COMPILATION),
    ("Decoder block, over NumPy", "≤ 1.15", ("block_on_device",), ("block_in_numpy",)),
]


def measure() -> list[Row]:
    with staged() as stage:
        trial = stage.program("graphs").trial
        return [
            ratio_row(name, reach, duration, *interleaved(trial(*ours), *[trial(*baseline)] * 2))
            for name, reach, ours, baseline in ROWS
        ]
