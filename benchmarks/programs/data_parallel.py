"""Seconds for a DistributedDataParallel step of a small GPT-2, with HCCL or with Gloo on the CPU.

Its arguments are its rank, of two, and the file in which the ranks meet. Rank 0 takes the orders,
and passes them on.
"""

import sys
from collections.abc import Callable

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from transformers import GPT2Config, GPT2LMHeadModel

from .serving import median_seconds, serve

_rank = int(sys.argv[1])
torch.get_device_module("npu").set_device(_rank)
dist.init_process_group("cpu:gloo,npu:hccl", f"file://{sys.argv[2]}", world_size=2, rank=_rank)


def _stepper(device: str) -> Callable[[], None]:
    torch.manual_seed(0)
    config = GPT2Config(
        vocab_size=2048, bos_token_id=0, eos_token_id=0, n_embd=256, n_layer=4, n_head=4
    )
    model = DistributedDataParallel(GPT2LMHeadModel(config).to(device))
    optimizer = torch.optim.AdamW(model.parameters())

    def step() -> None:
        tokens = torch.randint(2048, (8, 128)).to(device)
        loss = model(tokens, labels=tokens).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()

    return step


_steps = {device: _stepper(device) for device in ("npu", "cpu")}


def train(device: str = "", steps: int = 0) -> float:
    order: list[object] = [device, steps]
    dist.broadcast_object_list(order, device=torch.device("cpu"))
    return median_seconds(_steps[str(order[0])], int(str(order[1])))


if _rank == 0:
    serve(train)
else:
    while True:
        train()
