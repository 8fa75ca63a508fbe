"""Usage: torchrun --nproc-per-node RANKS ddp.py. Each rank fits one line to its own points."""

import os

import torch
import torch.distributed as dist
import torch_npu  # noqa: F401
from torch import nn

torch.npu.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("hccl")
torch.manual_seed(dist.get_rank())
line = nn.Linear(1, 1).to("npu")
model = nn.parallel.DistributedDataParallel(line)
optimizer = torch.optim.SGD(model.parameters(), 0.2)

for _ in range(30):
    x = torch.randn(64, 1, device="npu")
    optimizer.zero_grad()
    nn.functional.mse_loss(model(x), 3 * x + 2).backward()
    optimizer.step()

if dist.get_rank() == 0:
    print(f"{dist.get_world_size()} ranks: y = {line.weight.item():.2f}x + {line.bias.item():.2f}")
dist.destroy_process_group()
