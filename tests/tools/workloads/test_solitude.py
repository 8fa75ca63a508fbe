"""Skipping the scheduler for a tenant that is alone changes no result."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npumux_tools.workloads.mix import Mix
from npumux_tools.workloads.report import as_json
from npumux_tools.workloads.simulator.simulation import simulate
from npumux_tools.workloads.spec import Workload
from npumuxd.scheduler.scheduler import Scheduler
from rig.workloads import kernel_details

# Round numbers make events coincide, which is where an order could differ.
STEPS = st.sampled_from(
    [
        {"duration": "5ms"},
        {"duration": "2ms", "repeat": 10},
        {"duration": {"exponential": "8ms"}},
        {"duration": "5ms", "priority": 2},
        {"profile": "p.csv"},
        {"profile": "p.csv", "repeat": {"uniform": [1, 4]}},
        {"collective": "5ms"},
    ]
)
ARRIVING = st.fixed_dictionaries(
    {
        "arrivals": st.sampled_from(
            [{"every": "20ms"}, {"every": "600ms"}, {"poisson": "2/s"}, {"poisson": "30/s"}]
        ),
        "replicas": st.sampled_from([1, 1, 2]),
        "balance": st.sampled_from(["round-robin", "shortest-queue"]),
    }
)
ASKING = st.fixed_dictionaries(
    {
        "arrivals": st.fixed_dictionaries(
            {"clients": st.integers(1, 3), "think": st.sampled_from(["0", "10ms", "900ms"])}
        )
    }
)
TENANTS = st.builds(
    dict.__or__,
    ARRIVING | ASKING,
    st.fixed_dictionaries(
        {"request": st.lists(STEPS, min_size=1, max_size=2), "priority": st.integers(0, 2)},
        optional={
            "ranks": st.integers(1, 2),
            "in_flight": st.integers(1, 2),
            "weight": st.just(3),
            "cap": st.sampled_from(["none", "none", 40]),
            "deadline": st.just("15ms"),
            "start": st.sampled_from(["5ms", "700ms"]),
        },
    ),
)
DEVICES = st.fixed_dictionaries(
    {
        "count": st.just(2),
        "policy": st.sampled_from(["priority", "share", "deadline", "none", "feedback"]),
        "preempt": st.integers(1, 3),
        "launch": st.sampled_from(["0", "0", "0", "3ms"]),
        "switch": st.sampled_from(["0", "0", "1ms"]),
    }
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("solitude")
    kernels = (0, 1000), (1000, 3000), (4000, 2000, "hcom_allReduce", "N/A"), (8000, 2000)
    (folder / "p.csv").write_text(kernel_details(*kernels))
    return folder


def results(mix, may_skip):
    run = simulate(mix, False, lambda _: None, may_skip)
    exact = [
        (replace(each.usage, waits=+each.usage.waits), each.latencies.backlog.tolist())
        for each in run.outcomes.values()
    ]
    return as_json([run], True), exact


@settings(max_examples=60)
@given(DEVICES, st.lists(TENANTS, min_size=1, max_size=3), st.sampled_from(["0", "105ms"]))
def test_skipping_changes_no_result(folder, devices, tenants, warmup):
    tenants = [{"name": f"t{number}", **each} for number, each in enumerate(tenants)]
    table = {"duration": "1.5s", "warmup": warmup, "devices": devices, "tenants": tenants}
    mix = Mix.read(Workload.model_validate(table), folder)
    assert results(mix, may_skip=True) == results(mix, may_skip=False)


@pytest.mark.parametrize("policy", ["priority", "share"])
def test_only_work_near_a_neighbours_reaches_the_scheduler(folder, monkeypatch, policy):
    submitted, submit = [], Scheduler.submit_work
    monkeypatch.setattr(Scheduler, "submit_work", lambda *a: submitted.append(submit(*a)))
    tenants = [
        {"name": "a", "request": {"profile": "p.csv", "repeat": 100}},
        {"name": "b", "request": {"duration": "1ms"}, "arrivals": {"every": "1min"}},
    ]
    table = {"duration": "2min", "devices": {"policy": policy}, "tenants": tenants}
    run = simulate(Mix.read(Workload.model_validate(table), folder), False, lambda _: None)
    assert len(run.outcomes["a"].latencies.finished) == 120
    assert len(submitted) < 200  # Without skipping there would be 24,000.
