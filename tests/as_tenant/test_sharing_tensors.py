"""`acl`, `npumux` and `torch_atb` beside torch_npu, in one process."""

import os

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import acl
import npumux
import torch_atb
from npumux_protocol import locations
from npumux_tools.client import Client
from rig.models import WEIGHTS, linear, save


def test_acl_reads_torchs_memory_as_one_tenant():
    tensor, host = torch.arange(4.0, device="npu"), np.zeros(4, np.float32)
    torch.npu.synchronize()
    assert acl.rt.memcpy(host.ctypes.data, 16, tensor.data_ptr(), 16, 2) == 0
    assert host.tolist() == [0, 1, 2, 3]
    with Client(locations.named_directory()) as client:
        assert [row.pid for row in client.status()[1]].count(os.getpid()) == 1


@pytest.mark.parametrize("device", ["npu:0", "npu:1"])
def test_operators_run_in_order_on_torchs_current_stream(device):
    with torch.npu.stream(torch.npu.Stream(device)):
        x = torch.zeros(256, 256, device=device)
        for _ in range(30):
            x = npumux.Operator("Add")(x + 1, np.float32(2))
        assert x.device == torch.device(device)
        assert x.unique().tolist() == [90]


def test_nothing_is_copied():
    x, out = torch.ones(1 << 20, device="npu"), torch.empty(1 << 20, device="npu")
    torch.npu.reset_peak_memory_stats()
    before = torch.npu.memory_allocated()
    assert npumux.run("Add", [x, x], [out])[0] is out
    assert torch.npu.max_memory_allocated() == before
    assert out.unique().tolist() == [2]


def test_views_as_inputs_and_outputs():
    x, out = torch.arange(6.0, device="npu").view(2, 3), torch.zeros(3, 4, device="npu")
    npumux.run("Mul", [x.T, npumux.tensor([1, 10], "float32")], [out[:, ::2]])
    assert out.tolist() == [[0, 0, 30, 0], [1, 0, 40, 0], [2, 0, 50, 0]]
    assert npumux.Operator("Neg")(x[:0]).shape == (0, 3)
    assert npumux.Operator("Neg").infer(x.half()) == [((2, 3), "float16")]


def test_torch_atb_gives_torch_npu_tensors():
    x, weight, bias = (torch.randn(shape).half() for shape in [(4, 6), (5, 6), (1, 5)])
    operation = torch_atb.Operation(torch_atb.LinearParam())
    (found,) = operation.forward([x.npu(), weight.npu(), bias.npu()])
    assert found.device.type == "npu"
    assert_close(found.cpu(), (x.float() @ weight.float().T + bias).half())


def test_a_model_takes_and_gives_them(tmp_path):
    x = torch.randn(2, 4)
    found = npumux.Model(save(tmp_path, linear()))(x=x.npu())
    assert_close(found.cpu(), (x @ torch.from_numpy(WEIGHTS)).relu())


def test_what_cannot_be_put_in_order_is_refused():
    x = torch.ones(2, device="npu")
    with pytest.raises(npumux.ArgumentError, match="on both"):
        npumux.run("Add", [x, x.to("npu:1")])
    with pytest.raises(npumux.ArgumentError, match="use a graph"), npumux.super_kernel():
        npumux.run("Neg", [x])
