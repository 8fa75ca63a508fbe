"""What tests of `import npumux` need from outside it."""

import os

import acl

from .pyacl import EVENT_SYNC, ok


def memory_used(daemon):
    acl.rt.get_device_count()  # A round trip, so that the daemon has heard all before it.
    return daemon.tenants()[os.getpid()].memory_used


def hold(stream):
    """Holds a stream, with no timing involved, until the function returned is called."""
    call = stream._context.call
    event = ok(call(acl.rt.create_event_with_flag, EVENT_SYNC))
    ok(call(acl.rt.stream_wait_event, stream._handle, event))
    return lambda: ok(call(acl.rt.record_event, event, 0))
