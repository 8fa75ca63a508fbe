"""Three rows are uploaded into a batch of four, and the operator reads all four."""

from prelude import IS_FIXED, UP, check, device_zeros

import acl

FLOAT, ND, ROW = 0, 2, 16
batch, product, rows = check(acl.rt.malloc(4 * ROW, 0)), device_zeros(4 * ROW), bytes(3 * ROW)
if IS_FIXED:
    check(acl.rt.memset(batch, 4 * ROW, 0, 4 * ROW))
check(acl.rt.memcpy(batch, 4 * ROW, acl.util.bytes_to_ptr(rows), len(rows), UP))

desc, attr = acl.create_tensor_desc(FLOAT, [4, 4], ND), acl.op.create_attr()
x, y = acl.create_data_buffer(batch, 4 * ROW), acl.create_data_buffer(product, 4 * ROW)
check(acl.op.execute_v2("MatMul", [desc, desc], [x, x], [desc], [y], attr, 0))  # <- uninitialised
check(acl.rt.synchronize_stream(0))
