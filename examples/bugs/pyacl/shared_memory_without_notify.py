"""A child fills its parent's memory, and the parent's stream does not wait for the notify."""

import subprocess
import sys

from prelude import DOWN, IS_FIXED, check, device_zeros

import acl

SIZE, KEY_BYTES = 4096, 65
ANYONE_MAY_IMPORT_MEMORY, ANYONE_MAY_IMPORT_NOTIFY = 1, 2


def parent():
    memory, filled = device_zeros(SIZE), check(acl.rt.create_notify(0))
    result = check(acl.rt.malloc_host(SIZE))
    keys = (
        check(acl.rt.ipc_mem_get_export_key(memory, SIZE, KEY_BYTES, ANYONE_MAY_IMPORT_MEMORY)),
        check(acl.rt.notify_get_export_key(filled, KEY_BYTES, ANYONE_MAY_IMPORT_NOTIFY)),
    )
    with subprocess.Popen([sys.executable, "-B", __file__, "child", *keys]):
        if IS_FIXED:
            check(acl.rt.wait_and_reset_notify(filled, 0, 60))
        check(acl.rt.memcpy_async(result, SIZE, memory, SIZE, DOWN, 0))  # <- race
    check(acl.rt.synchronize_stream(0))


def child(memory_key, notify_key):
    memory = check(acl.rt.ipc_mem_import_by_key(memory_key, 0))
    filled = check(acl.rt.notify_import_by_key(notify_key, 0))
    check(acl.rt.memset_async(memory, SIZE, 7, SIZE, 0))  # <- race
    check(acl.rt.record_notify(filled, 0))
    check(acl.rt.synchronize_stream(0))


child(*sys.argv[2:]) if "child" in sys.argv else parent()
