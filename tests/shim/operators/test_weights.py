"""Products whose weight is tiled, in half precision or quantised, against NumPy in float64."""

from ctypes import byref, c_int64, c_uint64, c_void_p

import numpy as np
import pytest

from rig.aclnn import View, base, ints, opapi, prepare, run, view
from rig.pyacl import Tensor, fails, ok, start

pytestmark = pytest.mark.tenant

FLOAT16, INT8, INT4, ND, NZ = 1, 2, 29, 2, 29
COLUMNS = 3000
"""Enough for several blocks, of which the last is short."""


def halves(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float16")


def integers(*shape):
    return np.random.default_rng(shape).integers(-8, 8, shape, "int8")


def packed(values):
    """Two 4-bit integers to a byte along the last axis, with the first in the low bits."""
    return (values[..., ::2] & 15 | values[..., 1::2] << 4).astype("int8", order="C")


def transposed(array, **options):
    return View(array.T.copy(), np.transpose, **options)


class Int4(Tensor):
    """A matrix of dtype INT4, whose shape, strides and offset count 4-bit elements."""

    def __init__(self, stored, dims, strides, offset=0):
        super().__init__(stored)
        pair, two = c_int64 * 2, c_uint64(2)
        self._as_parameter_ = c_void_p(
            base.aclCreateTensor(
                *(pair(*dims), two, INT4, pair(*strides), c_int64(offset), ND),
                *(pair(*dims), two, c_void_p(self.address)),
            )
        )


WEIGHTS = {
    "int8": View,
    "int8, transposed": transposed,
    "int8, tiled": lambda w: View(w, format=NZ),
    "int4": lambda w: Int4(packed(w), w.shape, (w.shape[1], 1)),
    "int4, transposed": lambda w: Int4(packed(w.T), w.shape, (1, len(w))),
    "int4, at an offset": lambda w: Int4(packed(np.r_[w[-1:], w]), w.shape, (COLUMNS, 1), COLUMNS),
    "int32": lambda w: View(packed(w).view("int32")),
    "int32, transposed": lambda w: transposed(packed(w.T).view("int32").T),
}


def quantised(x, weight, scale, out, offset=None, bias=None, group_size=0):
    """The name and the arguments of a call."""
    return "WeightQuantBatchMatmulV2", x, weight, scale, offset, None, None, bias, group_size, out


@pytest.mark.parametrize("kind", WEIGHTS)
def test_each_group_of_rows_has_its_own_scale_and_offset(kind):
    start()
    x, weight, bias = halves(2, 80), integers(80, COLUMNS), halves(COLUMNS)
    scale, offset = halves(2, 3, COLUMNS)
    out = view(np.zeros((2, COLUMNS)), "float16")
    operands = View(x), WEIGHTS[kind](weight), transposed(scale), out, View(offset), View(bias)
    run(*quantised(*operands, group_size=32))
    group = np.arange(80) // 32
    expected = x @ ((weight.astype(float) + offset[group]) * scale[group]) + bias
    np.testing.assert_allclose(out.read(), expected, 1e-3, 1e-3)


@pytest.mark.parametrize("shape", [(1,), (1, 1), (6,), (1, 6)])
def test_one_scale_may_serve_a_column_or_the_whole_weight(shape):
    start()
    x, weight, scale = halves(2, 6), integers(6, 6), halves(*shape)
    out = view(np.zeros((2, 6)), "float16")
    run(*quantised(View(x), View(weight), View(scale), out))
    np.testing.assert_allclose(out.read(), x @ (weight.astype(float) * scale), 1e-3, 1e-3)


def test_a_quantised_product_that_cannot_be_computed_is_refused_at_the_call():
    start()
    x, scale, out = View(halves(2, 64)), View(halves(8)), View(halves(2, 8))
    weight = integers(64, 8)

    def refusal(weight, **options):
        return prepare(*quantised(x, weight, scale, out, **options))

    fails(refusal(View(weight), group_size=32), 161002, "antiquantScale has shape [8], not [2, 8]")
    fails(refusal(View(weight), group_size=64), 161002, "not a multiple of 32 below 64")
    fails(refusal(View(weight), offset=View(halves(1))), 161002, "antiquantOffset has shape [1]")
    fails(refusal(Int4(weight, (64, 7), (7, 1))), 161002, "ends in half a byte")
    fails(refusal(Int4(weight, (64, 8), (16, 2))), 161002, "give it dense, or transposed")
    fails(refusal(Int4(weight, (64, 8), (8, 1), offset=1)), 161002, "is odd")
    fails(refusal(View(packed(weight).view("int32"), format=NZ)), 207000, "4-bit weight in format")


@pytest.mark.parametrize("name", ["Mm", "Matmul", "MatmulWeightNz"])
def test_a_tiled_weight_in_half_precision_loses_no_precision(name):
    start()
    x, weight = halves(3, 100).astype("float32") / 3, halves(COLUMNS, 100)
    tiled, out = View(weight, np.transpose, format=NZ), view(np.zeros((3, COLUMNS)))
    run(name, View(x), tiled, out, 0)
    np.testing.assert_allclose(out.read(), x @ weight.T.astype(float), 1e-5, 1e-5)


def test_only_a_weight_may_be_tiled():
    start()
    plain, tiled = View(halves(2, 2)), View(halves(2, 2), format=NZ)
    fails(prepare("Mm", tiled, plain, plain, 0), 207000, "self has format FRACTAL_NZ")


def test_a_weight_gives_the_same_product_once_it_is_transformed():
    start()
    x, weight, out = View(halves(2, 20)), View(halves(20, 6)), view(np.zeros((2, 6)))
    expected = x.read().astype(float) @ weight.read()
    run("TransMatmulWeight", weight)
    run("Matmul", x, weight, out, 0)
    np.testing.assert_allclose(out.read(), expected, 1e-3, 1e-3)
    fails(prepare("TransMatmulWeight", View(halves(4))), 161002, "2 to 6 dimensions, not 1")


def test_the_size_of_a_tiled_weight_counts_the_elements_of_whole_tiles():
    start()
    size = c_uint64()

    def calculate(shape, dtype):
        return opapi.aclnnCalculateMatmulWeightSizeV2(ints(shape), dtype, byref(size))

    ok(calculate([3, 17, 33], FLOAT16))
    assert size.value == 3 * 32 * 48
    ok(calculate([17, 33], INT8))
    assert size.value == 32 * 64
    ok(opapi.aclnnCalculateMatmulWeightSize(ints([16, 1]), byref(size)))
    assert size.value == 16 * 16
    fails(calculate([16], FLOAT16), 161002, "2 to 6 dimensions")
    fails(calculate([16, 0], FLOAT16), 161002, "size 0 on axis 1")
    fails(calculate([1 << 40, 1 << 40], FLOAT16), 161002, "cannot have size")
