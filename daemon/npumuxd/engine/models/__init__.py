"""Models, on ONNX Runtime. `atc` shares the file format and the reading of graphs."""

import os

# Otherwise importing ONNX Runtime starts a thread that reports to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
