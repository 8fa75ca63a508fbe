"""Two outputs share a pinned page. The program waits for the first, and reads both."""

from prelude import DOWN, IS_FIXED, check, device_zeros

import acl

SIZE = 64
outputs, scores = device_zeros(2 * SIZE), check(acl.rt.malloc_host(2 * SIZE))
boxes, stream = scores + SIZE, check(acl.rt.create_stream())
has_scores = check(acl.rt.create_event())

check(acl.rt.memcpy_async(scores, SIZE, outputs, SIZE, DOWN, stream))
check(acl.rt.record_event(has_scores, stream))
check(acl.rt.memcpy_async(boxes, SIZE, outputs + SIZE, SIZE, DOWN, stream))  # <- early-read
check(acl.rt.synchronize_event(has_scores))
print(max(acl.util.ptr_to_bytes(scores, SIZE)))
if IS_FIXED:
    check(acl.rt.synchronize_stream(stream))
print(max(acl.util.ptr_to_bytes(boxes, SIZE)))  # <- early-read
check(acl.rt.synchronize_stream(stream))
