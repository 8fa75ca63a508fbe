"""The Python tenants of the overhead measures, and the chain's baseline."""

import sys
import time
from collections.abc import Callable
from statistics import median

import numpy as np

import acl

from .chain import Chain, check, value
from .trials import median_seconds

ROUND_TRIPS = 5_000
CHAINS = 10
CHAIN_LENGTH = 200


def round_trip() -> float:
    check(acl.rt.set_device(0))
    descs = [acl.create_tensor_desc(0, [8], 2)]
    buffers = [acl.create_data_buffer(value(acl.rt.malloc(32, 0)), 32)]

    def launch_and_sync() -> None:
        check(acl.op.execute_v2("Add", descs * 2, buffers * 2, descs, buffers, 0, 0))
        check(acl.rt.synchronize_stream(0))

    return median_seconds(launch_and_sync, ROUND_TRIPS)


def chain(size: int) -> float:
    products = Chain(size)
    times = []
    for _ in range(CHAINS):
        start = time.perf_counter()
        for _ in range(CHAIN_LENGTH):
            products.extend()
        check(acl.rt.synchronize_stream(products.stream))
        times.append(time.perf_counter() - start)
        products.verify_and_restart()
    return median(times) / CHAIN_LENGTH


def numpy_chain(size: int) -> float:
    random = np.random.default_rng(0)
    factor = np.eye(size, dtype=np.float32)[random.permutation(size)]
    turns = random.standard_normal((2, size, size), np.float32)
    even, odd = turns

    def products() -> None:
        for _ in range(CHAIN_LENGTH // 2):
            np.matmul(even, factor, odd)
            np.matmul(odd, factor, even)

    return median_seconds(products, CHAINS) / CHAIN_LENGTH


if __name__ == "__main__":
    programs: dict[str, Callable[..., float]] = {
        "round-trip": round_trip,
        "chain": chain,
        "numpy-chain": numpy_chain,
    }
    print(programs[sys.argv[1]](*map(int, sys.argv[2:])))
