"""Attention scores are scaled after the product, by which time they have overflowed float16."""

import sys

import torch
import torch_npu  # noqa: F401

is_fixed = "--fixed" in sys.argv
q = torch.full((8, 64), 40, dtype=torch.float16, device="npu")

scores = (q / 8) @ q.T if is_fixed else (q @ q.T) / 8  # <- overflow
torch.npu.synchronize()
