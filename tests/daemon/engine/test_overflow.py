"""The overflow check of operators, through real tenants and engines."""

from ctypes import byref, c_int8, c_uint64, c_void_p

import numpy as np

import acl
import npumux
from rig.aclnn import opapi, scalar, view
from rig.findings import findings_in, lines_of
from rig.pyacl import ok, start, sync


def run(name, *arguments):
    size, executor = c_uint64(), c_void_p()
    ok(opapi[f"aclnn{name}GetWorkspaceSize"](*arguments, byref(size), byref(executor)))
    workspace = c_void_p(ok(acl.rt.malloc(size.value + 1, 0)))
    ok(opapi[f"aclnn{name}"](workspace, size, executor, None))


def product(value, other, cube_math_type):
    out = view([[0]])
    run("Matmul", view([[value]]), view([[other]]), out, c_int8(cube_math_type))
    sync()
    return out.read().item()


def by_line(found):
    assert {each.kind for each in found} <= {"overflow"}
    return {
        next(line for line in lines_of(each, __file__) if "# " in line).partition("# ")[2]: each
        for each in found
    }


def halves():
    start()
    big, out = view([300, 1], "float16"), view([0, 0], "float16")
    after = view([0, 0], "float16")
    for _ in range(3):
        run("Mul", big, big, out)  # product
        run("Neg", out, after)  # follows
    run("InplaceMul", big, big)  # in place
    run("Cast", view([1e5, 1]), 1, view([0, 0], "float16"))  # cast
    run("Sqrt", view([-1]), view([0]))  # root
    run("InplaceFillScalar", view([0]), scalar(-np.inf))  # mask
    run("Adds", view([1]), scalar(np.inf), scalar(1), view([0]))  # infinite scalar
    run("Mul", view([300]), view([300]), view([0]))  # fits
    sync()
    assert after.read().tolist() == [-np.inf, -1]


def test_only_the_command_that_first_leaves_the_range_is_a_finding(daemon):
    found = by_line(findings_in(daemon, halves, check="overflow"))
    assert {name: each.times for name, each in found.items()} == {
        "product": 3,
        "in place": 1,
        "cast": 1,
        "root": 1,
    }
    assert "at most 300 in magnitude) give inf in 1 of 2 float16" in found["product"].message
    assert "65504" in found["product"].advice
    assert "give NaN" in found["root"].message


def test_a_plain_check_does_not_look(daemon):
    assert findings_in(daemon, lambda: halves()) == []


def test_a_product_that_the_chip_lowers_to_float16_keeps_its_result(daemon):
    def program():
        start()
        assert product(300, 300, 0) == 90000  # kept
        assert product(300, 300, 1) == 90000  # HF32 has float32's range
        assert product(200, 300, 2) == 60000  # fits
        assert product(300, 300, 2) == 90000  # result
        assert product(1 << 17, 0.25, 2) == 1 << 15  # input

    found = by_line(findings_in(daemon, program, check="overflow"))
    assert [*found] == ["result", "input"]
    assert "a result is 9e+04, and Ascend910B4 turns it into inf" in found["result"].message
    assert "an input is 1.311e+05" in found["input"].message


def test_the_310p_lowers_every_product_and_saturates(start_daemon):
    def program():
        start()
        assert product(1 << 17, 0.25, 1) == 1 << 15  # input

    daemon = start_daemon("--chip", "Ascend310P3", "--memory", "1G")
    found = by_line(findings_in(daemon, program, check="overflow"))
    assert "Ascend310P3 clamps it to 65504" in found["input"].message


def test_a_graph_names_its_node(daemon):
    def program():
        builder = npumux.GraphBuilder("g", ["x"], ["y"]).add("Neg", ["x"], ["a"])
        fused = builder.add("Exp", ["a"], ["b"]).add("Sigmoid", ["b"], ["y"]).build().fuse()
        assert fused(npumux.tensor(np.float16([-20]))).numpy().tolist() == [1]

    (finding,) = findings_in(daemon, program, check="overflow")
    assert finding.message.startswith("node 1, exp: finite inputs")
