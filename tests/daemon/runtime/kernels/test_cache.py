"""Compilations that several tenants wait for, with a compile process that answers on cue."""

import json

import pytest

from npumux_protocol import messages as m
from npumux_protocol.fusion import Outline
from npumux_protocol.limits import CACHED_KERNELS
from npumux_protocol.settings import Settings
from npumuxd import effects as e
from npumuxd.compiler.fusion import compile_fusion
from npumuxd.runtime.inputs import Compiled, Received, TenantAttached, TenantLeft
from npumuxd.runtime.machine import Config, DeviceConfig
from npumuxd.runtime.runtime import Runtime

SECOND = 1_000_000_000


def negation(length):
    spec = [2, "Neg", [[0, 2, [length], [], None]], [], [], True]
    return m.Compile(0, json.dumps(spec).encode(), m.Form.JSON)


def fuse(runtime, tenant, nodes=2):
    (told,) = runtime.step(0, [Received(tenant, [negation(4)])])
    outline = Outline()
    for _ in range(nodes):
        outline.add(told.notice.results[0], [0, 0])
    request = m.Compile(7, outline.encode(), m.Form.OUTLINE, tuple(outline.kernels))
    return runtime.step(0, [Received(tenant, [request])])


def finish(runtime, start):
    return runtime.step(0, [Compiled(start.serial, compile_fusion(start.job.normal_form))])


def answers(effects):
    return [(each.tenant, each.notice.code) for each in effects if isinstance(each, e.Tell)]


@pytest.fixture
def runtime():
    runtime = Runtime(Config((DeviceConfig(1 << 30),) * 2, pinned_bytes=1 << 30), 4096)
    runtime.step(0, [TenantAttached(n, 100 + n, Settings(str(n))) for n in (1, 2, 3)])
    return runtime


def test_equal_requests_share_one_compilation_even_if_the_first_dies(runtime):
    (start,) = fuse(runtime, 1)
    assert fuse(runtime, 2) == fuse(runtime, 3) == []
    assert runtime.cache_status() == m.CacheStatus(
        kernels=1, compiling=1, hits=2, misses=2, joins=2
    )
    runtime.step(0, [TenantLeft(1)])
    assert answers(finish(runtime, start)) == [(2, 0), (3, 0)]
    assert answers(fuse(runtime, 2)) == [(2, 0)]
    assert runtime.cache_status() == m.CacheStatus(
        kernels=2, compiling=0, hits=4, misses=2, joins=2
    )
    assert runtime.deadline is None


def test_all_get_the_error_and_it_is_not_kept(runtime):
    (start,) = fuse(runtime, 1)
    fuse(runtime, 2)
    told = runtime.step(0, [Compiled(start.serial, m.Refused(507000, "it died"))])
    assert answers(told) == [(1, 507000), (2, 507000)]
    (again,) = fuse(runtime, 1)
    assert answers(finish(runtime, again)) == [(1, 0)]


def test_a_job_that_nobody_waits_for_is_never_begun(runtime):
    (first,) = fuse(runtime, 1, nodes=1)
    assert fuse(runtime, 2, nodes=2) == fuse(runtime, 3, nodes=3) == []
    runtime.step(0, [TenantLeft(2)])
    third, _ = finish(runtime, first)
    assert answers(finish(runtime, third)) == [(3, 0)]


def test_a_compilation_that_hangs_is_ended_and_the_next_goes_on(runtime):
    (stuck,) = fuse(runtime, 1, nodes=1)
    fuse(runtime, 2)
    assert runtime.deadline == 30 * SECOND
    kill, start, told = runtime.step(30 * SECOND, [])
    assert (kill, told.tenant, told.notice.message) == (
        e.KillCompiler(),
        1,
        "compiling took more than 30 s",
    )
    assert finish(runtime, stuck) == []
    assert answers(finish(runtime, start)) == [(2, 0)]


def test_the_cache_forgets_what_is_least_used(runtime):
    def misses_on(*lengths):
        before = runtime.cache_status().misses
        runtime.step(0, [Received(1, [*map(negation, lengths)])])
        while runtime.is_behind:
            runtime.step(0, [])
        return runtime.cache_status().misses - before

    misses_on(*range(CACHED_KERNELS), 0, CACHED_KERNELS)
    assert runtime.cache_status().kernels == CACHED_KERNELS
    assert (misses_on(0), misses_on(1)) == (0, 1)
