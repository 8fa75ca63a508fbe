"""What training on two devices costs, beside the same two processes on the CPU."""

from .rows import Row, duration, interleaved, ratio_row
from .stage import staged

STEPS = 3

_ON_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def measure() -> list[Row]:
    with staged("--devices", "2") as stage:
        store = stage.directory / "rendezvous"
        stage.python("-m", "benchmarks.programs.data_parallel", "1", store, env=_ON_LOOPBACK)
        program = stage.program("data_parallel", 0, store, env=_ON_LOOPBACK)
        trials = [program.trial("train", each, STEPS) for each in ("npu", "cpu", "cpu")]
        interleaved(*trials[:2], rounds=1)  # Loads and compiles.
        times = interleaved(*trials)
    return [ratio_row("A DDP step on two ranks, over Gloo on the CPU", "≤ 1.2", duration, *times)]
