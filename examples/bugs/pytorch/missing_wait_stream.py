"""A side stream uses a tensor that the default stream is still computing."""

import sys

import torch
import torch_npu  # noqa: F401

is_fixed = "--fixed" in sys.argv
x, side = torch.ones(64, 64, device="npu"), torch.npu.Stream()

y = x @ x  # <- race
if is_fixed:
    side.wait_stream(torch.npu.current_stream())
with torch.npu.stream(side):
    z = y + 1  # <- race
torch.npu.synchronize()
