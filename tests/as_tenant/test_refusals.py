"""A call that npumux refuses must raise under torch_npu, and later work must raise or be right."""

import json
from pathlib import Path

import pytest

CAUSES = {
    "legacy_operator": "npumux has no operator 'DIoU'",
    "first_phase": "aclnnDynamicMxQuant",
    "second_phase": "operand 1 is not in memory",
    "runtime_call": "aclrtGetStreamResLimit: 207000",
    "device_fault": "index 7 is out of bounds",
}


@pytest.mark.parametrize(
    ("task_queue", "lasting"),
    [
        ("0", {"device_fault"}),
        ("1", {"device_fault", "legacy_operator", "second_phase"}),
        ("2", {"device_fault", "legacy_operator", "second_phase", "first_phase"}),
    ],
)
def test_a_refusal_lasts_only_if_it_came_to_the_task_queue(
    python, monkeypatch, task_queue, lasting
):
    monkeypatch.setenv("TASK_QUEUE_ENABLE", task_queue)
    done = python(Path(__file__).with_name("after_refusal.py"))
    outcomes = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('["')]
    assert [route for route, _, _ in outcomes] == [*CAUSES], done.stderr
    for route, first, later in outcomes:
        assert isinstance(first, str), route
        if route in lasting:
            assert all(CAUSES[route] in each for each in later), (route, later)
        else:
            assert CAUSES[route] in first
            assert later == [[1, 1, 1]] * 3, route
