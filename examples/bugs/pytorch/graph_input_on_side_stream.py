"""A graph is replayed while a side stream is still filling its input."""

import sys

import torch
import torch_npu  # noqa: F401

is_fixed = "--fixed" in sys.argv
x, side, graph = torch.ones(64, device="npu"), torch.npu.Stream(), torch.npu.NPUGraph()
with torch.npu.graph(graph):
    y = x * 2  # <- race

with torch.npu.stream(side):
    x.fill_(3)  # <- race
if is_fixed:
    torch.npu.current_stream().wait_stream(side)
graph.replay()
torch.npu.synchronize()
