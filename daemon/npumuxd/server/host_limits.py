"""Tells when the daemon is near a limit that its host has set, such as `ulimit -n`."""

import resource
import select

SPARE_DESCRIPTORS = 48
"""Enough for a few new tenants, each with its sockets and an engine."""


def is_short() -> bool:
    """Whether descriptors are running out, or the address space of engines is limited."""
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        return True
    # Linux gives out the lowest free number, so the last few are open only when all others were.
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    last = range(max(limit - SPARE_DESCRIPTORS, 0), limit)
    probe = select.poll()
    for fd in last:
        probe.register(fd, 0)
    return sum(events == select.POLLNVAL for _, events in probe.poll(0)) < len(last)
