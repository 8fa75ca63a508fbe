import json
from math import exp

import pytest

from rig.workloads import EXAMPLES, invoke, simulate

POISSON = """
[[tenants]]
name = "{name}"
priority = {priority}
arrivals = {{ poisson = "{rate}/s" }}
request = {{ duration = "{ms}ms" }}
"""
PERIODIC = """
duration = "100ms"
[[tenants]]
name = "a"
arrivals = { every = "10ms" }
request = { duration = "4ms", repeat = 3 }
"""


@pytest.mark.parametrize(
    ("load", "work", "mean_square_ms"),
    [
        (0.3, 'duration = "1ms"', 1),
        (0.6, 'duration = "1ms"', 1),
        (0.5, 'duration = { exponential = "1ms" }', 2),
        (0.5, 'duration = { uniform = ["0.5ms", "1.5ms"] }', 1 + 1 / 12),
        (0.5, 'duration = { lognormal = "882.497us", sigma = 0.5 }', exp(0.25)),
        (0.5, 'duration = "500us", repeat = { choice = [1, 1, 4] }', 1.5),
    ],
)
def test_the_mean_wait_is_that_of_an_m_g_1_queue(write, load, work, mean_square_ms):
    """Each request takes 1 ms on average. The formula is Pollaczek and Khinchine's."""
    tenant = POISSON.format(name="a", priority=0, rate=1000 * load, ms=1)
    text = f'duration = "{100 / load:.0f}s"' + tenant.replace('duration = "1ms"', work)
    (run,) = simulate(write(text))
    wait = load * mean_square_ms / (1 - load) / 2
    assert run["a"]["mean_seconds"] * 1000 - 1 == pytest.approx(wait, rel=0.03)


def test_the_mean_waits_are_those_of_preemptive_priority(write):
    classes = {"high": (300, 1), "middle": (100, 2), "low": (50, 3)}
    tenants = (
        POISSON.format(name=name, priority=-rank, rate=rate, ms=ms)
        for rank, (name, (rate, ms)) in enumerate(classes.items())
    )
    (run,) = simulate(write('duration = "400s"' + "".join(tenants)))
    above = residual = 0
    for name, (rate, ms) in classes.items():
        load = above + rate / 1000 * ms
        residual += rate / 1000 * ms**2 / 2
        wait = ms / (1 - above) + residual / (1 - above) / (1 - load) - ms
        assert run[name]["mean_seconds"] * 1000 - ms == pytest.approx(wait, rel=0.03)
        above = load


def test_the_urgent_wait_is_that_of_priority_without_preemption(write):
    """At level 2 a request of one command is never interrupted. The formula is Cobham's."""
    text = 'duration = "50s"\ndevices = { preempt = 2 }'
    text += POISSON.format(name="high", priority=1, rate=200, ms=1)
    (run,) = simulate(write(text + POISSON.format(name="low", priority=0, rate=150, ms=2)))
    residual = (0.2 * 1**2 + 0.15 * 2**2) / 2
    assert run["high"]["mean_seconds"] * 1000 - 1 == pytest.approx(residual / 0.8, rel=0.03)


def test_latency_counts_from_the_planned_arrival(write):
    (run,) = simulate(write(PERIODIC))
    # Request n is planned at 10n ms, and ends at 12(n + 1).
    got = [run["a"][key] for key in ("finished", "unfinished", "p99_seconds", "share")]
    assert got == [8, 2, 0.026, 1]
    assert (run["a"]["p50_seconds"], run["a"]["worst_seconds"]) == (0.018, 0.026)


def test_a_starved_tenant_fails_its_limit(write):
    hog = '[[tenants]]\nname = "hog"\npriority = 1\nstart = "15ms"\nrequest = { duration = "1s" }'
    result = invoke(write(PERIODIC + 'expect = { p99 = "50ms" }\n' + hog), "--simulate")
    assert result.exit_code == 1
    assert "FAILED a: p99 50.0 ms, got 90.0 ms" in result.output


def test_a_closed_loop_thinks_between_requests(write):
    text = PERIODIC.replace('every = "10ms"', 'clients = 1, think = "8ms"')
    (run,) = simulate(write(text))
    assert (run["a"]["finished"], run["a"]["share"]) == (5, pytest.approx(0.6))


def test_a_seed_decides_everything():
    first, again, other = (
        simulate(EXAMPLES / "noisy-neighbour.toml", "--seed", seed) for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_each_example_meets_its_expectations(path):
    result = invoke(path, "--simulate")
    assert result.exit_code == 0, result.output


def test_urgent_work_is_as_fast_as_alone():
    none, priority = simulate(EXAMPLES / "urgent.toml", "--policy", "none,priority")
    assert none["urgent"]["p99_slowdown"] == pytest.approx(1.9, abs=0.1)
    assert priority["urgent"]["p99_slowdown"] == 1


def test_each_level_takes_the_device_back_sooner():
    runs = simulate(EXAMPLES / "levels.toml", "--policy", "priority/1,priority/2,priority/3")
    waits_ms = [run["probe"]["p99_seconds"] * 1000 for run in runs]
    assert waits_ms == pytest.approx([8 * 0.5, 0.5, 0], abs=0.03)


def test_it_draws_and_traces_each_policy(write, tmp_path):
    path, plot, trace = write(PERIODIC.replace('"a"', '"$a^$"')), "plot.svg", "trace.json"
    flags = "--policy", "none,share", "--plot", tmp_path / plot, "--trace", tmp_path / trace
    assert invoke(path, "--simulate", *flags).exit_code == 0
    covered = "device 0, from 0 to 37.5 ms of 100 ms"
    for text in ("none", "share", "$a^$", "latency, ms", "100.0%", covered):
        assert f"<!-- {text} -->" in (tmp_path / plot).read_text()
    events = json.loads((tmp_path / trace).read_text())["traceEvents"]
    names = [each["args"]["name"] for each in events if each["name"] == "process_name"]
    assert names == ["none $a^$", "share $a^$"]
    assert [each["dur"] for each in events if each.get("cat") == "run"] == [4000] * 50
