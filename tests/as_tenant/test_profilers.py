"""PyTorch's profiler and torch_npu's, which both get the device's tasks from the daemon."""

import csv
import json
import time
from decimal import Decimal

import torch
import torch_npu


def step(x):
    (x @ x.new_ones(8, 3)).relu().cpu()


def test_pytorchs_profiler_has_the_kernels_within_its_own_times(tmp_path):
    step(x := torch.ones(4, 8).npu())
    with torch.profiler.profile() as profile, torch.profiler.record_function("all"):
        step(x)
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    kernels = [each for each in events if each.get("cat") == "kernel"]
    assert [each["name"] for each in kernels] == ["InplaceFillScalar", "Matmul", "Relu"]
    [whole] = [each for each in events if each.get("cat") == "user_annotation"]
    assert all(0 < each["ts"] - whole["ts"] < whole["dur"] for each in kernels)
    assert "aten::relu" in profile.key_averages().table()


def test_torch_npus_profiler_writes_the_vendors_files(tmp_path):
    profiler = torch_npu.profiler
    step(x := torch.ones(4, 8).npu())
    before = time.time()
    with profiler.profile(
        schedule=profiler.schedule(wait=1, warmup=1, active=2, repeat=1),
        on_trace_ready=profiler.tensorboard_trace_handler(str(tmp_path)),
        experimental_config=profiler._ExperimentalConfig(profiler.ProfilerLevel.Level1),
    ) as profile:
        for _ in range(5):
            step(x)
            profile.step()
    [output] = tmp_path.glob("*/ASCEND_PROFILER_OUTPUT")

    rows = [*csv.DictReader((output / "kernel_details.csv").read_text().splitlines())]
    expected = [
        (number, name) for number in "23" for name in ("InplaceFillScalar", "Matmul", "Relu")
    ]
    assert [(each["Step Id"], each["Name"]) for each in rows] == expected
    columns = "Accelerator Core", "Input Shapes", "Input Data Types", "Output Shapes"
    assert [*map(rows[1].get, columns)] == ["AI_CORE", '"4,8;8,3"', "FLOAT;FLOAT", '"4,3"']
    starts = [Decimal(each["Start Time(us)"]) for each in rows]
    assert before < starts[0] / 10**6 < time.time()
    assert (
        starts[0] + Decimal(rows[0]["Duration(us)"]) + Decimal(rows[1]["Wait Time(us)"])
        == starts[1]
    )

    events = json.loads((output / "trace_view.json").read_text())
    [device] = [each["pid"] for each in events if each.get("args") == {"name": "Ascend Hardware"}]
    kernels = [each for each in events if each["pid"] == device and each["ph"] == "X"]
    assert [Decimal(each["ts"]) for each in kernels] == starts
    arrows = [each for each in events if each["name"] == "torch_to_npu" and each["ph"] == "f"]
    assert sorted(Decimal(each["ts"]) for each in arrows) == starts
