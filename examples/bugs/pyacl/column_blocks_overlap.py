"""Two streams each upload half of a matrix's columns, but one half starts a column too soon."""

from prelude import IS_FIXED, UP, check, device_zeros

import acl

ROWS, PITCH, HALF = 16, 256, 128
matrix, block = device_zeros(ROWS * PITCH), check(acl.rt.malloc_host(ROWS * HALF))
first, second = check(acl.rt.create_stream()), check(acl.rt.create_stream())
right = matrix + (HALF if IS_FIXED else HALF - 4)

check(acl.rt.memcpy2d_async(matrix, PITCH, block, HALF, HALF, ROWS, UP, first))  # <- race
check(acl.rt.memcpy2d_async(right, PITCH, block, HALF, HALF, ROWS, UP, second))  # <- race
check(acl.rt.synchronize_device())
