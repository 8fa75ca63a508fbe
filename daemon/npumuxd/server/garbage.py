"""Keeps Python's cycle collector from pausing the daemon.

A full collection visits every object, and a tenant may hold millions: that takes a tenth of a
second. The core frees its objects by reference counting, which its tests check, so only young
objects are collected as a matter of course. A full collection waits until nobody is served.
"""

import gc

from npumux_protocol.limits import STREAM_CREDITS

_YOUNG_OBJECTS = 2 * STREAM_CREDITS
"""A stream that fills and empties then starts no collection."""

_NEVER = 2**31 - 1


def collect_only_young_objects() -> None:
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, 1, _NEVER)


def collect_everything() -> None:
    gc.collect()
