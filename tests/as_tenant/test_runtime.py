"""What torch_npu asks of the runtime."""

import gc
import io
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import torch
import torch_npu

from npumux_protocol import locations
from npumux_tools.launch.tenancy import Daemon

MIB = 1 << 20


def own_row():
    return Daemon(locations.named_directory()).tenants()[os.getpid()]


def test_printing():
    assert str(torch.tensor([1.5, float("inf"), -2], device="npu")) == (
        "tensor([ 1.5000,     inf, -2.0000], device='npu:0')"
    )


def test_the_allocator_keeps_blocks_until_its_cache_is_emptied():
    torch.ones(1, device="npu").item()
    gc.collect()  # Earlier tests' tensors would otherwise be freed in the middle of this one.
    torch.npu.empty_cache()
    held, allocated = own_row().memory_used, torch.npu.memory_allocated()
    free, total = torch.npu.mem_get_info()
    block = torch.empty(64 * MIB, dtype=torch.uint8, device="npu")
    assert torch.npu.memory_allocated() - allocated == pytest.approx(64 * MIB, abs=2 * MIB)
    assert total >= free >= torch.npu.mem_get_info()[0] + 64 * MIB
    del block
    assert own_row().memory_used >= held + 64 * MIB
    torch.npu.empty_cache()
    assert own_row().memory_used == held


def test_running_out_of_memory_is_pytorchs_own_error():
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(1 << 38, device="npu")
    assert torch.ones(3, device="npu").sum().item() == 3


def test_pinned_memory_and_copies_that_do_not_block():
    source, target = torch.randn(MIB).pin_memory(), torch.zeros(MIB).pin_memory()
    target.copy_(source.to("npu", non_blocking=True) * 2, non_blocking=True)
    torch.npu.synchronize()
    assert source.is_pinned()
    assert target.equal(source * 2)


def test_an_event_orders_streams_and_times_them():
    side, ones = torch.npu.Stream(), torch.ones(512, 512, device="npu")
    start, end = (torch.npu.Event(enable_timing=True) for _ in range(2))
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        start.record()
        product = ones
        for _ in range(20):
            product = product @ ones / 512
        product = product + 1
        end.record()
    end.wait()
    assert product.sum().item() == 2 * 512 * 512
    assert end.query()
    assert start.elapsed_time(end) > 0


def test_threads_and_devices():
    def work(number):
        device = torch.device("npu", number % 2)
        with torch.npu.stream(torch.npu.Stream(device)):
            total = sum(torch.full((8,), number, device=device) for _ in range(50))
            return total.device, total.to(f"npu:{1 - device.index}").sum().item()

    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(work, range(8))]
    assert found == [(torch.device("npu", each % 2), 400 * each) for each in range(8)]
    assert (torch.npu.device_count(), torch.npu.get_device_name(1)) == (2, "Ascend910B4")


def test_a_seed_decides_the_draws():
    def draws(seed):
        torch.manual_seed(seed)
        return torch.stack([torch.rand(64, device="npu") for _ in range(2)]).cpu()

    assert draws(1).equal(draws(1))
    assert not draws(1).equal(draws(2))
    assert not torch.equal(*draws(1))


def test_saving_and_loading():
    torch.save(tensor := torch.randn(3, 4, device="npu").T, file := io.BytesIO())
    loaded = torch.load(io.BytesIO(file.getvalue()))
    assert loaded.device == tensor.device
    assert loaded.equal(tensor)


def test_a_captured_graph_replays():
    x, graph = torch.ones(4, device="npu"), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        y = (x * 3).cumsum(0)
    x.fill_(2)
    graph.replay()
    assert y.tolist() == [6, 12, 18, 24]


def test_loader_workers_fork_beside_the_device():
    loader = torch.utils.data.DataLoader(torch.arange(12), 4, num_workers=1, pin_memory=True)
    assert [each.npu().sum().item() for each in loader] == [6, 22, 38]


def test_a_program_exits_cleanly_and_may_fork_before_it_uses_a_device(python):
    done = python("""
import multiprocessing, torch
def work(): print(torch.ones(2).npu().sum().item(), flush=True)
assert torch.npu.is_available()
child = multiprocessing.get_context("fork").Process(target=work)
child.start(), child.join(), work()
unfinished = torch.ones(999, 999).npu().inverse
""")
    assert (done.returncode, done.stdout) == (0, "2.0\n2.0\n"), done.stderr
    assert "error" not in done.stderr.lower()


@pytest.mark.parametrize("blocking", ["0", "1"])
def test_an_unwritten_operator_raises_at_its_call(python, monkeypatch, blocking):
    monkeypatch.setenv("ASCEND_LAUNCH_BLOCKING", blocking)
    done = python("""
import torch, torch_npu
try:
    torch_npu.npu_dynamic_mx_quant(torch.ones(2, 64).half().npu())
except RuntimeError as error:
    print(error, torch.ones(2).npu().sum().item())
""")
    assert "aclnnDynamicMxQuantV3GetWorkspaceSize: 207000" in done.stdout, done.stderr
    assert '"Adding an operator"' in done.stdout
    assert done.stdout.endswith(" 2.0\n")


def test_a_fault_in_an_operator_shows_at_the_synchronisation(python):
    done = python("import torch; torch.ones(2).npu()[torch.tensor([7]).npu()].cpu()")
    assert done.returncode == 1
    assert "index 7 is out of bounds" in done.stdout + done.stderr


def test_only_the_engines_that_need_aten_have_it(python):
    torch.ones(2, device="npu").cumsum(0).cpu()
    done = python(f"""
import npumux, psutil
(npumux.tensor([1.0]) + 1).numpy()
for each in psutil.Process({psutil.Process().ppid()}).children(recursive=True):
    if each.name() == "npumux-engine":
        print(any("libtorch" in part.path for part in each.memory_maps()))
""")
    assert {*done.stdout.split()} == {"True", "False"}, done.stderr


def test_devices_may_be_hidden_after_they_were_counted(python):
    done = python("""
import os, torch
print(torch.npu.device_count())
os.environ["ASCEND_RT_VISIBLE_DEVICES"] = "1"
print(torch.npu.device_count(), torch.ones(2).npu().sum().item())
""")
    assert done.stdout == "2\n1 2.0\n", done.stderr


def test_the_reference_page_lists_every_call_of_torch_npus_own():
    page = Path(__file__).parents[2] / "docs" / "reference" / "torch-npu.md"
    listed = {*re.findall(r"`(npu_\w+)`", page.read_text())}
    assert listed == {name for name in dir(torch_npu) if name.startswith("npu_")}
