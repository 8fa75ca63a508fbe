"""No expectation passes on a run that does not support it."""

import numpy as np
import pytest

from npumux_tools.workloads.latencies import EXACT_VALUES, Recorder
from rig.workloads import invoke, simulate, tenant


def judged(write, text):
    result = invoke(write(text), "--simulate")
    return result.exit_code, result.stdout


def test_a_deadline_counts_from_the_arrival(write):
    """Request n comes at 50n ms and ends at 80(n + 1), so only the first is in time."""
    keys = {"arrivals": '{ every = "50ms" }', "request": '{ duration = "80ms" }'}
    text = 'duration = "1s"' + tenant(deadline='"100ms"', expect="{ max_misses = 0 }", **keys)
    status, output = judged(write, text)
    # Of 20 requests, the last two are not yet late when the run ends.
    assert (status, "FAILED a: max_misses 0, got 17" in output) == (1, True)


@pytest.mark.parametrize(
    ("key", "needed"), [("p50", 10), ("mean", 10), ("p99", 100), ('"p99.9"', 1000)]
)
def test_an_expectation_needs_enough_requests(write, key, needed):
    table = tenant(expect=f'{{ {key} = "1ms" }}')
    assert judged(write, f'duration = "{needed}ms"{table}')[0] == 0
    status, output = judged(write, f'duration = "{needed - 1}ms"{table}')
    assert status == 1
    assert f"but it needs {needed:,} requests and rests on {needed - 1}" in output


def test_misses_cannot_be_expected_without_a_deadline(write):
    status, output = judged(write, tenant(expect="{ max_misses = 0 }"))
    assert (status, "it has no deadline" in output) == (1, True)


@pytest.mark.parametrize(
    ("tenants", "every", "is_growing"),
    [("a", "990us", True), ("a", "1ms", False), ("ab", "1.8ms", True), ("ab", "2.1ms", False)],
)
def test_a_growing_queue_fails_a_limit_that_it_has_not_yet_reached(
    write, tenants, every, is_growing
):
    keys = {"arrivals": f'{{ every = "{every}" }}', "expect": '{ p99 = "1s" }'}
    text = 'duration = "500ms"' + "".join(tenant(name, **keys) for name in tenants)
    status, output = judged(write, text)
    assert (status, "its queue is still growing" in output) == (is_growing, is_growing)


def test_unfinished_requests_cannot_hide_a_delay(write):
    """The first request takes 400 ms. The last 30 are starved, for up to 300 ms."""
    write("at\n0\n" + "".join(f"{500 + 10 * n}\n" for n in range(50)), "log.csv")
    text = 'duration = "1s"' + tenant(arrivals='{ csv = "log.csv", unit = "ms" }')
    hog = {"request": '{ duration = "399ms" }', "arrivals": '{ every = "700ms" }'}
    (run,) = simulate(write(text + tenant("hog", priority=1, **hog)))
    assert (run["a"]["finished"], run["a"]["p50_seconds"]) == (21, 0.06)


@pytest.mark.parametrize(("rate", "status"), [("1000/s", 0), ("1001/s", 1)])
def test_a_rate_can_be_expected(write, rate, status):
    text = 'duration = "1s"' + tenant(expect=f'{{ min_rate = "{rate}" }}')
    assert judged(write, text)[0] == status


def test_many_latencies_are_kept_in_few_values_and_never_understated():
    latencies = np.random.default_rng(0).integers(10**6, 10**7, 4 * EXACT_VALUES)
    recorder = Recorder(0, 10**9, None)
    for latency in latencies.tolist():
        recorder.finished(0, latency)
    kept = recorder.close().finished
    assert len(kept.values) <= 9001
    assert (len(kept), kept.worst, kept.total) == (len(latencies), latencies.max(), latencies.sum())
    for percent in (1, 50, 99.9):
        exact = np.percentile(latencies, percent, method="inverted_cdf")
        assert exact <= kept.percentile(percent) <= exact * 1.001
