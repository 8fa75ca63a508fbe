"""Shapes that the CPU refuses raise at the call, as on the chip, and the program can carry on."""

import pytest
import torch
from torch.nn import functional

MISTAKES = {
    "lerp_": (lambda x, y: x.lerp_(y, 1), (2, 1), (2, 6)),
    "addcmul_": (lambda x, y: x.addcmul_(y, y), (2, 1), (2, 6)),
    "atan2_": (torch.Tensor.atan2_, (2, 3), (4, 2, 3)),
    "masked_fill_": (lambda x, y: x.masked_fill_(y > 0, 0), (2, 3), (2, 4)),
    "baddbmm": (torch.baddbmm, (2, 3, 6), (2, 3, 4), (2, 5, 6)),
    "batches": (torch.baddbmm, (2, 3, 6), (2, 3, 4), (3, 4, 6)),
    "addmv": (torch.addmv, (2,), (2, 3), (4,)),
    "mv": (torch.mv, (2, 3), (4,)),
    "dot": (torch.dot, (2,), (3,)),
    "stack": (lambda *tensors: torch.stack(tensors), (2, 3), (2, 4)),
    "scatter_": (lambda x, y: x.scatter_(0, y.long() * 0, x + 1), (2, 3), (2,)),
    "topk": (lambda x: x.topk(4), (2, 3)),
    "glu": (functional.glu, (2, 3)),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_common_mistake(name):
    function, *shapes = MISTAKES[name]
    with pytest.raises(RuntimeError):
        function(*map(torch.ones, shapes))
    with pytest.raises(RuntimeError, match="161002"):
        function(*(torch.ones(each).npu() for each in shapes))
    assert torch.ones(3).npu().sum().item() == 3
