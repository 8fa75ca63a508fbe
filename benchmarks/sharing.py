"""An urgent service beside a batch job: what each loses to the other."""

from statistics import fmean, quantiles
from typing import NamedTuple

from npumux_tools.client import Client

from .rows import Row, interleaved, microseconds, ratio_row
from .stage import Stage, calibrate, staged

COMMAND_SECONDS = 0.00009
"""Back to back in NumPy. Ten of them on a device that has been idle take about 2 ms."""
PRODUCT_SECONDS = 0.2
LOAD = 0.2
TRIAL_SECONDS = 4.0
QUEUED_PRODUCTS = 3


class Trial(NamedTuple):
    latencies: list[float]
    products_per_second: float = 0
    service_share: float = 0


def measure() -> list[Row]:
    with staged(calibrate(COMMAND_SECONDS, PRODUCT_SECONDS)) as stage:
        period = fmean(stage.latencies(1.0, 0.01)) / LOAD

        def service_alone() -> Trial:
            return Trial(stage.latencies(TRIAL_SECONDS, period))

        def batch_alone() -> Trial:
            return Trial([], stage.throughput(TRIAL_SECONDS / 2, QUEUED_PRODUCTS))

        def together() -> Trial:
            before = _service_seconds(stage)
            results = stage.together(TRIAL_SECONDS, period, QUEUED_PRODUCTS)
            return Trial(*results, (_service_seconds(stage) - before) / TRIAL_SECONDS)

        shared, alone, again, batch = interleaved(
            together, service_alone, service_alone, batch_alone
        )

    def latency_row(percent: int, reach: str) -> Row:
        series = (
            [quantiles(trial.latencies, n=100)[percent - 1] for trial in trials]
            for trials in (shared, alone, again)
        )
        return ratio_row(f"Urgent request beside batch, P{percent}", reach, microseconds, *series)

    got = [trial.products_per_second for trial in shared]
    left_over = [
        solo.products_per_second * (1 - trial.service_share)
        for solo, trial in zip(batch, shared, strict=True)
    ]
    return [
        latency_row(50, "≤ 1.15"),
        latency_row(99, "≤ 1.35"),
        ratio_row("Batch throughput, of what is left", "≥ 0.85", "{:.2f}/s".format, got, left_over),
    ]


def _service_seconds(stage: Stage) -> float:
    with Client(stage.directory) as client:
        return next(each.device_seconds for each in client.status()[1] if each.name == "service")
