"""A side stream scales a gradient that the backward pass is still writing."""

import sys

import torch
import torch_npu  # noqa: F401

is_fixed = "--fixed" in sys.argv
weight, side = torch.ones(64, 64, device="npu", requires_grad=True), torch.npu.Stream()

(weight * 3).sum().backward()  # <- race
if is_fixed:
    side.wait_stream(torch.npu.current_stream())
with torch.npu.stream(side):
    scaled = weight.grad / 8  # <- race
torch.npu.synchronize()
