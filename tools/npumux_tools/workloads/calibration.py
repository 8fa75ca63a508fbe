"""Prints the sizes of matrix products that take the given times on this CPU.

Run it with one BLAS thread, as `python -m npumux_tools.workloads.calibration SECONDS...`.
"""

import sys
import time

import numpy as np

LARGEST = 4096


def size_for(seconds: float) -> int:
    """The side of square matrices whose product takes about that long on this CPU."""
    size = 128
    for _ in range(3):
        matrix = np.ones((size, size), np.float32)
        times: list[float] = []
        while len(times) < 2 or sum(times) < 0.03:
            start = time.perf_counter()
            matrix @ matrix
            times.append(time.perf_counter() - start)
        size = min(max(round(size * (seconds / min(times)) ** (1 / 3) / 8) * 8, 8), LARGEST)
    return size


if __name__ == "__main__":
    print(*(size_for(float(seconds)) for seconds in sys.argv[1:]))
