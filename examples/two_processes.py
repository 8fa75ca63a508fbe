"""A child writes to its parent's device memory, and a notify tells the parent's stream when."""

import subprocess
import sys

import acl

SIZE = 4096
KEY_BYTES = 65
ANY_PROCESS_MAY_IMPORT_MEMORY, ANY_PROCESS_MAY_IMPORT_NOTIFY = 1, 2
DEVICE_TO_HOST = 2


def check(result):
    *values, status = result if isinstance(result, tuple) else (result,)
    if status != 0:
        sys.exit(acl.get_recent_err_msg())
    return values[0] if values else None


def parent():
    memory, notify = check(acl.rt.malloc(SIZE, 0)), check(acl.rt.create_notify(0))
    keys = (
        check(
            acl.rt.ipc_mem_get_export_key(memory, SIZE, KEY_BYTES, ANY_PROCESS_MAY_IMPORT_MEMORY)
        ),
        check(acl.rt.notify_get_export_key(notify, KEY_BYTES, ANY_PROCESS_MAY_IMPORT_NOTIFY)),
    )
    host = check(acl.rt.malloc_host(4))
    check(acl.rt.wait_and_reset_notify(notify, 0, 60))
    check(acl.rt.memcpy_async(host, 4, memory, 4, DEVICE_TO_HOST, 0))
    with subprocess.Popen([sys.executable, __file__, *keys]):
        check(acl.rt.synchronize_stream(0))
    print("the child wrote", list(acl.util.ptr_to_bytes(host, 4)))


def child(memory_key, notify_key):
    memory = check(acl.rt.ipc_mem_import_by_key(memory_key, 0))
    notify = check(acl.rt.notify_import_by_key(notify_key, 0))
    check(acl.rt.memset_async(memory, SIZE, 7, SIZE, 0))
    check(acl.rt.record_notify(notify, 0))


check(acl.init())
check(acl.rt.set_device(0))
child(*sys.argv[1:]) if sys.argv[1:] else parent()
check(acl.rt.reset_device(0))
check(acl.finalize())
