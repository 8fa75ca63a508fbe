"""What a tenant hears when it compiles a call that the chip would refuse."""

import json

import pytest

from npumux_protocol import messages as m
from npumux_protocol.chip import CHIPS
from npumux_protocol.dtypes import BY_NAME
from npumux_protocol.fusion import Outline
from npumux_protocol.settings import Settings
from npumuxd.compiler.fusion import compile_fusion
from npumuxd.compiler.jobs import JOBS, OUTCOMES
from npumuxd.engine.compile_process import _answer
from npumuxd.runtime.inputs import Compiled, Received, TenantAttached
from npumuxd.runtime.machine import Config, DeviceConfig
from npumuxd.runtime.runtime import Runtime

PLAIN, STRICT, CHECKED = 1, 2, 3


@pytest.fixture
def runtime():
    runtime = Runtime(Config((DeviceConfig(1 << 30),), 1 << 30, CHIPS["Ascend310P3"]), 4096)
    settings = Settings("a"), Settings("b", is_strict=True), Settings("c", is_checked=True)
    runtime.step(0, [TenantAttached(n, 100 + n, each) for n, each in enumerate(settings, 1)])
    return runtime


def call(name, inputs, outputs, attributes=()):
    def specs(tensors):
        return [[BY_NAME[dtype], 2, [length], [], None] for dtype, length in tensors]

    spec = [m.Interface.ACLNN, name, specs(inputs), specs(outputs), attributes, False]
    return m.Compile(0, json.dumps(spec).encode(), m.Form.JSON)


def negation(dtype, length=4):
    return call("Neg", [(dtype, length)], [(dtype, length)])


def ask(runtime, tenant, request):
    """The advisories that a request brings, and its reply."""
    effects = runtime.step(0, [Received(tenant, [request])])
    *advisories, reply = (each.notice for each in effects)
    return [each.text for each in advisories], reply


def test_tenants_share_a_kernel_and_each_reacts_as_it_asked(runtime):
    (warning,), reply = ask(runtime, PLAIN, negation("int16"))
    assert warning.startswith("Ascend310P3 refuses aclnnNeg: self is int16, and must be ")
    assert reply.code == 0
    warnings, reply = ask(runtime, STRICT, negation("int16"))
    assert (warnings, reply.code) == ([], 161002)
    assert warning.startswith(reply.message)
    warnings, reply = ask(runtime, CHECKED, negation("int16"))
    assert (warnings, reply.code) == ([], 0)
    assert runtime.cache_status().misses == 1


def test_a_warning_is_for_each_reason_and_not_for_each_shape(runtime):
    calls = [("int32", 4), ("int16", 4), ("int16", 5), ("uint8", 4), ("int16", 4)]
    assert [len(ask(runtime, PLAIN, negation(*each))[0]) for each in calls] == [0, 1, 0, 1, 0]


def test_warnings_are_bounded(runtime, monkeypatch):
    monkeypatch.setattr("npumuxd.runtime.kernels.table._MOST_ADVISORIES", 2)
    first, last, none = (
        ask(runtime, PLAIN, negation(x))[0] for x in ("int16", "uint8", "bfloat16")
    )
    assert ["not shown" in each for each in (*first, *last, *none)] == [False, True]


def test_a_graph_carries_the_refusal_of_a_part(runtime):
    outline = Outline()
    for dtype in ("int32", "int16"):
        outline.add(ask(runtime, CHECKED, negation(dtype))[1].results[0], [0, 0])
    request = m.Compile(7, outline.encode(), m.Form.OUTLINE, tuple(outline.kernels))
    (start,) = runtime.step(0, [Received(CHECKED, [request])])
    assert "aclnnNeg: self is int16" in compile_fusion(start.job.normal_form).chip_refusal


@pytest.mark.parametrize(
    ("dtype", "length", "code"),
    [("float16", 400, 0), ("float16", 399, 161002), ("bfloat16", 400, 161002)],
)
def test_a_call_of_many_operands_gets_its_verdict_from_the_compile_process(
    runtime, dtype, length, code
):
    attributes = [["tensors", [400]], ["dim", [0]]]
    request = call("Cat", [(dtype, 1)] * 400, [(dtype, length)], attributes)
    (start,) = runtime.step(0, [Received(STRICT, [request])])
    outcome = OUTCOMES.decode(_answer(JOBS.decode(JOBS.encode(start.job))))
    (told,) = runtime.step(0, [Compiled(start.serial, outcome)])
    assert told.notice.code == code
