"""An urgent job, and the neighbours that it may have. The `host` ones are plain processes."""

import time
from collections import deque
from functools import partial

import numpy as np

import acl

from .chain import warm_chain
from .device import check, tiny_operator, value
from .serving import seconds_of, serve, until_told

COMMANDS_PER_REQUEST = 10
GIBIBYTE = 1 << 30


def requests(size: int, count: int, period: float, is_on_host: bool = False) -> list[float]:
    """One is due each period, however late the last one was. Its latency counts from then."""
    chain, latencies = warm_chain(size, is_on_host), []
    start = time.monotonic()
    for number in range(1, count + 1):
        due = start + number * period
        time.sleep(max(due - time.monotonic(), 0))
        chain.finish(COMMANDS_PER_REQUEST)
        latencies.append(time.monotonic() - due)
        chain.verify_and_restart()
    return latencies


def probes(seconds: float, period: float) -> list[float]:
    """From the launch of a tiny operator until the daemon knows that it has run."""
    launch, event, latencies = tiny_operator(), value(acl.rt.create_event()), []
    for _ in range(round(seconds / period)):
        time.sleep(period)
        start = time.monotonic()
        check(launch())
        check(acl.rt.record_event(event, 0))
        check(acl.rt.synchronize_event(event))
        latencies.append(value(acl.rt.event_get_timestamp(event)) / 1e6 - start)
    return latencies


def products(size: int, queued: int, group: int = 1) -> list[float]:
    """Keeps that many groups of products queued. Returns when each group ended."""
    chain = warm_chain(size)
    events = deque(value(acl.rt.create_event()) for _ in range(queued))

    def step() -> None:
        check(acl.rt.synchronize_event(events[0]))
        chain.extend(group)
        check(acl.rt.record_event(events[0], 0))
        events.rotate(-1)

    for _ in events.copy():
        step()
    ends = until_told(step)
    chain.finish()
    chain.verify_and_restart()
    return ends


def synchronous_products(size: int) -> list[float]:
    """Waits for each product before it launches the next."""
    ends = until_told(partial((chain := warm_chain(size)).finish, 1))
    chain.verify_and_restart()
    return ends


def burst(size: int, count: int) -> None:
    """It returns while they run."""
    warm_chain(size).extend(count)


def drain(size: int) -> float:
    seconds = seconds_of(warm_chain(size).finish)
    warm_chain(size).verify_and_restart()
    return seconds


def host_products(size: int) -> list[float]:
    ends = until_told((chain := warm_chain(size, True)).extend)
    chain.verify_and_restart()
    return ends


def flood() -> list[float]:
    launch = tiny_operator()

    def step() -> None:
        for _ in range(1000):
            check(launch())

    ends = until_told(step)
    check(acl.rt.synchronize_stream(0))
    return ends


def churn() -> list[float]:
    """Each block is written, so that its pages are real."""

    def step(size: int) -> None:
        block = value(acl.rt.malloc(size, 0))
        check(acl.rt.memset(block, size, 1, size))
        check(acl.rt.free(block))

    check(acl.rt.set_device(0))
    return until_told(partial(step, GIBIBYTE))


def host_churn() -> list[float]:
    """Writes as much of its own memory, and leaves the device alone."""
    return until_told(partial(np.ones(GIBIBYTE, np.uint8).fill, 1))


def spin() -> list[float]:
    """Keeps a core of the host busy, and leaves the device alone."""
    return until_told(lambda: sum(range(100_000)))


if __name__ == "__main__":
    serve(
        requests,
        probes,
        products,
        synchronous_products,
        burst,
        drain,
        host_products,
        flood,
        churn,
        host_churn,
        spin,
    )
