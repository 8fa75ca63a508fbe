"""Trains one small model in each of PyTorch's ways to use several devices, and saves the losses.

Usage: torchrun --nproc-per-node RANKS parallel.py DEVICE_TYPE FOLDER
"""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, ScheduleGPipe
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.functional import cross_entropy, silu
from torch.nn.parallel import DistributedDataParallel

STEPS, BATCH, WIDTH, BLOCKS = 6, 16, 16, 4


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        return x + self.down(silu(self.up(self.norm(x))))


def job(device):
    """The same model and batch in every process."""
    torch.manual_seed(0)
    model = nn.Sequential(*(Block() for _ in range(BLOCKS)))
    inputs, labels = torch.randn(BATCH, WIDTH), torch.randint(WIDTH, (BATCH,))
    return model.to(device), inputs.to(device), labels.to(device)


def train(model, backward):
    # Unlike Adam, SGD shows a gradient that is wrong by a constant factor.
    optimizer, losses = torch.optim.SGD(model.parameters(), 0.1, 0.9, foreach=False), []
    for _ in range(STEPS):
        optimizer.zero_grad()
        losses.append(backward().item())
        optimizer.step()
    return losses


def train_on_batch(model, inputs, labels, combine=lambda loss: loss):
    def backward():
        loss = cross_entropy(model(inputs), labels)
        loss.backward()
        return combine(loss.detach())

    return train(model, backward)


def train_on_own_rows(model, inputs, labels):
    rank, ranks = dist.get_rank(), dist.get_world_size()

    def mean(loss):
        dist.all_reduce(loss)
        return loss / ranks

    return train_on_batch(model, inputs.chunk(ranks)[rank], labels.chunk(ranks)[rank], mean)


def ddp(_, model, inputs, labels):
    return train_on_own_rows(DistributedDataParallel(model), inputs, labels)


def fsdp(mesh, model, inputs, labels):
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    return train_on_own_rows(model, inputs, labels)


def tensor_parallel(mesh, model, inputs, labels):
    for block in model:
        parallelize_module(block, mesh, {"up": ColwiseParallel(), "down": RowwiseParallel()})
    return train_on_batch(model, inputs, labels)


def pipeline(_, model, inputs, labels):
    rank, ranks = dist.get_rank(), dist.get_world_size()
    own = model[rank * BLOCKS // ranks : (rank + 1) * BLOCKS // ranks]
    stage = PipelineStage(own, rank, ranks, inputs.device)
    schedule = ScheduleGPipe(stage, 4, cross_entropy)

    def backward():
        losses = []
        schedule.step(*[inputs] * stage.is_first, target=labels, losses=losses)
        loss = torch.stack(losses).mean().detach() if stage.is_last else inputs.new_zeros(())
        dist.broadcast(loss, ranks - 1)
        return loss

    return train(own, backward)


def main(device_type, folder):
    torch.get_device_module(device_type).set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group(dist.get_default_backend_for_device(device_type))
    mesh = dist.init_device_mesh(device_type, (dist.get_world_size(),))
    ways = ddp, fsdp, tensor_parallel, pipeline
    report = {way.__name__: way(mesh, *job(device_type)) for way in ways}
    if device_type == "npu":
        report["is_expandable"] = any(it["is_expandable"] for it in torch.npu.memory_snapshot())
    Path(folder, f"{dist.get_rank()}.json").write_text(json.dumps(report))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
