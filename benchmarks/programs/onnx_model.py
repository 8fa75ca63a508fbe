"""Usage: python -m benchmarks.programs.onnx_model FILE. Seconds for an inference, both ways."""

import sys

import numpy as np
import onnxruntime

import npumux

from .serving import median_seconds, serve

RUNS = 7

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session, model = onnxruntime.InferenceSession(sys.argv[1], options), npumux.Model(sys.argv[1])
images = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
resident = npumux.tensor(images)


def on_device() -> float:
    return median_seconds(lambda: model(resident).numpy(), RUNS)


def on_host() -> float:
    return median_seconds(lambda: session.run(None, {"images": images}), RUNS)


np.testing.assert_array_equal(model(images).numpy(), session.run(None, {"images": images})[0])
serve(on_device, on_host)
