"""A download with non_blocking=True is read at once."""

import sys

import torch
import torch_npu  # noqa: F401

is_fixed = "--fixed" in sys.argv
x, result = torch.ones(64, device="npu"), torch.zeros(64).pin_memory()

result.copy_(x, non_blocking=True)  # <- early-read
if is_fixed:
    torch.npu.current_stream().synchronize()
print(result.sum())  # <- early-read
torch.npu.synchronize()
