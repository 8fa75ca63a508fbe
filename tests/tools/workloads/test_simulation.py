import json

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


@pytest.mark.parametrize("load", [0.3, 0.6])
def test_the_mean_wait_is_that_of_an_m_d_1_queue(write, load):
    tenant = POISSON.format(name="a", priority=0, rate=1000 * load, ms=1)
    (run,) = simulate(write(f'duration = "{100 / load:.0f}s"{tenant}'))
    assert run["a"]["mean_seconds"] * 1000 - 1 == pytest.approx(load / (1 - load) / 2, rel=0.03)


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


def test_the_manuals_workload_meets_its_expectations(write):
    manual = (EXAMPLES.parents[1] / "docs" / "guides" / "workloads.md").read_text()
    result = invoke(write(manual.split("```")[1].removeprefix("toml")), "--simulate")
    assert (result.exit_code, result.output.count("met ")) == (0, 2)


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
    for text in ("none", "share", "$a^$", "latency, ms", "100.0%"):
        assert f"<!-- {text} -->" in (tmp_path / plot).read_text()
    events = json.loads((tmp_path / trace).read_text())["traceEvents"]
    names = [each["args"]["name"] for each in events if each["name"] == "process_name"]
    assert names == ["none $a^$", "share $a^$"]
    assert [each["dur"] for each in events if each.get("cat") == "run"] == [4000] * 50
