import gc

import ml_dtypes
import numpy as np
import psutil
import pytest

import acl
import npumux
from rig.processes import eventually
from rig.pyacl import ok
from rig.python_api import hold, memory_used

pytestmark = pytest.mark.tenant

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]


@pytest.mark.parametrize("dtype", [*DTYPES, ml_dtypes.bfloat16])
def test_every_bit_makes_the_round_trip(dtype):
    dtype, random = np.dtype(dtype), np.random.default_rng(0)
    whole = random.integers(0, 2 if dtype.kind == "b" else 256, 96 * dtype.itemsize, np.uint8)
    whole = whole.view(dtype).reshape(2, 3, 4, 4)
    for array in (whole, whole.T[::2, ::-1], whole[0, 0, 0, 0], whole[:, :0], whole[(None,) * 4]):
        back = npumux.tensor(array).numpy()
        assert (back.shape, back.dtype) == (array.shape, dtype)
        assert back.tobytes() == array.tobytes()


def test_the_other_byte_order_keeps_its_values():
    assert npumux.tensor(np.array([1, 258], ">i4")).numpy().tolist() == [1, 258]


def test_what_a_tensor_cannot_hold():
    for data, words in [
        (np.zeros(2, np.complex64), "dtype complex64 is not supported"),
        (np.zeros(2, np.uint16), "dtype uint16 is not supported"),
        (["text"], "is not supported"),
        (np.zeros((1,) * 9), "at most 8 dimensions, not 9"),
    ]:
        with pytest.raises(npumux.ArgumentError, match=words):
            npumux.tensor(data)
    with pytest.raises(ValueError, match=r"no tensor can have shape \[-1\]"):
        npumux.empty(-1)
    with pytest.raises(ValueError, match=r"has 6 elements, and cannot become \[4, -1\]"):
        npumux.zeros(6).reshape((4, -1))


def test_arithmetic():
    x = npumux.tensor([[1, 2], [3, 4]], "int32")
    result = (1 - (x * 2 + x) / 2) @ np.eye(2, dtype=np.float32) + 12 / -x
    assert result.spec == ((2, 2), "float32")
    assert result.numpy().tolist() == [[-12.5, -8], [-7.5, -8]]
    assert np.asarray(np.float32([1, 1]) - x.astype(np.float16)).tolist() == [[0, -1], [-2, -3]]


def test_a_view_shares_memory_and_keeps_it_alive():
    view = npumux.zeros((2, 3)).reshape(-1)
    other = view.reshape((3, 2))
    view.assign(range(6))
    del view
    assert other.numpy().tolist() == [[0, 1], [2, 3], [4, 5]]


def test_outputs_may_be_given_and_may_be_inputs():
    x = npumux.tensor([[1.0, 2], [3, 4]])
    assert npumux.run("Transpose", [x], [x], perm=(1, 0)) == [x]
    npumux.run("Add", [x, [10.0, 20]], [x])
    assert x.numpy().tolist() == [[11, 23], [12, 24]]


def test_a_bad_call_raises_at_once(daemon):
    x = npumux.zeros(3)
    for call, attributes, code, words in [
        (("Softmax", [x]), {}, 100024, "the nearest: SoftmaxV2"),
        (("Add", [x, np.zeros(2, "f")]), {}, 100000, r"\[3\] and \[2\] do not broadcast"),
        (("Add", [x, None]), {}, 100000, "1 inputs were given"),
        (("Relu", x), {}, 100000, "must be a list"),
        (("Relu", [x], [np.zeros(3, "f")]), {}, 100000, "list of npumux tensors"),
        (("ReduceSum", [x]), {"axes": [1 << 70]}, 100000, "bad value"),
        (("ReduceSum", [x]), {"axes": {"a": 1}}, 100000, "list of integers"),
        (("ReduceSum", [x]), {"axes": object()}, 100000, "not object"),
        (("ReduceSum", [x]), {"axes": [0, -1]}, 100000, "named twice"),
        (("Split", [x]), {"split_dim": 0, "num_split": 2}, 100000, "does not split"),
        (("Fill", [np.float32(0)]), {"dims": [1 << 40] * 2}, 100000, "no memory can hold"),
        (("SoftmaxV2", [x]), {"half_to_float": True}, 207000, "half_to_float"),
    ]:
        with pytest.raises(npumux.ArgumentError, match=words) as caught:
            npumux.run(*call, **attributes)
        assert caught.value.code == code
    assert memory_used(daemon) == 32


def test_memory_stays_until_queued_work_is_done_with_it(daemon):
    x = npumux.tensor(np.full(1000, 3, np.float32))
    release = hold(npumux.current_stream())
    y = x + x
    del x
    decoy = npumux.tensor(np.full(1000, 100, np.float32))
    assert memory_used(daemon) == 12000
    release()
    assert (y.numpy() == 6).all()
    assert memory_used(daemon) == 8000
    del y, decoy
    eventually(lambda: memory_used(daemon) == 0)


def test_memory_waits_for_every_stream_that_used_it(daemon):
    x, side = npumux.tensor(np.ones(8, np.float32)), npumux.Stream()
    release = hold(side)
    with side:
        late = x + x
    early = x * 5
    del x
    assert (early.numpy() == 5).all()
    assert memory_used(daemon) == 96
    release()
    assert (late.numpy() == 2).all()
    assert memory_used(daemon) == 64


def test_a_stream_that_runs_behind_reuses_its_temporaries(daemon):
    x = npumux.zeros(1000)
    release = hold(npumux.current_stream())
    for _ in range(500):
        x = x + 1
    assert memory_used(daemon) == 8000
    release()
    assert (x.numpy() == 500).all()


@pytest.mark.tenant(memory="8M")
def test_a_full_quota_waits_for_queued_work_before_it_refuses():
    npumux.run("Delay", [], microseconds=100_000)
    npumux.run("Fills", [npumux.empty(3 << 20, "int8")], value=1)
    kept = npumux.empty(7 << 20, "int8")
    with pytest.raises(npumux.OutOfMemoryError, match=r"this tenant's 8\.0 MiB"):
        npumux.run("Relu", [kept])


@pytest.mark.tenant(lane_after=0)  # A lane would add a descriptor, at a time of its own choosing.
def test_repeated_runs_leak_nothing(daemon):
    def use(times):
        for _ in range(times):
            with npumux.Stream(), npumux.Event():
                npumux.run("RmsNorm", [np.ones((2, 4), "f"), np.ones(4, "f")])[0].numpy()
        gc.collect()
        return len(gc.get_objects()), psutil.Process().num_fds()

    before, after = use(20), use(300)
    assert np.less_equal(after, before).all()
    eventually(lambda: memory_used(daemon) == 0)
    assert [row.streams for row in daemon.tenants().values()] == [2]


def test_acl_keeps_its_own_context_and_shares_the_memory():
    ok(acl.rt.set_device(1))
    context = ok(acl.rt.get_context())
    x = npumux.zeros(4, "uint8") + 0
    npumux.synchronize()
    ok(acl.rt.memset(x.address, 4, 7, 2))
    assert (x.device, x.numpy().tolist()) == (1, [7, 7, 0, 0])
    assert ok(acl.rt.get_context()) == context


def test_precision_holds_at_the_edges():
    ones = npumux.run("Fill", [np.float32(1)], dims=[(1 << 24) + 2, 2])
    assert npumux.run("ReduceSum", ones, axes=[0])[0].numpy().tolist() == [(1 << 24) + 2] * 2
    assert npumux.run("GeluV2", [np.float32([-1e10, 1e10])])[0].numpy().tolist() == [0, 1e10]
    assert npumux.run("SoftmaxV2", [np.float16([6e4, 6e4])])[0].numpy().tolist() == [0.5, 0.5]
