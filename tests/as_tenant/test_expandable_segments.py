SCRIPT = """
import torch, torch_npu
MIB = 1 << 20

def segments():
    return [each for each in torch.npu.memory_snapshot() if each["segment_type"] == "large"]

# The allocator maps 20 MiB at a time, so this tensor spans three handles.
expected = torch.arange(12 * MIB, dtype=torch.float32)
values = expected.pin_memory().to("npu", non_blocking=True)
(segment,) = segments()
assert segment["is_expandable"] and segment["total_size"] == 60 * MIB, segment
doubled = values + values
assert len(segments()) == 1
assert torch.equal(doubled.cpu(), expected * 2)

graph = torch.npu.NPUGraph()
with torch.npu.graph(graph):
    tripled = doubled + values
values.neg_()
graph.replay()
assert torch.equal(tripled.cpu(), expected)
del graph, tripled, doubled

free = torch.npu.mem_get_info()[0]
torch.npu.empty_cache()
assert torch.npu.mem_get_info()[0] >= free + 100 * MIB
try:
    torch.empty(256 * MIB, dtype=torch.uint8, device="npu")
except torch.OutOfMemoryError:
    print("out of memory")
assert torch.equal((values * 2).cpu(), expected * -2)
"""


def test_a_segment_grows_and_shrinks_within_the_quota(python, monkeypatch):
    monkeypatch.setenv("PYTORCH_NPU_ALLOC_CONF", "expandable_segments:True")
    monkeypatch.setenv("NPUMUX_MEMORY", "300M")
    done = python(SCRIPT)
    assert done.returncode == 0, done.stderr
    assert "out of memory\n" in done.stdout
