"""Serves a few small requests on device 0, and prints how long they took."""

import statistics
import time

import numpy as np

import npumux

x = npumux.tensor(np.ones((64, 64), np.float32))
latencies = []
for _ in range(7):
    time.sleep(0.02)
    start = time.perf_counter()
    (x @ x).numpy()
    latencies.append(time.perf_counter() - start)
print(f"median latency: {1000 * statistics.median(latencies):.1f} ms")
