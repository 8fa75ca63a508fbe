"""Usage: all_reduce STORE RANKS RANK. Seconds for an all-reduce, until its result can be read."""

import sys

import torch
import torch.distributed as dist
import torch_npu

from .serving import median_seconds, serve

_store, _ranks, _rank = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
torch_npu.npu.set_device(_rank)
dist.init_process_group("hccl", f"file://{_store}", world_size=_ranks, rank=_rank)
_GROUPS = {"npu": None, "cpu": dist.new_group(backend="gloo")}


def all_reduce(device: str, size: int, repeats: int) -> float:
    tensor, stream = torch.ones(size // 4).to(device), torch_npu.npu.current_stream()

    def step() -> None:
        dist.all_reduce(tensor, group=_GROUPS[device])
        if device == "npu":
            stream.synchronize()

    step()
    if not (tensor.cpu() == _ranks).all():
        raise SystemExit(f"an all-reduce on {device} gave a wrong sum")
    tensor.zero_()
    return median_seconds(step, repeats)


serve(all_reduce)
dist.destroy_process_group()
