"""What a program sees of the chip: its figures, which are the vendor's, and its refusals."""

from ctypes import c_double, c_int64

import numpy as np
import pytest

import acl
from rig.aclnn import prepare, run, scalar, view
from rig.pyacl import ok, start


@pytest.mark.parametrize(
    ("chip", "figures", "is_an_a2"),
    [("Ascend910B1", [24, 48, 2201], 1), ("Ascend310P3", [8, 7, 2002], 0)],
)
def test_queries_follow_the_chip(start_daemon, chip, figures, is_an_a2):
    def program(_):
        stream = start()
        return {
            "name": acl.get_soc_name(),
            "figures": [ok(acl.rt.get_device_info(0, each)) for each in (102, 201, 601)],
            "infinity and bfloat16": [ok(acl.get_cann_attribute(each)) for each in (0, 1)],
            "overflow mode": ok(acl.rt.get_device_sat_mode()),
            "switch": acl.rt.set_stream_overflow_switch(stream, 1),
            "switch afterwards": ok(acl.rt.get_stream_overflow_switch(stream)),
            "runs A3 code": ok(acl.rt.check_arch_compatibility("Ascend910_9391")),
        }

    assert start_daemon("--chip", chip).tenant(program).result() == {
        "name": chip,
        "figures": figures,
        "infinity and bfloat16": [is_an_a2] * 2,
        "overflow mode": is_an_a2,
        "switch": 207000 if is_an_a2 else 0,
        "switch afterwards": 0 if is_an_a2 else 1,
        "runs A3 code": is_an_a2,
    }


def test_a_call_that_the_chip_refuses_runs_with_one_warning(daemon, capfd):
    def program(_):
        start()
        outs = [view([0] * length, "int16") for length in (1, 2)]
        for length, out in enumerate(outs, 1):
            run("Neg", view([3] * length, "int16"), out)
        return [each.read().tolist() for each in outs]

    assert daemon.tenant(program).result() == [[-3], [-3, -3]]
    (line,) = (each for each in capfd.readouterr().err.splitlines() if "refuses" in each)
    assert line.startswith("npumux: Ascend910B4 refuses aclnnNeg: self is int16, and must be ")


def test_a_strict_program_gets_the_chips_codes(daemon):
    def program(_):
        start()
        whole, heads = view([2], "int32"), view(np.zeros((2, 1, 4, 16)), "float16")
        padding = view(np.zeros((2, 1, 1, 4)), "bool")
        settings = c_int64(1), c_double(1), c_int64(4), c_int64(4), b"BNSD", c_int64(0)
        calls = [
            ("Neg", view([3], "int16"), view([0], "int16")),
            ("PowTensorScalar", whole, scalar(2, "int32"), whole),
            ("PowTensorScalar", whole, scalar(-1, "int32"), whole),
            ("PromptFlashAttention", *[heads] * 3, None, padding, None, *settings, heads),
        ]
        codes = [prepare(*each)[1] for each in calls]
        return [*codes, acl.rt.check_arch_compatibility("Ascend910B9")[1]]

    assert daemon.tenant(program, strict="1").result() == [161002, 0, 161002, 561103, 107000]
