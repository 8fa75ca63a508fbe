"""Calls that the vendor's documentation accepts, where NumPy or PyTorch alone would differ."""

from ctypes import c_bool, c_double, c_int64

import numpy as np
import pytest

from rig.aclnn import run, scalar, view
from rig.pyacl import start

pytestmark = pytest.mark.tenant


def test_an_integer_remainder_by_zero_is_the_dividend():
    start()
    x, y, out = (view(each, "int32") for each in ([7, -7, 7], [0, 0, -4], [0, 0, 0]))
    for name, operands, expected in (
        ("TensorTensor", (x, y), [7, -7, -1]),
        ("TensorScalar", (x, scalar(0, "int32")), [7, -7, 7]),
        ("ScalarTensor", (scalar(9, "int32"), y), [9, 9, -3]),
    ):
        run(f"Remainder{name}", *operands, out)
        assert out.read().tolist() == expected


def test_nan_is_cast_to_the_integer_zero():
    start()
    for dtype in ("float16", "bfloat16", "float32"):
        out = view([5, 5], "int32")
        run("Cast", view([np.nan, -2.5], dtype), 3, out)
        assert out.read().tolist() == [0, -2]


def test_gather_counts_a_negative_index_from_the_end():
    start()
    out = view([0, 0])
    run("Gather", view([1, 2, 3]), c_int64(0), view([-1, -3], "int64"), out)
    assert out.read().tolist() == [3, 1]


def test_a_product_may_ask_for_float32_addition():
    start()
    out = view([[0]])
    run("Mm", view([[1, 2]]), view([[3], [4]]), out, 4)
    assert out.read().tolist() == [[11]]


def test_kl_divergence_has_a_mean_over_the_batch():
    start()
    x, target, out = np.log(np.full((2, 4), 0.25)), np.array([[0.1, 0.2, 0.3, 0.4]] * 2), view(0)
    run("KlDiv", view(x), view(target), c_int64(3), c_bool(False), out)
    assert out.read() == pytest.approx((target * (np.log(target) - x)).sum() / 2, rel=1e-5)


def test_batch_norm_saves_the_variance():
    start()
    x = np.array([[1, 10], [5, 20]])
    out, mean, variance = view(0 * x), view([0, 0]), view([0, 0])
    settings = c_bool(True), c_double(0.1), c_double(1e-5)
    run("BatchNorm", view(x), None, None, None, None, *settings, out, mean, variance)
    assert [mean.read().tolist(), variance.read().tolist()] == [[3, 15], [4, 25]]
