"""The ATen operators that llama.cpp declares and torch_npu never calls, against NumPy."""

from ctypes import c_bool, c_int64

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from rig.aclnn import View, ints, run, tensors, view
from rig.pyacl import start

pytestmark = pytest.mark.tenant


def floats(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def zeros(*shape, dtype="float32"):
    return view(np.zeros(shape), dtype)


def test_argsort_keeps_equal_elements_in_order():
    start()
    out = zeros(1, 4, dtype="int64")
    for is_falling, order in ((False, [1, 3, 2, 0]), (True, [0, 2, 1, 3])):
        run("Argsort", view([[9, 2, 5, 2]]), c_int64(-1), c_bool(is_falling), out)
        assert out.read().tolist() == [order]


def test_ger_and_sum():
    start()
    out = zeros(2, 3)
    run("Ger", view([1, -2]), view([3, 4, 5]), out)
    assert out.read().tolist() == [[3, 4, 5], [-6, -8, -10]]
    run("Sum", tensors([view([[1], [2]]), view([10, 20, 30]), view([100])]), out)
    assert out.read().tolist() == [[111, 121, 131], [112, 122, 132]]


@pytest.mark.parametrize(
    ("strides", "pads", "rounds_up", "padding", "step"),
    [
        ([], [], 0, ((0, 0), (0, 0)), (1, 1)),
        ([2], [1], 0, ((1, 1), (1, 1)), (2, 2)),
        ([1, 2], [1, 0], 0, ((1, 1), (0, 0)), (1, 2)),
        ([2, 1], [0, 1, 2, 0], 0, ((0, 2), (1, 0)), (2, 1)),
        # Rounding up adds a last column. A fourth row would start in the padding.
        ([2, 2], [0, 0, 2, 0], 1, ((0, 1), (0, 1)), (2, 2)),
    ],
)
def test_max_pool(strides, pads, rounds_up, padding, step):
    start()
    x = floats(2, 6, 7) - 9
    windows = sliding_window_view(
        np.pad(x, ((0, 0), *padding), constant_values=-np.inf), (3, 2), (1, 2)
    )
    expected = windows[:, :: step[0], :: step[1]].max((-2, -1))
    out = zeros(*expected.shape)
    window = ints([3, 2]), ints(strides), c_int64(0), ints(pads), ints([1]), c_int64(rounds_up)
    run("MaxPool", View(x), *window, out)
    assert np.array_equal(out.read(), expected)


def test_softmax_cross_entropy():
    start()
    logits, labels = floats(2, 3), np.array([[0, 1, 0], [0.5, 0.25, 0.25]])
    loss, slope = zeros(2), zeros(2, 3)
    run("SoftmaxCrossEntropyWithLogits", View(logits), view(labels), loss, slope)
    odds = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    np.testing.assert_allclose(loss.read(), -(labels * np.log(odds)).sum(1), 1e-5)
    np.testing.assert_allclose(slope.read(), odds - labels, 1e-5)


def test_every_half_is_widened_exactly_in_an_engine_that_has_aten():
    start()
    run("Ger", view([1]), view([1]), zeros(1, 1))
    halves = np.arange(1 << 16, dtype="uint16").view("float16").reshape(256, 256)
    out = zeros(256, 256)
    run("Neg", View(halves, np.transpose), out)
    assert np.array_equal(out.read(), -halves.T.astype("float32"), equal_nan=True)
