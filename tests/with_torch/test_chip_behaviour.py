"""Calls that the vendor's documentation accepts, where NumPy or PyTorch alone would differ."""

from ctypes import c_bool, c_double, c_int64

import numpy as np
import pytest
import torch

from rig.aclnn import prepare, run, scalar, tensors, view
from rig.pyacl import fails, start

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


@pytest.mark.parametrize("name", ["Gather", "GatherV2"])
def test_gather_counts_a_negative_index_from_the_end(name):
    start()
    out = view([0, 0])
    run(name, view([1, 2, 3]), c_int64(0), view([-1, -3], "int64"), out)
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


@pytest.mark.parametrize("shape", [(2, 3, 1), (2, 3), (6,)])
def test_a_norms_statistic_may_have_any_shape_of_its_size(shape):
    start()
    x = np.arange(1, 25).reshape(2, 3, 4)
    rstd = view(np.zeros(shape))
    run("RmsNorm", view(x), view(np.ones(4)), c_double(0), view(0 * x), rstd)
    assert rstd.read().ravel() == pytest.approx((x * x).mean(-1).ravel() ** -0.5)


def test_an_output_that_is_not_asked_for_is_left_alone():
    start()
    values, inverse, counts = view(np.zeros(4)), view([9], "int64"), view([9], "int64")
    no = c_bool(False)
    run("UniqueConsecutive", view([1, 1, 2, 2]), no, no, c_int64(0), values, inverse, counts)
    assert [each.read().tolist() for each in (values, inverse, counts)] == [[1, 2, 0, 0], [9], [9]]


@pytest.mark.parametrize(("name", "states", "gates"), [("GRU", 1, 5), ("LSTM", 2, 7)])
def test_a_recurrent_layer_starts_from_zeros_if_given_no_state(name, states, gates):
    start()
    layer, x = getattr(torch.nn, name)(3, 4, bias=False).requires_grad_(False), torch.randn(5, 2, 3)
    weights, no = tensors([view(each.numpy()) for each in layer.parameters()]), c_bool(False)
    out, last = view(np.zeros((5, 2, 4))), [view(np.zeros((1, 2, 4))) for _ in range(states)]
    settings = no, c_int64(1), c_double(0), no, no, no
    run(name, view(x.numpy()), weights, None, None, *settings, out, *last, *[None] * gates)
    np.testing.assert_allclose(out.read(), layer(x)[0], atol=1e-6)


def test_a_dtype_that_aten_cannot_compute_fails_at_the_call():
    start()
    x = view([1.5])
    fails(prepare("BitwiseNot", x, x), 161002, "self has dtype FLOAT")
