"""What npumux costs a tenant that has the device to itself."""

import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from npumux_protocol.limits import LAUNCHES_A_MESSAGE
from npumux_tools.workloads.live import sizes_for

from .programs.serving import median_seconds
from .rows import Row, duration, interleaved, rate, ratio_row
from .stage import staged

BARE = sys.executable, "-B", "-m", "benchmarks.programs.bare"
CHAINS = {"50 µs": (50e-6, "≤ 1.25"), "500 µs": (500e-6, "≤ 1.034"), "5 ms": (5e-3, "≤ 1.02")}
CHAIN_SECONDS = 0.1


def round_trip() -> list[Row]:
    with staged() as stage:
        echo = partial(stage.number, *BARE, "echo")
        results = interleaved(stage.program("alone").trial("round_trip", 2000), echo, echo)
    return [ratio_row("Launch and sync, over an echo", "≤ 1.5", duration, *results)]


def sustained() -> list[Row]:
    with staged() as stage:
        from_c, from_acl, batched, *bare = map(
            _inverses,
            interleaved(
                partial(stage.number, stage.build("flood")),
                stage.program("alone").trial("sustained", 100_000),
                partial(stage.number, *BARE, "one-way", str(LAUNCHES_A_MESSAGE)),
                *[partial(stage.number, *BARE, "one-way")] * 2,
            ),
        )
    return [
        ratio_row("Tiny operators from C, over one-way", "≥ 0.8", rate, from_c, *bare),
        ratio_row("The same over batched one-way messages", "", rate, from_c, batched),
        ratio_row("Tiny operators from `acl`, over one-way", "≥ 0.35", rate, from_acl, *bare),
    ]


def chains() -> list[Row]:
    sizes, rows = sizes_for([seconds for seconds, _ in CHAINS.values()]), []
    with staged() as stage:
        program = stage.program("alone")
        for size, (name, (seconds, reach)) in zip(sizes, CHAINS.items(), strict=True):
            chain = partial(program.trial, "chain", size, round(CHAIN_SECONDS / seconds))
            results = interleaved(chain(False), chain(True), chain(True), rounds=15)
            rows.append(ratio_row(f"Chain of {name} operators", reach, duration, *results))
    return rows


def copies() -> list[Row]:
    with staged() as stage:
        copy = partial(stage.program("alone").trial, "copy")
        there, back, *plain = map(_inverses, interleaved(*map(copy, (1, 2, None, None))))
    return [
        ratio_row(f"Warm copy of 256 MiB {way}", "≥ 0.9", _bandwidth, each, *plain)
        for way, each in (("to the device", there), ("from it", back))
    ]


def start_up() -> list[Row]:
    ours = Path(sys.executable).with_name("npumux"), "run", "--", "true"
    with staged() as stage:
        run = partial(subprocess.run, env={"NPUMUX_DIR": str(stage.directory)}, check=True)
        commands = ours, *[(sys.executable, "-c", "pass")] * 2
        results = interleaved(
            *(partial(median_seconds, partial(run, each), 3) for each in commands)
        )
    return [ratio_row("`npumux run -- true`, over `python -c pass`", "≤ 5", duration, *results)]


def _inverses(seconds: Sequence[float]) -> list[float]:
    return [1 / each for each in seconds]


def _bandwidth(copies_per_second: float) -> str:
    return f"{copies_per_second / 4:.1f} GiB/s"
