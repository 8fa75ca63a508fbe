"""A pyACL tenant that has the device to itself, and the same work without it. All give seconds."""

import ctypes
from functools import cache, partial

import numpy as np

import acl

from .chain import warm_chain
from .device import TO_DEVICE, TO_HOST, check, tiny_operator, value
from .serving import median_seconds, seconds_of, serve

COPY_BYTES = 256 << 20


def round_trip(count: int) -> float:
    launch = tiny_operator()

    def launch_and_sync() -> None:
        check(launch())
        check(acl.rt.synchronize_stream(0))

    return median_seconds(launch_and_sync, count)


def sustained(count: int) -> float:
    launch = tiny_operator()

    def launch_all() -> None:
        for _ in range(count):
            check(launch())
        check(acl.rt.synchronize_stream(0))

    return seconds_of(launch_all) / count


def chain(size: int, length: int, is_on_host: bool) -> float:
    products = warm_chain(size, is_on_host)
    seconds = seconds_of(partial(products.finish, length))
    products.verify_and_restart()
    return seconds / length


@cache
def _places() -> tuple[int, int, int, object]:
    """Two on the host and one on the device, all of them touched."""
    check(acl.rt.set_device(0))
    arrays = np.ones((2, COPY_BYTES), np.uint8)
    device = value(acl.rt.malloc(COPY_BYTES, 0))
    check(acl.rt.memset(device, COPY_BYTES, 1, COPY_BYTES))
    return arrays[0].ctypes.data, arrays[1].ctypes.data, device, arrays


def copy(kind: int | None) -> float:
    host, other, device, _ = _places()
    if kind is None:
        return median_seconds(lambda: ctypes.memmove(other, host, COPY_BYTES), 3)
    target, source = {TO_DEVICE: (device, host), TO_HOST: (host, device)}[kind]
    return median_seconds(
        lambda: check(acl.rt.memcpy(target, COPY_BYTES, source, COPY_BYTES, kind)), 3
    )


if __name__ == "__main__":
    serve(round_trip, sustained, chain, copy)
