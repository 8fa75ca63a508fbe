"""One pinned tensor takes each batch, while the last batch is still being uploaded."""

import sys

import torch
import torch_npu  # noqa: F401

is_fixed = "--fixed" in sys.argv
batch, batches = torch.zeros(64).pin_memory(), []

for step in range(3):
    batch.fill_(step)  # <- early-write
    batches.append(batch.to("npu", non_blocking=not is_fixed))  # <- early-write
torch.npu.synchronize()
