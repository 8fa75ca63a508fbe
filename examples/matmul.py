"""Multiplies two matrices with pyACL. Run it with `npumux run -- python matmul.py`."""

import numpy as np

import acl

FLOAT, ND, HOST_TO_DEVICE, DEVICE_TO_HOST = 0, 2, 1, 2


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(acl.get_recent_err_msg())


check(acl.init())
check(acl.rt.set_device(0))
stream, status = acl.rt.create_stream()
check(status)

# Two factors and their product, side by side in one allocation.
host = np.array([[[1, 2], [3, 4]], [[5, 6], [7, 8]], [[0, 0], [0, 0]]], np.float32)
pointer, size = acl.util.numpy_to_ptr(host), host.nbytes
device, status = acl.rt.malloc(size, 0)
check(status)
check(acl.rt.memcpy(device, size, pointer, size, HOST_TO_DEVICE))

desc, attr = acl.create_tensor_desc(FLOAT, [2, 2], ND), acl.op.create_attr()
x, y, out = (acl.create_data_buffer(device + index * size // 3, size // 3) for index in range(3))
check(acl.op.execute_v2("MatMul", [desc, desc], [x, y], [desc], [out], attr, stream))
check(acl.rt.synchronize_stream(stream))
check(acl.rt.memcpy(pointer, size, device, size, DEVICE_TO_HOST))
print(host[2])

for buffer in (x, y, out):
    check(acl.destroy_data_buffer(buffer))
acl.destroy_tensor_desc(desc)
acl.op.destroy_attr(attr)
check(acl.rt.free(device))
check(acl.rt.destroy_stream(stream))
check(acl.rt.reset_device(0))
check(acl.finalize())
