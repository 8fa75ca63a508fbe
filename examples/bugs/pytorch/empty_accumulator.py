"""A running total starts from torch.empty."""

import sys

import torch
import torch_npu  # noqa: F401

is_fixed = "--fixed" in sys.argv
total = (torch.zeros if is_fixed else torch.empty)(64, device="npu")

total += torch.ones(64, device="npu")  # <- uninitialised
torch.npu.synchronize()
