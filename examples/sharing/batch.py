"""Keeps device 0 busy with large matrix products until it is killed."""

import numpy as np

import npumux

x = npumux.tensor(np.ones((2048, 2048), np.float32))
while True:
    for _ in range(4):
        product = x @ x
    npumux.synchronize()
