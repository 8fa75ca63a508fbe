"""What a pyACL program writes again and again. The numbers are the vendor's, not our tables'."""

import ml_dtypes
import numpy as np

import acl

DTYPES = {
    np.dtype(name): code
    for name, code in {
        "float32": 0,
        "float16": 1,
        "int8": 2,
        "int32": 3,
        "uint8": 4,
        "int16": 6,
        "uint16": 7,
        "uint32": 8,
        "int64": 9,
        "uint64": 10,
        "float64": 11,
        "bool": 12,
        ml_dtypes.bfloat16: 27,
    }.items()
}
ND = 2
H2H, H2D, D2H, D2D, ANY_DIRECTION = range(5)
EVENT_SYNC, EVENT_TIME_LINE = 1, 8
HOUR_US = 3_600_000_000


def ok(result):
    *values, status = result if isinstance(result, tuple) else (result,)
    assert status == 0, acl.get_recent_err_msg()
    return values[0] if len(values) == 1 else tuple(values)


def fails(result, code, *words):
    status = result[-1] if isinstance(result, tuple) else result
    message = acl.get_recent_err_msg()
    assert status == code, message
    for word in (str(code), *words):
        assert word in message


def start(device=0):
    ok(acl.init())
    ok(acl.rt.set_device(device))
    return ok(acl.rt.create_stream())


class Tensor:
    def __init__(self, array, format=ND):
        array = np.asarray(array, order="C")
        self.shape, self.dtype, self.size = array.shape, array.dtype, array.nbytes
        self.address = ok(acl.rt.malloc(max(self.size, 1), 0))
        self.desc = acl.create_tensor_desc(DTYPES[self.dtype], list(self.shape), format)
        self.buffer = acl.create_data_buffer(self.address, self.size)
        ok(acl.rt.memcpy(self.address, self.size, array.ctypes.data, self.size, H2D))

    def read(self):
        array = np.empty(self.shape, self.dtype)
        ok(acl.rt.memcpy(array.ctypes.data, self.size, self.address, self.size, D2H))
        return array


def constant(values, dtype=np.int64):
    """An input in host memory."""
    array = np.array(values, dtype)
    result = Tensor(array)
    if array.size:
        ok(acl.set_tensor_const(result.desc, array.ctypes.data, array.nbytes))
    return result


def absent():
    result = floats(0)
    result.desc, result.buffer = acl.create_tensor_desc(-1, [], -1), acl.create_data_buffer(0, 0)
    return result


def floats(*values):
    return Tensor(np.array(values, np.float32))


def zeros(shape, dtype=np.float32):
    return Tensor(np.zeros(shape, dtype))


def launch(name, inputs, outputs, stream=0, **attributes):
    attr = acl.op.create_attr()
    for key, value in attributes.items():
        kind = {bool: "bool", float: "float", str: "string", list: "list_int"}.get(
            type(value), "int"
        )
        ok(getattr(acl.op, f"set_attr_{kind}")(attr, key, value))
    status = acl.op.execute_v2(
        name,
        [each.desc for each in inputs],
        [each.buffer for each in inputs],
        [each.desc for each in outputs],
        [each.buffer for each in outputs],
        attr,
        stream,
    )
    acl.op.destroy_attr(attr)
    return status


def delay(microseconds, stream=0):
    ok(launch("Delay", [], [], stream, microseconds=microseconds))


def sync(stream=0):
    ok(acl.rt.synchronize_stream(stream))


def gate(stream):
    """Holds a stream, with no timing involved, until the function returned is called."""
    event, opener = ok(acl.rt.create_event_with_flag(EVENT_SYNC)), ok(acl.rt.create_stream())
    ok(acl.rt.stream_wait_event(stream, event))
    return lambda: ok(acl.rt.record_event(event, opener))


def queue_long_products(stream, count=2000):
    """Minutes of work for an engine."""
    matrix, out = Tensor(np.ones((1500, 1500), np.float32)), zeros((1500, 1500))
    for _ in range(count):
        ok(launch("MatMul", [matrix, matrix], [out], stream))


def add_up(stream, count):
    """Adds 1 that many times, and checks the sum."""
    total, one = floats(0), floats(1)
    for _ in range(count):
        ok(launch("Add", [total, one], [total], stream))
    sync(stream)
    assert total.read() == [count]
