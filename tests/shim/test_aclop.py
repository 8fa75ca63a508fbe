import ml_dtypes
import numpy as np
import pytest

import acl
from rig.pyacl import DTYPES, Tensor, constant, fails, floats, gate, launch, ok, start, sync, zeros

pytestmark = pytest.mark.tenant

FLOATS = ["float16", ml_dtypes.bfloat16, "float32", "float64"]
NUMBERS = [*FLOATS, "uint8", "int8", "int16", "int32", "int64"]


def sample(shape, dtype):
    """Small whole numbers, so that every dtype gives the exact answer."""
    low = 0 if np.dtype(dtype).kind in "ub" else -5
    return np.random.default_rng(sum(shape)).integers(low, 6, shape).astype(dtype)


def result(name, arrays, expected, **attributes):
    out = zeros(expected.shape, expected.dtype)
    ok(launch(name, [*map(Tensor, arrays)], [out], **attributes))
    sync()
    np.testing.assert_array_equal(out.read().astype("float64"), expected.astype("float64"))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_elementwise_operators(dtype):
    start()
    for left, right in [((2, 1, 3), (4, 3)), ((), ()), ((3, 0), (1,))]:
        x, y = sample(left, dtype), sample(right, dtype)
        wide_x, wide_y = x.astype("float64"), y.astype("float64")
        result("Add", [x, y], (wide_x + wide_y).astype(dtype))
        result("Mul", [x, y], (wide_x * wide_y).astype(dtype))
        result("Relu", [x], np.where(wide_x > 0, wide_x, 0).astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_infinities_and_nans_are_results(dtype):
    start()
    x = np.array([np.nan, np.inf, -np.inf]).astype(dtype)
    result("Relu", [x], np.array([np.nan, np.inf, 0]).astype(dtype))
    result("Mul", [x, np.zeros(1, dtype)], np.full(3, np.nan).astype(dtype))


def test_casts_between_all_dtypes():
    start()
    for source in DTYPES:
        for target, code in DTYPES.items():
            x = np.array([0, 1, 100]).astype(source)
            result("Cast", [x], x.astype("float64").astype(target), dst_type=code)
    result("Cast", [np.array([2.9, -2.9], np.float32)], np.array([2, -2], np.int32))


@pytest.mark.parametrize("dtype", [*FLOATS, "int32"])
def test_matrix_products(dtype):
    start()
    x, y, bias = sample((3, 5), dtype), sample((5, 4), dtype), sample((4,), dtype)
    product = x.astype("float64") @ y.astype("float64")
    result("MatMul", [x, y], product.astype(dtype))
    result("MatMul", [x.T, y.T], product.astype(dtype), transpose_x1=True, transpose_x2=True)
    result("MatMul", [x, y, bias], (product + bias.astype("float64")).astype(dtype))


def test_half_precision_accumulates_in_float32():
    start()
    ones = np.ones((1, 4096), np.float16)
    result("MatMul", [ones, ones.T], np.array([[4096]], np.float16))


def test_an_output_may_be_an_input():
    start()
    x = sample((40, 40), "float32")
    tensor = Tensor(x)
    ok(launch("MatMul", [tensor, tensor], [tensor]))
    sync()
    assert np.array_equal(tensor.read(), x @ x)


def test_an_absent_input():
    start()
    x, out, absent = Tensor(np.eye(2, dtype=np.float32) * 3), zeros((2, 2)), floats(0)
    absent.desc, absent.buffer = acl.create_tensor_desc(-1, [], -1), acl.create_data_buffer(0, 0)
    ok(launch("MatMul", [x, x, absent], [out]))
    sync()
    assert out.read().tolist() == [[9, 0], [0, 9]]


@pytest.mark.parametrize("execute", [acl.op.compile_and_execute, acl.op.compile_and_execute_v2])
def test_compile_and_execute(execute):
    stream = start()
    x = floats(-1, 2)
    operands = ("Relu", [x.desc], [x.buffer], [x.desc], [x.buffer], 0)
    fails(execute(*operands, 0, 1, "/ops", stream), 207000, "opPath")
    ok(execute(*operands, 0, 0, None, stream))
    sync(stream)
    assert x.read().tolist() == [0, 2]


def test_a_queued_command_does_not_see_later_changes():
    stream = start()
    x, out, decoy = Tensor(np.array([[1, 2]], np.float32)), zeros((2, 2)), floats(0, 0, 0, 0)
    attr = acl.op.create_attr()
    ok(acl.op.set_attr_bool(attr, "transpose_x1", 1))
    open_gate = gate(stream)
    ok(
        acl.op.execute_v2(
            "MatMul", [x.desc] * 2, [x.buffer] * 2, [out.desc], [out.buffer], attr, stream
        )
    )
    ok(acl.op.set_attr_bool(attr, "transpose_x1", 0))
    ok(acl.update_data_buffer(out.buffer, decoy.address, 16))
    ok(acl.destroy_data_buffer(x.buffer))
    acl.destroy_tensor_desc(x.desc)
    acl.op.destroy_attr(attr)
    open_gate()
    sync(stream)
    assert (out.read().tolist(), decoy.read().any()) == ([[1, 2], [2, 4]], False)


def test_a_queued_kernel_outlives_its_place_in_every_cache():
    first, second = start(), ok(acl.rt.create_stream())
    total, wide = floats(1), Tensor(np.full(4200, -1, np.float32))
    open_gate = gate(first)
    ok(launch("Add", [total, total], [total], first))
    for length in range(1, 4201):
        wide.desc = acl.create_tensor_desc(0, [length], 2)
        ok(launch("Relu", [wide], [wide], second))
    sync(second)
    open_gate()
    ok(launch("Add", [total, total], [total], first))
    sync(first)
    assert (total.read(), wide.read().any()) == ([4], False)


def test_a_bad_call_fails_at_the_call_and_queues_nothing():
    stream = start()
    two, three, matrix = floats(1, 2), floats(1, 2, 3), zeros((2, 3))
    gate_open = gate(stream)
    for call, code, words in [
        (("Yolo", [two], [two]), 100024, "'Yolo'"),
        (("Add", [two, three], [three]), 100000, "[2] and [3] do not broadcast"),
        (("Add", [two, two], [three]), 100000, "y has shape [3]"),
        (("Add", [two], [two]), 100000, "it takes x1, x2"),
        (("Add", [two, zeros(2, "int32")], [two]), 100000, "x2 is INT32"),
        (("MatMul", [matrix, matrix], [matrix]), 100000, "3 is not 2"),
        (("Relu", [zeros(2, "bool")], [zeros(2, "bool")]), 100000, "dtype BOOL"),
        (("Relu", [zeros((1,) * 9)], [two]), 100000, "9 dimensions"),
        (("Relu", [Tensor(np.zeros(2, "f"), format=29)], [two]), 207000, "FRACTAL_NZ"),
        (("Delay", [], []), 100000, "microseconds is missing"),
    ]:
        fails(launch(*call, stream), code, words)
    fails(launch("Delay", [], [], stream, microseconds=-1), 100000, "microseconds is -1")
    fails(launch("Relu", [two], [two], stream, slope=1), 100000, "'slope'")
    fails(launch("Cast", [two], [two], stream, dst_type=3), 100000, "dst_type is INT32")
    gate_open()
    sync(stream)
    assert three.read().tolist() == [1, 2, 3]


def test_buffers_must_be_the_tenants_own_and_large_enough():
    start()
    big, small, host = zeros(1000), zeros(1000), np.zeros(1000, np.float32)
    for address, size, code, words in [
        (big.address, 3999, 100000, "its data buffer has 3999"),
        (floats(1).address, 4000, 107000, "needs 4000 bytes"),
        (host.ctypes.data, 4000, 107000, "operand 1"),
        (ok(acl.rt.malloc_host(4000)), 4000, 107000, "operand 1"),
    ]:
        small.buffer = acl.create_data_buffer(address, size)
        fails(launch("Relu", [big], [small]), code, words)
    ok(acl.rt.set_device(1))
    fails(launch("Relu", [big], [big]), 107000, "memory of device 0")


def test_stale_descriptors_are_refused():
    start()
    x = floats(1)
    fails(acl.op.execute_v2("Relu", [x.desc], [], [x.desc], [x.buffer], 0, 0), 100000, "input 0")
    fails(acl.op.execute_v2("Relu", [x.buffer], [x.desc], [], [], 0, 0), 100000, "not a live")
    ok(acl.destroy_data_buffer(x.buffer))
    fails(acl.destroy_data_buffer(x.buffer), 100000)
    fails(launch("Relu", [x], [x]), 100000, "not a live data buffer")


def test_an_input_that_decides_a_shape_is_in_host_memory():
    start()
    x, out = Tensor(np.arange(6, dtype=np.float32).reshape(2, 3)), zeros(2)
    fails(launch("ReduceSum", [x, Tensor(np.array([1]))], [out]), 207000, "aclSetTensorConst")
    ok(launch("ReduceSum", [x, constant([-1], np.int32)], [out]))
    sync()
    assert out.read().tolist() == [3, 12]
    fails(launch("ReduceSum", [x], [out], axes=[1]), 100000, "it takes x, axes")


def test_shapes_are_inferred_on_request():
    start()
    inputs = [zeros((2, 7)), constant([3, -1]), constant(1)]
    descs, buffers = [each.desc for each in inputs], [each.buffer for each in inputs]
    outputs, attr = [acl.create_tensor_desc(0, [-1], 2) for _ in range(2)], acl.op.create_attr()
    ok(acl.op.set_attr_int(attr, "num_split", 2))
    ok(acl.op.infer_shape("SplitV", descs, buffers, outputs, attr))
    dims = [[ok(acl.get_tensor_desc_dim_v2(desc, axis)) for axis in (0, 1)] for desc in outputs]
    assert dims == [[2, 3], [2, 4]]
    fails(acl.op.infer_shape("SplitV", descs, buffers, outputs[:1], attr), 100000, "2 outputs")


def test_an_index_out_of_range_is_a_fault():
    start()
    for index in (3, -1):
        ok(launch("Gather", [floats(1, 2, 3), Tensor(np.array([index]))], [zeros(1)]))
        fails(acl.rt.synchronize_stream(0), 507015, f"index {index} is outside")


def on_host(values, dtype):
    """An input whose value comes in its data buffer, at each execution."""
    tensor = Tensor(array := np.array(values, dtype))
    tensor.array, tensor.buffer = array, acl.create_data_buffer(array.ctypes.data, array.nbytes)
    ok(acl.set_tensor_place_ment(tensor.desc, 1))
    return tensor


def test_compiling_checks_a_call_that_has_host_inputs():
    start()
    x, out, axes = zeros((2, 3)), zeros(2), on_host([1], np.int64)

    def compiled(name, inputs, output):
        return acl.op.compile(name, [each.desc for each in inputs], [output.desc], 0, 0, 0, None)

    fails(compiled("Nonsense", [x, axes], out), 100024, "'Nonsense'")
    fails(compiled("Add", [x, on_host([1, 2], np.float32)], x), 100000, "do not broadcast")
    fails(compiled("ReduceSum", [x, on_host([1], np.float32)], out), 100000, "dtype FLOAT")
    fails(compiled("ReduceSum", [x, Tensor(np.array([1]))], out), 207000, "in host memory")
    ok(compiled("Add", [x, on_host([1, 2, 3], np.float32)], x))
    ok(compiled("ReduceSum", [x, axes], out))


def test_inference_fills_in_a_dtype_that_was_left_undefined():
    start()
    x, output = floats(1, 2), acl.create_tensor_desc(-1, [], 2)
    ok(acl.op.infer_shape("Less", [x.desc] * 2, [x.buffer] * 2, [output], 0))
    assert acl.get_tensor_desc_type(output) == DTYPES[np.dtype(bool)]
