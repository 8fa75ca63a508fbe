"""The workspace that aclnn operators ask of checked and strict programs."""

from ctypes import byref, c_int8, c_uint64, c_void_p

import numpy as np
import pytest

import acl
from rig.aclnn import View, ints, opapi, scalar, view
from rig.findings import findings_in, lines_of
from rig.pyacl import fails, ok, start, sync

SQUARE = np.arange(16, dtype=np.float32).reshape(4, 4)


def prepare(name, *arguments):
    size, executor = c_uint64(7), c_void_p()
    ok(opapi[f"aclnn{name}GetWorkspaceSize"](*arguments, byref(size), byref(executor)))
    return size.value, executor


def multiply(workspace, size):
    """Returns the status and the product. A size of None is the one that was asked for."""
    out = view(np.zeros((4, 4)))
    wanted, executor = prepare("Matmul", view(SQUARE), view(SQUARE), out, c_int8(0))
    size = c_uint64(wanted if size is None else size)
    status = opapi.aclnnMatmul(c_void_p(workspace), size, executor, None)
    if status == 0:
        sync()
        assert out.read().tolist() == (SQUARE @ SQUARE).tolist()
    return status


def sizes(_):
    start()
    x, out, one = view(SQUARE), view(SQUARE), scalar(1)
    empty = view(np.zeros((0, 4)))
    calls = {
        "contiguous": ("Add", x, x, one, out),
        "mixed kernel": ("Add", view(SQUARE, "float16"), x, one, out),
        "empty": ("Matmul", empty, x, empty, c_int8(0)),
        "strided input": ("Add", View(SQUARE, np.transpose), x, one, out),
        "strided output": ("Neg", x, View(SQUARE, np.transpose)),
        "cast": ("Add", view(SQUARE, "int32"), x, one, out),
        "product": ("Matmul", x, x, out, c_int8(0)),
        "reduction": ("ReduceSum", x, ints([0]), False, 0, view(np.zeros(4))),
    }
    return {name: prepare(*call)[0] for name, call in calls.items()}


@pytest.mark.parametrize("setting", ["check", "strict"])
def test_calls_that_need_a_workspace_on_the_chip_ask_for_one(daemon, setting):
    found = daemon.tenant(sizes, **{setting: 1}).result()
    assert [name for name, size in found.items() if not size] == [
        *("contiguous", "mixed kernel", "empty")
    ]


def test_other_programs_need_none(daemon):
    assert set(daemon.tenant(sizes).result().values()) == {0}


def test_a_bad_workspace_is_a_finding_and_the_product_is_still_computed(daemon):
    def program():
        start()
        room, small, freed = (ok(acl.rt.malloc(size, 0)) for size in (512, 64, 4 << 20))
        host = np.zeros(512, np.uint8)
        ok(acl.rt.free(freed))
        ok(multiply(room, None))
        ok(multiply(None, 0))
        ok(multiply(None, None))
        ok(multiply(room, 100))
        ok(multiply(small, None))
        ok(multiply(freed, None))
        ok(multiply(host.ctypes.data, None))

    found = findings_in(daemon, program)
    assert {each.kind for each in found} == {"workspace"}
    expected = {
        "ok(multiply(None, 0))": "needs a workspace of 512 bytes, but was given a null pointer",
        "ok(multiply(None, None))": "null pointer",
        "ok(multiply(room, 100))": "was given 100",
        "ok(multiply(small, None))": "an allocation that ends after",
        "ok(multiply(freed, None))": "memory that has been freed",
        "ok(multiply(host.ctypes.data, None))": "host memory",
    }
    assert [lines_of(each, __file__)[1] for each in found] == [*expected]
    for finding, words in zip(found, expected.values(), strict=True):
        assert words in finding.message
        assert "aclnnMatmulGetWorkspaceSize" in finding.advice


def test_a_workspace_is_in_use_until_its_launch_has_finished(daemon):
    def program():
        first, second = start(), ok(acl.rt.create_stream())
        x, room = view(SQUARE), ok(acl.rt.malloc(512, 0))
        for stream in (first, second):
            size, executor = prepare("Matmul", x, x, view(SQUARE), c_int8(0))
            ok(opapi.aclnnMatmul(c_void_p(room), c_uint64(size), executor, c_void_p(stream)))
        ok(acl.rt.free(room))

    assert {each.kind for each in findings_in(daemon, program)} == {"race", "freed"}


@pytest.mark.tenant(strict=1)
def test_a_strict_program_is_refused():
    start()
    room = ok(acl.rt.malloc(512, 0))
    fails(multiply(None, None), 161001, "workspace is null")
    fails(multiply(None, 0), 161001, "workspace is null")
    fails(multiply(room, 100), 161002, "512 bytes")
    ok(multiply(room, None))
