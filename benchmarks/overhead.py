"""What the path of a command costs when a tenant has the device to itself."""

from npumux_tools.daemons import private_daemon

from .rows import Row, interleaved, microseconds, ratio_row
from .stage import calibrate
from .trials import build, python_trial, trial


def round_trip() -> list[Row]:
    with private_daemon() as directory:
        echo = python_trial(directory, "bare", "echo")
        results = interleaved(python_trial(directory, "tenant", "round-trip"), echo, echo)
    return [ratio_row("Launch and sync, over an echo", "≤ 2.0", microseconds, *results)]


def sustained() -> list[Row]:
    with private_daemon() as directory:
        program = build(directory, "flood")
        results = interleaved(
            trial(directory, str(program)), python_trial(directory, "bare", "one-way")
        )
    rates = ([1 / seconds for seconds in series] for series in results)
    return [ratio_row("Tiny operators from C, over one-way", "≥ 0.3", "{:,.0f}/s".format, *rates)]


def chain() -> list[Row]:
    size = str(calibrate(0.0005, 0.0005).service)
    with private_daemon() as directory:
        plain = python_trial(directory, "tenant", "numpy-chain", size)
        results = interleaved(python_trial(directory, "tenant", "chain", size), plain, plain)
    return [ratio_row("Chain of 500 µs operators, over NumPy", "≤ 1.10", microseconds, *results)]
