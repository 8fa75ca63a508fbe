"""The chip has no maximum along a dimension for int32."""

import sys

import torch
import torch_npu  # noqa: F401

is_fixed = "--fixed" in sys.argv
lengths = torch.ones(4, 8, dtype=torch.int64 if is_fixed else torch.int32, device="npu")

longest = lengths.max(dim=1).values  # <- unsupported
torch.npu.synchronize()
