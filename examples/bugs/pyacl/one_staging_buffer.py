"""Each frame is put in the same pinned buffer, while the last one is still being uploaded."""

import ctypes

from prelude import IS_FIXED, UP, check, device_zeros

import acl

SIZE = 4096
frames, staging = device_zeros(3 * SIZE), check(acl.rt.malloc_host(SIZE))

for index in range(3):
    ctypes.memmove(staging, bytes([index]) * SIZE, SIZE)  # <- early-write
    check(acl.rt.memcpy_async(frames + index * SIZE, SIZE, staging, SIZE, UP, 0))  # <- early-write
    if IS_FIXED:
        check(acl.rt.synchronize_stream(0))
check(acl.rt.synchronize_stream(0))
