"""Real models with their real weights, on ONNX Runtime and through torch_npu."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from npumux_protocol.messages import Order
from npumux_tools.client import Client

from .rows import Row, duration, interleaved, percentile_row, ratio_row
from .stage import EXAMPLES, Stage, line_from, staged
from .workloads import latency_row, rounds_of

REQUESTS = 4


def onnx() -> list[Row]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with staged() as stage:
        folder = stage.directory / "models"
        stage.python(EXAMPLES / "models" / "prepare.py", folder).communicate()
        program = stage.program("onnx_model", folder / "resnet18.onnx")
        results = interleaved(*map(program.trial, ("on_device", "on_host", "on_host")))
        (runs,) = rounds_of(folder / "encoder-and-images.toml", "priority")
    return [
        ratio_row("ResNet-18, over ONNX Runtime", "≤ 1.08", duration, *results),
        latency_row("MiniLM beside ResNet-18 batches", 50, "≤ 1.15", runs, "encoder"),
    ]


def pytorch() -> list[Row]:
    rows = []
    with staged() as stage:
        program = stage.program("torch_models")
        for measure, reach, name in (
            ("ResNet-18 at batch 8, over CPU PyTorch", "≤ 1.2", "classify"),
            ("GPT-2 decoding, over CPU PyTorch", "≤ 1.15", "decode"),
        ):
            trials = [program.trial(name, each) for each in ("npu", "cpu", "cpu")]
            interleaved(*trials[:2], rounds=1)  # Loads and compiles.
            rows.append(ratio_row(measure, reach, duration, *interleaved(*trials)))
    return rows


def service() -> list[Row]:
    with staged() as stage:
        server = stage.python(EXAMPLES / "pytorch" / "serve.py", priority=9)
        line_from(stage.python(EXAMPLES / "pytorch" / "train.py", "1000000", name="training"))

        def request() -> float:
            time.sleep(0.05)
            print("The capital of France", file=server.stdin, flush=True)
            return float(line_from(server).split()[0]) / 1000

        def beside() -> list[float]:
            return [request() for _ in range(REQUESTS)]

        def alone() -> list[float]:
            with _suspended(stage, "training"):
                return beside()

        request()
        results = interleaved(beside, alone, alone)
    return [percentile_row("`generate` beside a training job", 50, "≤ 1.15", *results)]


@contextmanager
def _suspended(stage: Stage, tenant: str) -> Iterator[None]:
    with Client(stage.directory) as client:
        client.ask(Order("suspend", tenant, ()))
        yield
        client.ask(Order("resume", tenant, ()))
