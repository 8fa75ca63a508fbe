import json
from math import log

import pytest

from rig.workloads import invoke, tenant

SERVICE = {
    "replicas": '"all"',
    "arrivals": '{ every = "4ms" }',
    "request": '{ duration = "10ms" }',
    "expect": '{ p90 = "25ms" }',
}
BATCH = {"request": '{ duration = "10ms" }', "expect": '{ min_share = "20%" }'}


def plan(write, text, *flags):
    return invoke(write('duration = "1s"\n' + text), *flags, command="plan")


def options(write, text):
    return json.loads(plan(write, text, "--json").stdout)["options"]


def test_the_fewest_devices_and_their_highest_rate(write, tmp_path):
    """The traffic needs 2.5 devices, and three can serve 300 a second."""
    result = plan(write, tenant(**SERVICE), "--plot", tmp_path / "plot.svg")
    assert result.exit_code == 0
    assert "Fewest devices: 3 " in result.stdout
    assert "Highest rate on 3 devices: 297/s" in result.stdout
    for text in ("a: p90", "limit", "requests a second"):
        assert f"<!-- {text} -->" in (tmp_path / "plot.svg").read_text()


def test_the_highest_rate_is_that_of_an_m_m_1_queue(write):
    """Its latency is exponential, with a mean of 1 / (1000 - rate) seconds."""
    keys = {
        "arrivals": '{ poisson = "900/s" }',
        "request": '{ duration = { exponential = "1ms" } }',
    }
    text = tenant(expect='{ p90 = "4ms" }', **keys) + "[plan]\nseeds = 3"
    result = invoke(write('duration = "20s"' + text), "--json", command="plan")
    (option,) = json.loads(result.stdout)["options"]
    rates = option["highest_per_second_by_seed"]
    assert rates == pytest.approx([1000 - log(10) / 0.004] * 3, rel=0.08)
    assert option["highest_per_second"] == min(rates) < max(rates)
    assert (result.exit_code, option["failure"][:20]) == (1, "a: p90 4.00 ms, got ")


def test_sharing_saves_a_device(write):
    text = tenant(priority=1, **SERVICE | {"arrivals": '{ every = "8ms" }'}) + tenant("b", **BATCH)
    found = options(write, text + '[plan]\npolicies = "priority"')
    assert [(each["placement"], each["devices"]) for each in found] == [("spread", 2), ("apart", 3)]


def test_the_weight_that_meets_every_expectation_is_found(write):
    text = "devices = { count = 1 }" + tenant(**BATCH | {"expect": '{ min_share = "70%" }'})
    found = options(write, text + tenant("b", **BATCH) + "[plan]\nweights = { a = [1, 3, 9] }")
    assert len(found) == 4
    passing = [(each["policy"], each["weights"]) for each in found if not each["failure"]]
    assert passing == [("share", {"a": 3})]


def test_memory_can_decide_the_number_of_devices(write):
    text = tenant(count=3, memory_used='"20G"', **BATCH)
    assert options(write, text)[0]["devices"] == 3


def test_when_nothing_meets_the_goal_it_says_why(write):
    text = tenant(**SERVICE | {"expect": '{ p90 = "9ms" }'}) + "[plan]\nmost_devices = 4"
    result = plan(write, text)
    assert result.exit_code == 1
    assert "priority, spread, on 4 devices: a: p90 9.00 ms, got 10.0 ms" in result.stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (tenant(), "there is nothing to plan for"),
        (tenant(**BATCH | {"request": '{ operator = "Add" }'}), "--simulate needs it"),
    ],
)
def test_a_file_that_cannot_be_planned(write, text, cause):
    result = plan(write, text)
    assert (result.exit_code, cause in result.output) == (2, True)
