"""What every program in this folder begins with."""

import sys

import acl

UP, DOWN = 1, 2
IS_FIXED = "--fixed" in sys.argv


def check(result):
    """Returns a call's value, or exits with its error."""
    *values, status = result if isinstance(result, tuple) else (result,)
    if status != 0:
        print(acl.get_recent_err_msg(), file=sys.stderr)
        sys.exit(2)
    return values[0] if values else None


def device_zeros(size):
    memory = check(acl.rt.malloc(size, 0))
    check(acl.rt.memset(memory, size, 0, size))
    return memory


check(acl.init())
check(acl.rt.set_device(0))
