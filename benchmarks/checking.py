"""What `npumux check` costs the program that it checks, the daemon, and other tenants."""

from functools import partial

from npumux_tools.check.command import checking_variables

from .footprint import daemon_process, rss_mebibytes
from .rows import Row, duration, interleaved, rate, ratio_row, value_row
from .stage import Program, Stage, staged

STEPS = 8
SHORT_RUN = 20
"""The steps after which the daemon's memory is first read. The long run is ten times as many."""


def measure() -> list[Row]:
    with staged() as stage, staged() as untouched:
        plain = stage.program("training").trial("train", STEPS)
        checked = _checked_training(stage).trial("train", STEPS)
        interleaved(plain, checked, rounds=1)  # Loads and compiles.
        times = interleaved(checked, plain, plain)
        beside, alone = (partial(each.number, each.build("flood")) for each in (stage, untouched))
        rates = ([1 / each for each in row] for row in interleaved(beside, alone, alone))
    return [
        ratio_row("A training step under check, over without", "≤ 2", duration, *times),
        _growth(),
        ratio_row("Unchecked launches beside a checked tenant, over alone", "≥ 0.95", rate, *rates),
    ]


def _checked_training(stage: Stage) -> Program:
    return stage.program("training", env=checking_variables(stage.environment(), overflow=False))


def _growth() -> Row:
    with staged() as stage:
        program, process = _checked_training(stage), daemon_process()
        program.ask("train", SHORT_RUN)
        first = rss_mebibytes(process)
        program.ask("train", 9 * SHORT_RUN)
        last = rss_mebibytes(process)
    measure = "Daemon's growth over a checked run ten times as long, MiB"
    return value_row(measure, "≤ 2", [last - first], f"RSS from {first:.1f} to {last:.1f} MiB")
