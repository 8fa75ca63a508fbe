"""A tensor is dropped while a side stream reads it, and its memory is handed out again."""

import sys

import torch
import torch_npu  # noqa: F401

is_fixed = "--fixed" in sys.argv
x, side = torch.ones(64, 64, device="npu"), torch.npu.Stream()

side.wait_stream(torch.npu.current_stream())
with torch.npu.stream(side):
    y = x + 1  # <- race
if is_fixed:
    x.record_stream(side)
del x
z = torch.zeros(64, 64, device="npu")  # <- race
torch.npu.synchronize()
