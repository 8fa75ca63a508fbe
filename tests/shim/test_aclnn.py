from ctypes import c_double, c_int64, c_size_t, c_void_p

import ml_dtypes
import numpy as np
import pytest

from rig.aclnn import View, base, execute, ints, prepare, run, scalar, tensors, view
from rig.pyacl import fails, gate, ok, start, sync

pytestmark = pytest.mark.tenant


@pytest.mark.parametrize(
    "dtype", ["float16", ml_dtypes.bfloat16, "float32", "float64", "int8", "int64"]
)
def test_add_scales_by_an_alpha_of_any_dtype(dtype):
    start()
    x, y, out = view([[1], [2]]), view([10, 20]), view([[0, 0], [0, 0]])
    for alpha in (1, -3):
        run("Add", x, y, scalar(alpha, dtype), out)
        assert out.read().tolist() == [[n + alpha * 10, n + alpha * 20] for n in (1, 2)]


@pytest.mark.parametrize(
    ("left", "right", "out", "product"),
    [
        # Each product shows the type that it was computed in.
        (("uint8", 200), ("int8", 100), "int64", 20_000),
        (("int8", 100), ("int8", 3), "int64", 44),
        (("int64", 2049), ("float16", 1), "float64", 2048),
        (("float16", 257), (ml_dtypes.bfloat16, 1024), "float32", 263_168),
        (("bool", 1), ("int16", 7), "int16", 7),
    ],
)
def test_dtypes_are_promoted_as_in_pytorch(left, right, out, product):
    start()
    result = view([0], out)
    run("Mul", view([left[1]], left[0]), view([right[1]], right[0]), result)
    assert result.read() == [product]


def test_tensors_are_strided_views():
    start()
    whole = np.arange(-12, 12, dtype=np.float32).reshape(4, 6)
    out = View(np.full((3, 4), 9, np.float32), lambda each: each[:, 1::2])
    run("Relu", View(whole, lambda each: each[1:3, ::2].T), out)
    assert out.read().tolist() == [[9, 0, 9, 0], [9, 0, 9, 2], [9, 0, 9, 4]]


@pytest.mark.parametrize(
    ("left", "right"), [((4,), (4,)), ((2, 1, 3, 4), (5, 4, 2)), ((3, 4), (4,))]
)
def test_matmul_is_numpys(left, right):
    start()
    x, y = (np.random.default_rng(1).integers(-4, 5, shape) for shape in (left, right))
    out = view(np.zeros_like(x @ y), "float16")
    run("Matmul", view(x, "float16"), view(y, "float16"), out, 1)
    assert np.array_equal(out.read(), x @ y)


def test_cast():
    start()
    out = view([0, 0], "int32")
    run("Cast", view([1.75, -8.5]), 3, out)
    assert out.read().tolist() == [1, -8]


def test_arguments_may_go_once_the_first_phase_returns():
    stream = start()
    x, alpha = view([2]), scalar(4)
    executor = ok(prepare("Add", x, x, alpha, x))
    ok(base.aclDestroyTensor(x))
    ok(base.aclDestroyScalar(alpha))
    open_gate = gate(stream)
    ok(execute("Add", executor, stream))
    open_gate()
    sync(stream)
    assert x.read() == [10]
    fails(execute("Add", executor, stream), 161002, "a launch frees it")


def test_bad_calls():
    start()
    two, three, whole = view([1, 2]), view([1, 2, 3]), view([1, 2], "int32")
    fails(prepare("Add", two, None, scalar(1), two), 161001, "other is null")
    fails(prepare("Mul", two, three, three), 161002, "do not broadcast")
    fails(prepare("Mul", two, two, whole), 161002, "FLOAT result")
    fails(prepare("Add", whole, whole, scalar(0.5), whole), 161002, "alpha")
    fails(prepare("Matmul", whole, whole, whole, 0), 161002, "INT32")
    fails(execute("Mul", ok(prepare("Relu", two, two))), 161002, "aclnnReluGetWorkspaceSize")
    fails(execute("Relu", ok(prepare("Relu", two, two)), stream=0xBAD), 361001, "stream")
    fails(execute("Relu", None), 161001)
    ok(base.aclDestroyTensor(None))


def test_an_in_place_executor_is_bound_anew_as_a_whole():
    start()
    first, second, third = view([1]), view([10]), view([100])
    executor = ok(prepare("InplaceAdds", first, scalar(2), scalar(1)))
    ok(base.aclSetAclOpExecutorRepeatable(executor))
    for rebind, target in (
        (base.aclSetInputTensorAddr, second),
        (base.aclSetOutputTensorAddr, third),
    ):
        ok(rebind(executor, c_size_t(0), first, c_void_p(target.address)))
        ok(execute("InplaceAdds", executor))
    sync()
    assert [each.read()[0] for each in (first, second, third)] == [1, 12, 102]


def test_a_list_of_hundreds_of_tensors():
    start()
    parts, out = [view([number]) for number in range(513)], view(np.zeros(512))
    run("Cat", tensors(parts[:512]), c_int64(0), out)
    assert out.read().tolist() == list(range(512))
    fails(prepare("Cat", tensors(parts), c_int64(0), out), 161002, "at most 512 tensors")


def test_optional_tensors_may_be_null():
    start()
    out = view([[0, 0]])
    run("LayerNorm", view([[1, 5]]), ints([2]), None, None, c_double(0), out, None, None)
    assert out.read().tolist() == [[-1, 1]]


def test_an_output_whose_elements_coincide_is_refused():
    start()
    stretched = View(np.zeros(1, np.float32), lambda each: np.broadcast_to(each, 3))
    fails(prepare("Relu", view([1, 2, 3]), stretched), 161002, "stride of 0")


def test_what_attention_lacks_is_refused_by_name():
    start()
    x = view(np.ones((1, 2, 4)))
    rest = (c_int64(1), c_double(1), c_int64(9), c_int64(0), b"BSH", c_int64(0), x)
    fails(prepare("PromptFlashAttention", x, x, x, x, None, None, *rest), 207000, "pseShift")
    lengths = ints([1])
    fails(prepare("PromptFlashAttention", x, x, x, None, None, lengths, *rest), 207000, "actualSeq")
